"""Pagemill turns captured web pages, scans and PDFs into validated, typed Parquet."""

__version__ = "0.1.0"
