"""Stable hashes for ids and fingerprints. Stored data depends on them, so they never change."""

import hashlib
import json
from typing import Any


def digest(*parts: Any) -> str:
    """32 hex digits of JSON-like values. The order of keys counts, as it does in a prompt's schema."""
    return hashlib.sha256(json.dumps(parts, default=str, separators=(",", ":")).encode()).hexdigest()[:32]


def page_id(capture_id: str, page: int, pages: int) -> str:
    """A one-page item has one id in all tables."""
    return capture_id if pages == 1 else digest(capture_id, page)
