"""Ties each extracted value to its place in the page, with no labels."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from pagemill.quality.finder import Finder
from pagemill.rows import GroundingCell
from pagemill.tasks.schema.places import Place

_INDEX = re.compile(r"\[[\d*]*\]")


def without_indexes(path: str) -> str:
    """`offers[0].price` and `offers[].price` both become `offers.price`."""
    return _INDEX.sub("", path).lstrip(".")


def ground(value: Any, text: str, schema: dict[str, Any], inferred: Sequence[str] = ()) -> list[GroundingCell]:
    """The field, value, start and end of each string, number and date. One that the text lacks has no start."""
    finder = Finder(text)
    found: list[GroundingCell] = []
    for path, leaf in _leaves(value, Place.of(schema), "", {without_indexes(path) for path in inferred}):
        start, end = finder.find(leaf) or (None, None)
        found.append({"field": path, "value": str(leaf), "start": start, "end": end})
    return found


def _leaves(value: Any, place: Place, path: str, inferred: set[str]) -> Iterator[tuple[str, str | int | float]]:
    if value is None or isinstance(value, bool) or place.inferred or place.offers(value):
        return
    # A bare name exempts that field at any depth, which is how it reads beside records_from.
    if inferred and any(f".{without_indexes(path)}".endswith(f".{name}") for name in inferred):
        return
    if isinstance(value, dict):
        for key, child in value.items():
            yield from _leaves(child, place.child(key), f"{path}.{key}" if path else key, inferred)
    elif isinstance(value, list):
        for index, child in enumerate(value):
            yield from _leaves(child, place.child(index), f"{path}[{index}]", inferred)
    elif str(value).strip():
        yield path, value
