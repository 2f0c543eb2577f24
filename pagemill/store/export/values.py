"""A cell as text."""

from datetime import date, time
from decimal import Decimal
from typing import Any

import orjson

from pagemill.tasks.schema.decimals import decimal_text


def to_json(value: Any) -> bytes:
    return orjson.dumps(value, default=_unusual)


def _unusual(value: Any) -> Any:
    """A decimal is a JSON number with all its digits."""
    return orjson.Fragment(decimal_text(value)) if isinstance(value, Decimal) else str(value)


def to_text(value: Any) -> str:
    """Nested values and booleans as JSON, times as ISO 8601."""
    if isinstance(value, dict | list | bool):
        return to_json(value).decode()
    if isinstance(value, Decimal):
        return decimal_text(value)
    return value.isoformat() if isinstance(value, date | time) else str(value)


def without_nuls(value: Any) -> Any:
    """Postgres cannot store a NUL, and spreadsheets stop reading at one. It becomes the replacement character."""
    if isinstance(value, str):
        return value.replace("\0", "\ufffd")
    if isinstance(value, dict):
        return {without_nuls(key): without_nuls(item) for key, item in value.items()}
    return [without_nuls(item) for item in value] if isinstance(value, list) else value
