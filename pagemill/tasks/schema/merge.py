"""One value from the values found in the parts of a long document."""

from collections.abc import Hashable
from typing import Any

from pagemill.tasks.schema.shape import JSON, Shape


def merge(values: list[Any], shape: Shape) -> Any:
    """The first scalar that is not null or blank; lists joined without repeats across parts; objects by key."""
    filled = [value for value in values if not _is_blank(value)]
    if not filled:
        return next((value for value in values if value is not None), None)
    if isinstance(filled[0], dict):
        objects = [value for value in values if isinstance(value, dict)]
        keys = dict.fromkeys(key for found in objects for key in found)
        return {
            key: merge([found[key] for found in objects if key in found], shape.properties.get(key, JSON))
            for key in keys
        }
    if isinstance(filled[0], list):
        return _joined([value for value in filled if isinstance(value, list)])[: shape.max_items]
    return filled[0]


def _is_blank(value: Any) -> bool:
    return not value.strip() if isinstance(value, str) else value in (None, [], {})


def _joined(lists: list[list[Any]]) -> list[Any]:
    """Repeats inside one part are real, such as two equal lines of an invoice, so they stay."""
    joined: list[Any] = []
    earlier: set[Hashable] = set()
    for items in lists:
        identities = [_identity(item) for item in items]
        joined += [item for item, identity in zip(items, identities, strict=True) if identity not in earlier]
        earlier.update(identities)
    return joined


def _identity(value: Any) -> Hashable:
    if isinstance(value, dict):
        return frozenset((key, _identity(inner)) for key, inner in value.items())
    if isinstance(value, list):
        return ("list", *map(_identity, value))
    return ("bool", value) if isinstance(value, bool) else value  # In Python, True equals 1.
