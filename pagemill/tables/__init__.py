"""The store and its Parquet tables."""
