"""Finds an element of a list again, after the model has given the list in another order or with other values.

A correction on the wrong line is worse than one that goes back to review, so any doubt means no match.
"""

from dataclasses import dataclass
from typing import Any

from rapidfuzz import fuzz

from pagemill.tasks.schema.text import Path
from pagemill.tasks.values.paths import leaves, spell

_NEARLY = 75  # of 100: two readings of one name


@dataclass(frozen=True, slots=True)
class Anchor:
    """An element as the model gave it."""

    values: dict[str, Any]  # by their path in it
    distinct: list[str]  # the paths at which no other element had the same
    twins: int  # the elements that were the same throughout, itself among them
    nth: int  # its place among those


def _plain(value: Any) -> Any:
    return " ".join(value.casefold().split()) if isinstance(value, str) else value


def _values(element: Any) -> dict[str, Any]:
    """Those in its own lists count only where it has no others, as their order may change too."""
    found = list(leaves(element))
    own = [(path, value) for path, value in found if not any(isinstance(step, int) for step in path)]
    return {spell(path): _plain(value) for path, value in own or found}


def anchor_of(elements: list[Any], index: int) -> Anchor:
    every = list(map(_values, elements))
    values, others = every[index], every[:index] + every[index + 1 :]
    distinct = [name for name, value in values.items() if all(other.get(name) != value for other in others)]
    return Anchor(values, distinct, every.count(values), every[:index].count(values))


def find_element(anchor: Anchor, elements: list[Any], judged: Path, right: Any) -> int | None:
    """`judged` is the path, within the element, of the value that a person says is `right`."""
    every = list(map(_values, elements))
    same = [index for index, values in enumerate(every) if values == anchor.values]
    if same or anchor.twins > 1:
        return same[anchor.nth] if len(same) == anchor.twins else None
    fits = [_fit(anchor, values, spell(judged), _plain(right)) for values in every]
    best = max(fits, default=0)
    return fits.index(best) if best and fits.count(best) == 1 else None


def _fit(anchor: Anchor, values: dict[str, Any], judged: str, right: Any) -> int:
    """The number of values that agree, or 0 where it may well be another element."""
    shared = anchor.values.keys() & values.keys()
    agreeing = {name for name in shared if values[name] == anchor.values[name]}
    if judged in shared and values[judged] == right:
        agreeing.add(judged)
    texts = [name for name in anchor.distinct if name in shared and isinstance(anchor.values[name], str)]
    title = texts[0] if texts else None
    for name in {*texts} - agreeing:
        before, now = anchor.values[name], str(values[name])
        is_near = fuzz.ratio(before, now) >= _NEARLY and (name == judged or _digits(before) == _digits(now))
        if not is_near and (name != judged or name == title):
            return 0
    # With no title to go by, all else must agree, and that must tell it from the others.
    is_told = title in agreeing or (agreeing >= shared - {judged, title} and agreeing & {*anchor.distinct})
    return len(agreeing) if is_told else 0


def _digits(text: str) -> list[str]:
    return [*filter(str.isdigit, text)]
