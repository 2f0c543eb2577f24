"""A page's pixels to blocks of text."""
