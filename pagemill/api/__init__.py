"""Pagemill from Python, with no project file and no Dagster. The one-liners are these calls too."""

from pagemill.api.calls import ask, extract, to_markdown
from pagemill.api.items import Answer, Item, Page
from pagemill.api.results import Results

__all__ = ["Answer", "Item", "Page", "Results", "ask", "extract", "to_markdown"]
