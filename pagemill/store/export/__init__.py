"""A dataset's table as CSV, as JSON Lines or in Postgres."""
