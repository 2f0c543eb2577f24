"""Where in the crawl a template holds. A model is sometimes wrong, but a layout that has changed is wrong in a run.

Pages are ordered by when they were captured, not by when they were asked about, as runs work on several partitions at
once. So a change can lie before the pages that a template was learned from, as well as after them.
"""

from collections import Counter
from collections.abc import Sequence
from math import log
from typing import NamedTuple

_LEAST_FAILURES = 3
_EVIDENCE = 8  # the log of how much likelier a change must be than the model's usual slips
_LONGEST_RUN = 60
# The last check before a change may have agreed by chance, and more may where the change touches only some pages.
_MARGIN, _WIDE_MARGIN = 2, 4


class Check(NamedTuple):
    position: str
    failed: tuple[str, ...]  # the fields on which the model disagreed
    held_out: bool  # whether the template was learned without this page
    variants: tuple[str, ...] = ()  # each begins with its field's name and a line break
    is_invented: bool = False  # whether the values on which the model disagreed are nowhere in the page


class Stretch(NamedTuple):
    """Of positions, with both ends in it."""

    first: str = ""
    last: str = "~"

    def holds(self, position: str) -> bool:
        return self.first <= position <= self.last


EVERYWHERE, NOWHERE = Stretch(), Stretch("~", "")


def stretch_shown_good(checks: Sequence[Check], origin: str) -> tuple[Stretch, str | None]:
    """The stretch around `origin` that ends short of any run of failures, and the field that failed."""
    ordered = sorted(checks)
    inventions = Counter(name for check in checks if check.is_invented for name in check.failed).most_common()
    # A model that invents values in several fields may do so in any, however well the first checks went.
    least_share = min(inventions[1][1] / len(checks) * 1.5, 0.25) if len(inventions) > 1 else 0
    first, early = _edge([check for check in reversed(ordered) if check.position < origin], origin, least_share)
    last, late = _edge([check for check in ordered if check.position > origin], origin, least_share)
    return Stretch(first or EVERYWHERE.first, last or EVERYWHERE.last), late or early


def _edge(outwards: list[Check], origin: str, least_share: float) -> tuple[str | None, str | None]:
    """A field is looked at in all the checks, and in those of each variant of it that has failed."""
    failed = {(name, "") for check in outwards for name in check.failed}
    failed |= {
        (name, one)
        for check in outwards
        for name in check.failed
        for one in check.variants
        if one.startswith(f"{name}\n")
    }
    edges = []
    for name, variant in failed:
        places = [place for place, check in enumerate(outwards) if not variant or variant in check.variants]
        failures = [name in outwards[place].failed for place in places]
        if (start := _start_of_failures(failures, least_share)) is not None:
            good = start - (_MARGIN if failures[start : start + 10].count(False) <= 1 else _WIDE_MARGIN)
            edges.append((places[good] if good >= 0 else -1, bool(variant), name))
    if not edges:
        return None, None
    place, _, name = min([edge for edge in edges if edge[1]] or edges)
    return outwards[place].position if place >= 0 else origin, name


def _start_of_failures(failed: list[bool], least_share: float) -> int | None:
    failures = [index for index, one in enumerate(failed) if one]
    for count, end in enumerate(failures, 1):
        runs = [
            (_evidence(count - before, end - start + 1, max((before + 0.5) / (start + 10), least_share)), start)
            for before, start in enumerate(failures[: max(count - _LEAST_FAILURES + 1, 0)])
            if end - start < _LONGEST_RUN
        ]
        if likely := [start for evidence, start in runs if evidence >= _EVIDENCE]:
            return min(likely)
    return None


def _evidence(failures: int, checks: int, usual_share: float) -> float:
    share = failures / checks
    if share <= usual_share:
        return 0
    agreements = (checks - failures) * log((1 - share) / (1 - usual_share)) if share < 1 else 0
    return failures * log(share / usual_share) + agreements
