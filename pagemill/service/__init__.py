"""The online HTTP service."""
