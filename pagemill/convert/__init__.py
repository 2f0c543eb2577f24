"""Bytes to Markdown and blocks."""
