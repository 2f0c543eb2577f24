"""What every kind of table has in common."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, Protocol

from pagemill.errors import ItemError


class Place(NamedTuple):
    number: int  # among the rows that hold something, from 1
    line: int  # as an editor counts; in Parquet and in a JSON document, the number again
    offset: int  # where reading can start


Row = tuple[Place, dict[str, Any] | ItemError]


class Table(Protocol):
    unit: str  # what a place's line is called in a message

    def columns(self, wanted: Sequence[str] = ()) -> list[str]:
        """Where rows differ in their keys, the search goes on until the wanted ones are seen."""
        ...

    def binary_columns(self) -> list[str]:
        """Those that can hold an embedded image."""
        ...

    def places(self, start: Place | None = None) -> Iterator[Place]: ...

    def rows(self, start: Place | None = None) -> Iterator[Row]: ...

    def narrowed(self, choose: Callable[[list[str]], list[str]], span_rows: int | None = None) -> "Table":
        """The table made ready to read the chosen columns, so many rows at a time. Rows may hold others too."""
        ...


def folded(name: str) -> str:
    """A column's name without its letter case, spaces and separators."""
    return re.sub(r"(?<=.)[\s_-]+", "", name.strip().strip("\ufeff").casefold())


def find_column(names: Iterable[str], wanted: Iterable[str]) -> str | None:
    """The column for the first wanted name that has one. An exact match wins."""
    exact = list(names)
    loose = {folded(name): name for name in reversed(exact)}
    for name in wanted:
        if found := (name if name in exact else loose.get(folded(name))):
            return found
    return None
