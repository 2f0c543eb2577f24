"""What each asset does to one partition."""
