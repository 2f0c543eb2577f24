"""The strings, numbers and booleans of a reply, and what each is called."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from pagemill.tasks.schema.text import Path

_INDEX = re.compile(r"\[[\d*]*\]")


@dataclass(frozen=True, slots=True)
class Value:
    """One value of one record."""

    index: int  # of its record
    field: str  # its path in that record
    path: str  # its path in the reply, which differs under `records_from`
    value: str | int | float | bool


def spell(path: Path) -> str:
    """Such as `lines[2].amount`."""
    return "".join(f"[{step}]" if isinstance(step, int) else f".{step}" for step in path).removeprefix(".")


def without_indexes(path: str) -> str:
    """`offers[0].price` and `offers[].price` both become `offers.price`."""
    return _INDEX.sub("", path).lstrip(".") if "[" in path else path


def leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    """All but the nulls."""
    if isinstance(value, dict | list):
        for step, child in value.items() if isinstance(value, dict) else enumerate(value):
            yield from leaves(child, (*path, step))
    elif value is not None:
        yield path, value


def value_text(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
