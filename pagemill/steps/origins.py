"""Which of the model's values each of a step's was made from, where the step has sorted or filtered a list.

An element keeps the model's number in `_index` and in every `field`, so no correction can move it under another's name.
"""

from collections.abc import Iterator
from itertools import count
from typing import Any

from pagemill.quality.corrections.fields import value_at
from pagemill.tasks.schema.text import Path
from pagemill.tasks.values.pairing import judged_leaves, pair_elements


def traced(given: Any, left: Any, now: Path = (), was: Path = ()) -> Iterator[tuple[Path, Path]]:
    """The path of each part of what a step has `left`, with its path in what the step was `given`."""
    yield now, was
    if isinstance(left, dict):
        steps = zip(left, left, strict=True)
    else:
        steps = enumerate(numbers_of(given, left) if isinstance(left, list) else ())
    for step, origin in steps:
        yield from traced(value_at(given, (origin,)), left[step], (*now, step), (*was, origin))


def numbers_of(given: Any, left: list[Any]) -> list[int]:
    """Each element's place in `given`. Those that a step has added are numbered on from its end."""
    given = given if isinstance(given, list) else []
    in_place = list(range(len(left)))

    def agreement(place: int, origin: int) -> int:
        is_equal = left[place] == given[origin]
        return is_equal + sum(right for _, right in judged_leaves(left[place], given[origin]))

    is_as_long = len(left) == len(given)
    if is_as_long and (left == given or all(_is_whole(*pair) for pair in zip(left, given, strict=True))):
        return in_place
    pairs = {place: origin for place, origin in pair_elements(left, given).items() if agreement(place, origin)}
    # Doubling 1, 2, 4 is no reordering, though two of the numbers are found again.
    is_reordered = len(pairs) == len(left) and sum(agreement(*pair) for pair in pairs.items()) > sum(
        agreement(place, place) for place in in_place[: len(given)]
    )
    if is_as_long and not is_reordered:
        return in_place
    added = count(len(given))
    return [pairs[place] if place in pairs else next(added) for place in in_place]


def _is_whole(element: Any, origin: Any) -> bool:
    return all(right for _, right in judged_leaves(element, origin))
