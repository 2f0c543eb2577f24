"""What there is to do: the partitions, the definition of each table, and rows to ask again."""
