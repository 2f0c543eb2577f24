"""Chooses the confidence above which values can be shown to meet a target, from labels drawn at random.

The places where the labels may be cut are fixed from their confidences alone, before it is seen which are right. They
are tested in order with an exact binomial test, and the first failure ends the search. A false promise then needs the
first false place to pass its test, which has the chance of one test, however many were tried.
"""

import math
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import accumulate, islice, takewhile

RISK = 0.05
_SPARE_RISK = 0.01  # for a second search among the surest few, where labels are plentiful
_MOST_ERRORS_FORESEEN = 60


@dataclass(frozen=True, slots=True)
class Promise:
    threshold: float | None  # None where nothing can be shown
    labels_needed: int = 0  # about how many more would show it, if they are like those so far


def promise(labels: Sequence[tuple[float, bool]], target: float) -> Promise:
    """`labels` has each value's confidence, and whether it is right."""
    ranked = sorted(labels, key=lambda label: -label[0])
    errors = [0, *accumulate(not right for _, right in ranked)]
    # Values of equal confidence are accepted together or not at all.
    cuts = [n for n in range(1, len(ranked) + 1) if n == len(ranked) or ranked[n][0] < ranked[n - 1][0]]
    accepted = max(_search(errors, cuts, 1 - target, *search) for search in _searches(len(ranked), 1 - target))
    if accepted:
        return Promise(ranked[accepted - 1][0])
    return Promise(None, max(_labels_wanted(errors, cuts, 1 - target) - len(ranked), 1))


def _searches(count: int, rate: float) -> list[tuple[float, float]]:
    """The risk and the start of each. One among few labels would often fail by chance, and end there."""
    if count < 3 * _fewest(rate, _SPARE_RISK):
        return [(RISK, count / 2)]
    return [(RISK - _SPARE_RISK, count / 2), (_SPARE_RISK, count / 10)]


def _search(errors: list[int], cuts: list[int], rate: float, risk: float, start: float) -> int:
    """How many of the surest labels pass."""
    count = len(errors) - 1
    if count < _fewest(rate, risk):
        return 0
    sizes = list(takewhile(lambda size: size <= count, _sizes(rate, risk)))
    first = min(sizes, key=lambda size: abs(size - start))
    places = {place for size in (*sizes[sizes.index(first) :], count) for place in _cuts_near(cuts, size)}
    passed = 0
    for place in sorted(place for place in places if place >= sizes[0]):
        if errors[place] >= len(sizes) or place < sizes[errors[place]]:
            break
        passed = place
    return passed


def _cuts_near(cuts: list[int], size: int) -> list[int]:
    """The next cut, and where a large tie lies before that, the one before the tie too."""
    after = bisect_left(cuts, size)
    return cuts[max(after - (cuts[after] > 1.1 * size), 0) : after + 1]


def _fewest(rate: float, risk: float) -> int:
    return math.ceil(math.log(risk) / math.log1p(-rate))


def _sizes(rate: float, risk: float) -> Iterator[int]:
    """For no error, one, two and so on: the fewest labels among which so few are unlikely at this rate of errors."""

    def chance_of(errors: int, size: int) -> float:
        ways = math.lgamma(size + 1) - math.lgamma(errors + 1) - math.lgamma(size - errors + 1)
        return math.exp(ways + errors * math.log(rate) + (size - errors) * math.log1p(-rate))

    errors, size = 0, _fewest(rate, risk)
    at_most = chance_of(0, size)
    while True:
        yield size
        errors += 1
        at_most += chance_of(errors, size)
        while at_most > risk:
            at_most -= rate * chance_of(errors, size)
            size += 1


def _labels_wanted(errors: list[int], cuts: list[int], rate: float) -> int:
    """The least number at which some cut would pass, with its share of the labels and its rate of errors."""
    count, foreseen = len(errors) - 1, _MOST_ERRORS_FORESEEN
    if not count or rate < 1e-4:
        return _fewest(rate, RISK)
    sizes = {risk: list(islice(_sizes(rate, risk), foreseen)) for risk in (RISK, _SPARE_RISK)}
    wanted = []
    for cut in cuts:
        is_small = cut < count / 2
        if errors[cut] < rate * cut and cut >= count / 10:
            enough = enumerate(sizes[_SPARE_RISK if is_small else RISK])
            if size := next((size for allowed, size in enough if allowed >= size * errors[cut] / cut), None):
                wanted.append(max(math.ceil(size * count / cut), 3 * sizes[_SPARE_RISK][0] * is_small))
    # Failing that, as many as would outweigh the errors among the surest half, if no more were found.
    return min(wanted) if wanted else count + sizes[RISK][min(errors[(count + 1) // 2], foreseen - 1)]
