"""One item's way from bytes to an outcome, and the one inference loop."""
