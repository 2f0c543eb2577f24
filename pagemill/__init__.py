"""Pagemill turns captured web pages, scans and PDFs into validated, typed Parquet."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from pagemill.api import Answer, Item, Page, Results, ask, extract, to_markdown

__version__ = "0.1.0"
__all__ = ["Answer", "Item", "Page", "Results", "ask", "extract", "to_markdown"]


def __getattr__(name: str) -> object:
    """Every worker process imports this package, and none of them needs the API."""
    if name not in __all__:
        raise AttributeError(f"module 'pagemill' has no attribute '{name}'")
    from pagemill import api

    return getattr(api, name)


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
