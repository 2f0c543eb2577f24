"""The inference loop, and the tasks that run on it."""
