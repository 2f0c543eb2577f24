"""Scans and PDFs to Markdown."""
