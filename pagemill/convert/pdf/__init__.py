"""A PDF page from its own text."""
