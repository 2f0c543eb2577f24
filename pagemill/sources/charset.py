"""The name that benchmarks/markdown.py still imports."""

from pagemill.decoding import to_text as decode_html

__all__ = ["decode_html"]
