"""Pairs the elements of a list with their labels, which may come in any order."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from itertools import islice
from typing import Any

from pagemill.tasks.schema.text import Path
from pagemill.tasks.values.paths import leaves
from pagemill.tasks.values.similarity import likenesses, same_value

_MOST_TRIED = 16


def pair_up(
    wanted: Sequence[Iterable[Hashable]], given: Sequence[Iterable[Hashable]], agreement: Callable[[int, int], int]
) -> dict[int, int]:
    """The place of each wanted thing's partner. Those that agree most go first, and each serves once.

    Each thing comes as the keys under which it may agree with another, so a long list is not compared all with all.
    """
    holders: dict[Hashable, dict[int, None]] = defaultdict(dict)
    keys_of = [set(keys) for keys in given]
    for place, keys in enumerate(keys_of):
        for key in keys:
            holders[key][place] = None
    asked, pairs, free = [set(keys) for keys in wanted], {}, dict.fromkeys(range(len(given)))

    def take(which: int, place: int) -> None:
        pairs[which] = place
        del free[place]
        for key in keys_of[place]:
            del holders[key][place]

    rare = [
        (-agreement(which, place), which, place)
        for which, keys in enumerate(asked)
        for place in {place for key in keys if len(holders[key]) <= _MOST_TRIED for place in holders[key]}
    ]
    for _, which, place in sorted(rare):
        if which not in pairs and place in free:
            take(which, place)
    for settles_for_any in (False, True):
        for which in (which for which in range(len(asked)) if which not in pairs):
            pools = [free] if settles_for_any else [holders[key] for key in asked[which]]
            # From the end, as a dict is slow to pass over the entries that were deleted from its start.
            if near := {place for pool in pools for place in islice(reversed(pool), _MOST_TRIED)}:
                take(which, max(near, key=lambda place, which=which: (agreement(which, place), place)))
    return pairs


def judged_leaves(got: Any, expected: Any, path: Path = ()) -> Iterator[tuple[Path, bool]]:
    """Whether each string, number and boolean in `got` is right."""
    if isinstance(got, dict) and isinstance(expected, dict):
        for key, inner in got.items():
            yield from judged_leaves(inner, expected.get(key), (*path, key))
    elif isinstance(got, list) and isinstance(expected, list):
        pairs = pair_elements(got, expected)
        for place, element in enumerate(got):
            yield from judged_leaves(element, expected[pairs[place]] if place in pairs else None, (*path, place))
    else:
        yield from ((inner, same_value(got, expected)) for inner, _ in leaves(got, path))


def pair_elements(got: list[Any], expected: list[Any]) -> dict[int, int]:
    def agreement(place: int, label: int) -> int:
        return sum(right for _, right in judged_leaves(got[place], expected[label]))

    return pair_up([*map(_keys, got)], [*map(_keys, expected)], agreement)


def _keys(element: Any) -> Iterator[Hashable]:
    for path, leaf in leaves(element):
        yield from ((path[:1], key) for key in likenesses(leaf))
