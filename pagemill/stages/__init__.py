"""One module for each table, and which of their files a run makes."""
