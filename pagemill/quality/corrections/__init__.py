"""What people have said of values: the log, and how it changes records."""
