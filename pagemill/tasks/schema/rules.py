"""What several schemas that hold for one value say together of its type, its values and its bounds."""

from collections.abc import Iterable
from typing import Any

Parts = list[dict[str, Any]]  # schemas that all hold for one value

_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_IMPLIED_TYPES = {"properties": "object", "items": "array", "prefixItems": "array"}


def first_of(parts: Parts, keywords: Iterable[str]) -> dict[str, Any]:
    return {key: part[key] for key in keywords for part in reversed(parts) if key in part}


def types_of(parts: Parts) -> list[str] | None:
    allowed: list[str] | None = None
    for part in parts:
        if "type" in part:
            own = [part["type"]] if isinstance(part["type"], str) else part["type"]
            allowed = own if allowed is None else _common_types(allowed, own)
    return allowed


def implied_type(parts: Parts) -> list[str] | None:
    """What was most likely meant where no type is named."""
    if types_of(parts) is None and values_of(parts) is None:
        return next(([kind] for key, kind in _IMPLIED_TYPES.items() if any(key in part for part in parts)), None)
    return None


def _common_types(first: list[str], second: list[str]) -> list[str]:
    common = [kind for kind in first if kind in second]
    numeric = {"integer", "number"}
    only_integers = not numeric & set(common) and numeric & set(first) and numeric & set(second)
    return ["integer", *common] if only_integers else common


def values_of(parts: Parts) -> list[Any] | None:
    lists = [[part["const"]] for part in parts if "const" in part] + [part["enum"] for part in parts if "enum" in part]
    return [value for value in lists[0] if all(value in other for other in lists[1:])] if lists else None


def bounds_of(parts: Parts) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for part in parts:
        own = {key: part[key] for key in (*_LOWER, *_UPPER) if key in part and not isinstance(part[key], bool)}
        for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            if part.get(exclusive) is True and bound in own:  # Draft 4 makes it a flag.
                own[exclusive] = own.pop(bound)
        for key, limit in own.items():
            found[key] = (max if key in _LOWER else min)(limit, found.get(key, limit))
    return found
