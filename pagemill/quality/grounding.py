"""Ties each extracted value to its place in the page, with no labels."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pagemill.quality.cues import fit
from pagemill.quality.finder import Finder, Span
from pagemill.rows import GroundingCell
from pagemill.tasks.schema.places import Place
from pagemill.tasks.values.paths import without_indexes

Leaf = tuple[str, str | int | float]  # a path and its value
_MOST_PLACES = 24
_MOST_PLACES_IN_A_LIST = 2000  # Every line of an invoice may have the quantity 1.
_NEARBY = 4  # places on each side of an element's anchor
_LINES_APART = 4


def ground(value: Any, text: str, schema: dict[str, Any], inferred: Sequence[str] = ()) -> list[GroundingCell]:
    """The field, value, start and end of each string, number and date. One that the text lacks has no start."""
    found = list(_leaves(value, Place.of(schema), "", {without_indexes(path) for path in inferred}))
    elements: dict[str, list[Leaf]] = defaultdict(list)
    for path, leaf in found:
        elements[path[: path.rfind("]") + 1]].append((path, leaf))
    chooser, spans = _Chooser(text), {}
    for element, members in elements.items():
        spans |= chooser.together(element, members) if element else {one[0]: chooser.alone(*one) for one in members}
    cells: list[GroundingCell] = []
    for path, leaf in found:
        start, end = spans[path] or (None, None)
        cells.append({"field": path, "value": str(leaf), "start": start, "end": end})
    return cells


class _Chooser:
    """Chooses among a value's places in one text."""

    def __init__(self, text: str) -> None:
        self._text, self._finder = text, Finder(text)
        self._places: dict[tuple[type, Any], list[Span]] = {}
        self._taken: set[Span] = set()  # by the elements of lists
        self._reached: dict[str, int] = {}  # for each list, where its last element stood

    def alone(self, path: str, leaf: Any) -> Span | None:
        return self._best(path, leaf, self._finder.places(leaf, _MOST_PLACES))

    def together(self, element: str, members: list[Leaf]) -> dict[str, Span | None]:
        """An element's values stand near its rarest one, and after those of the element before."""
        spans: dict[str, Span | None] = {}
        listed, anchor = without_indexes(element), None
        for path, leaf in sorted(members, key=lambda member: len(self._all_places(member[1]))):
            places = self._all_places(leaf)
            if anchor is None:
                place = bisect_left(places, (self._reached.get(listed, 0), 0))
                span = self._best(path, leaf, places[place : place + _NEARBY] or places[-_NEARBY:], by_order=True)
                if span:
                    anchor, self._reached[listed] = span
            else:
                place = bisect_left(places, (anchor, 0))
                span = self._best(path, leaf, places[max(place - _NEARBY, 0) : place + _NEARBY], anchor)
            spans[path] = span
            self._taken.update([span] if span else ())
        return spans

    def _all_places(self, leaf: Any) -> list[Span]:
        if (key := (type(leaf), leaf)) not in self._places:
            self._places[key] = self._finder.places(leaf, _MOST_PLACES_IN_A_LIST)
        return self._places[key]

    def _best(
        self, path: str, leaf: Any, places: list[Span], anchor: int | None = None, by_order: bool = False
    ) -> Span | None:
        if len(places) < 2:
            return places[0] if places else None

        def merit(span: Span) -> float:
            score = fit(path, not isinstance(leaf, str), self._text, span)
            if anchor is not None:
                low, high = sorted((anchor, span[0]))
                lines = self._text.count("\n", low, min(high, low + 2000)) + (high - low) / 500
                score -= 3 * min(lines, 1) + lines / _LINES_APART + (span[0] < anchor) / 2
            if by_order:
                score -= places.index(span) / 2
            return score - 3 * (span in self._taken and (by_order or anchor is not None))

        return max(places, key=merit)


def _leaves(value: Any, place: Place, path: str, inferred: set[str]) -> Iterator[Leaf]:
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
