"""The Dagster resources: the model servers and the store."""
