"""A dataset's table as a file, or in Postgres."""
