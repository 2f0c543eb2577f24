"""What a call gives back."""

import tempfile
import weakref
from collections.abc import Callable, Generator, Iterator
from html import escape
from typing import Generic, Self, TypeVar

import pyarrow as pa

T = TypeVar("T")
_SHOWN = 10


class Results(Generic[T]):
    """Work starts at the first item, and stops when a loop is left. Items are kept, so none is paid for twice."""

    def __init__(
        self,
        start: Callable[[int], Generator[list[T]]],
        as_table: Callable[[list[T]], pa.Table],
        state: tempfile.TemporaryDirectory[str],
    ) -> None:
        """`start` gives the items of each capture, less so many at the beginning."""
        self._start, self._as_table, self._state = start, as_table, state
        self._items: list[T] = []
        self._captures, self._is_whole = 0, False
        self._running: Generator[list[T]] | None = None
        self._at_exit: weakref.finalize | None = None
        self._readers = 0

    def __iter__(self) -> Iterator[T]:
        place, self._readers = 0, self._readers + 1
        try:
            while place < len(self._items) or self._read_more():
                yield self._items[place]
                place += 1
        finally:
            self._readers -= 1
            if not self._readers:
                self.close()

    def _read_more(self) -> bool:
        if self._is_whole:
            return False
        if self._running is None:
            self._running = self._start(self._captures)
            # For a program that ends in the middle of a loop. Later, the threads that stop the work would be gone.
            self._at_exit = weakref.finalize(self, self._running.close)
        try:
            for items in self._running:
                self._captures += 1
                self._items += items
                if items:
                    return True
        except BaseException:
            self.close()
            raise
        self._is_whole = True
        self._state.cleanup()
        return False

    def close(self) -> None:
        """Stops the work and its processes. A later loop goes on from there."""
        if self._at_exit:
            self._at_exit()
        self._running = self._at_exit = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def to_arrow(self) -> pa.Table:
        """Finishes the work first."""
        return self._as_table(list(self))

    def __repr__(self) -> str:
        rest = "" if self._is_whole else " so far; loop over it, or call .to_arrow()"
        return f"<pagemill results: {len(self._items):,} items{rest}>"

    def _repr_html_(self) -> str:
        shown = (show() for item in self._items[:_SHOWN] if (show := getattr(item, "_repr_html_", None)))
        return f"<p>{escape(repr(self))}</p>{''.join(shown)}"
