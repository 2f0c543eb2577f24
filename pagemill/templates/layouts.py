"""Sorts a site's pages into layouts by the labels and lines that they share, before any is asked about.

It leans to too few, as a template can hold a rule for each of two close layouts, while each layout costs a lesson.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from urllib.parse import urlsplit

NO_ADDRESS = "(no address)"
REST = 0  # the layout of the pages that are like no others

Marks = frozenset[str]

_LEAST_PAGES, _LEAST_MARKS, _MOST_MARKS = 3, 3, 60
_SHARE_OF_PAGES, _SHARE_OF_CORE = 0.75, 0.6
_MOST_LAYOUTS, _MOST_SEEDS = 200, 60


def site_of(url: str | None) -> str:
    try:
        return (urlsplit(url or "").hostname or NO_ADDRESS).removeprefix("www.")
    except ValueError:
        return NO_ADDRESS


def layout_of(marks: Marks, cores: Sequence[Marks]) -> int:
    """`cores` has the marks that most pages of each layout share. Their numbers begin at 1."""
    shared = ((len(core & marks), len(core), number) for number, core in enumerate(cores, 1))
    fitting = [(2 * count - size, -number) for count, size, number in shared if count >= _SHARE_OF_CORE * size]
    return -max(fitting)[1] if fitting else REST


def new_cores(pages: Sequence[Marks], known: Sequence[Marks]) -> list[Marks]:
    strays = [marks for marks in pages if layout_of(marks, known) == REST]
    times = Counter(mark for marks in strays for mark in marks)
    recurring = (frozenset(mark for mark in marks if times[mark] >= _LEAST_PAGES) for marks in strays)
    left, cores, failures = [marks for marks in recurring if len(marks) >= _LEAST_MARKS], [], 0
    while len(left) >= _LEAST_PAGES and len(known) + len(cores) < _MOST_LAYOUTS and failures < _MOST_SEEDS:
        core = _core_around(left[0], left)
        others = [marks for marks in left if not core or layout_of(marks, [core]) == REST]
        if len(left) - len(others) >= _LEAST_PAGES:
            cores.append(core)
            left = others
        else:
            left, failures = left[1:], failures + 1
    return cores


def _core_around(seed: Marks, pages: list[Marks]) -> Marks:
    """It starts from the pages most like the seed, and sheds what they shared by chance as more pages join."""
    by_likeness = defaultdict(list)
    for marks in pages:
        by_likeness[len(seed & marks) / len(seed | marks)].append(marks)
    nearest = [
        marks for likeness in sorted(by_likeness, reverse=True) if likeness >= 0.4 for marks in by_likeness[likeness]
    ]
    core = Marks()
    for _ in range(3):
        if len(nearest) < _LEAST_PAGES:
            return Marks()
        times = Counter(mark for marks in nearest for mark in marks)
        ranked = sorted(times, key=lambda mark: (-times[mark], mark))[:_MOST_MARKS]
        core = Marks(mark for mark in ranked if times[mark] >= _SHARE_OF_PAGES * len(nearest))
        nearest = [marks for marks in pages if 2 * len(core & marks) >= len(core)]
    return core if len(core) >= _LEAST_MARKS else Marks()
