"""What a JSON Schema means to the server, the validator and Parquet."""
