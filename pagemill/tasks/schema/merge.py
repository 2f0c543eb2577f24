"""One value from the values found in the parts of a long document, and the places where the parts disagree."""

import re
from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pagemill.tasks.schema.places import Place
from pagemill.tasks.schema.shape import JSON, Shape
from pagemill.tasks.schema.silence import is_blank, may_be_silence, speaks_of
from pagemill.tasks.schema.text import Path

Disputes = dict[Path, list[Any]]
_SPACES_AND_LAST_STOP = re.compile(r"\s+|\.\s*$")


@dataclass(frozen=True, slots=True)
class Found:
    """What one part gave."""

    value: Any
    text: str = ""  # of the part
    states: Callable[[Any], bool] = lambda _: True  # whether a value stands in the part, for all that is known


@dataclass(frozen=True)
class Merger:
    """It can be pickled, as a schema's validator cannot."""

    shape: Shape
    records: Path  # the list whose elements are rows
    unique: frozenset[Path]  # lists with `uniqueItems`
    judged: frozenset[Path]  # values that need not stand in the text

    @classmethod
    def of(cls, shape: Shape, root: Place, records_from: str | None) -> "Merger":
        places = dict(_places(shape, root, ()))
        return cls(
            shape,
            (records_from,) if records_from else (),
            frozenset(path for path, place in places.items() if place.says("uniqueItems")),
            frozenset(path for path, place in places.items() if place.inferred or place.says("enum")),
        )

    def __call__(self, parts: Sequence[Found]) -> tuple[Any, Disputes]:
        disputes: Disputes = {}
        return self._merge(parts, self.shape, (), disputes), disputes

    def _merge(self, parts: Sequence[Found], shape: Shape, path: Path, disputes: Disputes) -> Any:
        filled = [part for part in parts if not is_blank(part.value)]
        if not filled:
            return next((part.value for part in parts if part.value is not None), None)
        if isinstance(filled[0].value, dict):
            objects = [part for part in parts if isinstance(part.value, dict)]
            merged = {}
            for key in dict.fromkeys(key for part in objects for key in part.value):
                inner = [replace(part, value=part.value[key]) for part in objects if key in part.value]
                merged[key] = self._merge(inner, shape.properties.get(key, JSON), (*path, key), disputes)
            return merged
        if isinstance(filled[0].value, list):
            value, rivals = self._joined([part.value for part in filled if isinstance(part.value, list)], shape, path)
        else:
            value, rivals = self._chosen([part for part in filled if not isinstance(part.value, dict | list)], path)
        if rivals:
            disputes[path] = rivals
        return value

    def _joined(self, lists: list[list[Any]], shape: Shape, path: Path) -> tuple[list[Any], list[Any]]:
        """Parts do not overlap, so an element that comes again is in the document again. A bare name is listed once."""
        joined = [item for items in lists for item in items]
        are_names = path != self.records and all(map(_are_distinct_names, lists))
        limit = len(joined) if shape.max_items is None else shape.max_items
        if are_names or path in self.unique or all(items == lists[0] and len(items) == limit for items in lists):
            joined = _without_earlier_ones(lists)
        return joined[:limit], lists if len(joined) > limit else []

    def _chosen(self, parts: list[Found], path: Path) -> tuple[Any, list[Any]]:
        """A model must fill a field even from a part that says nothing of it, so what a part states comes first."""
        if len({_gist(part.value) for part in parts}) == 1:
            return parts[0].value, []
        name = str(path[-1]) if path else ""
        positive = [part for part in parts if not may_be_silence(part.value)]
        if not positive:
            return parts[0].value, []
        stated = [
            part for part in positive if path in self.judged or isinstance(part.value, bool) or part.states(part.value)
        ] or positive
        heard = [*stated, *(part for part in parts if speaks_of(part.text, name) and _could_mean(part))]
        rivals: dict[Hashable, Any] = {}
        for part in heard:
            rivals.setdefault(_gist(part.value), part.value)
        return stated[0].value, [*rivals.values()] if len(rivals) > 1 else []


def _could_mean(part: Found) -> bool:
    """Whether a value that was passed over may be meant: a 0 or a "none" is so only where it is written."""
    return isinstance(part.value, bool) or not may_be_silence(part.value) or part.states(part.value)


def _places(shape: Shape, place: Place, path: Path) -> Iterator[tuple[Path, Place]]:
    yield path, place
    for key, inner in shape.properties.items():
        yield from _places(inner, place.child(key), (*path, key))


def _are_distinct_names(items: list[Any]) -> bool:
    """As parties and tags are, which every part may name."""
    are_words = all(isinstance(item, str) and not any(map(str.isdigit, item)) for item in items)
    return are_words and len(set(items)) == len(items)


def _without_earlier_ones(lists: list[list[Any]]) -> list[Any]:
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


def _gist(value: Any) -> Hashable:
    """Alike for two spellings of one value."""
    return _SPACES_AND_LAST_STOP.sub("", value).casefold() if isinstance(value, str) else _identity(value)
