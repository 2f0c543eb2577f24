"""Which of a table's lines make one row. Rules say so first, then spacing, and last what the lines hold."""

import itertools
import re
from collections.abc import Callable
from dataclasses import dataclass

from pagemill.convert.pdf.patterns import is_date, is_figure, is_nil
from pagemill.convert.pdf.pieces import Piece
from pagemill.convert.pdf.tables.table import Row, figure_columns

_UNFINISHED = re.compile(r"(?:[,&/–-]|\b(?:and|or|of|for|to|the|with|in|on|at|by|from))$")


@dataclass(frozen=True, slots=True)
class _Habits:
    """Of the table as a whole."""

    figures: set[int]  # the columns of amounts; a first column that numbers the rows is none
    figures_last: bool  # Amounts stand on a row's last line, as in many bank statements.
    measure: float  # where the first column's lines wrap, if they seem to

    def amounts(self, line: Row) -> set[int]:
        return {at for at in self.figures if is_figure(line.texts[at]) or is_nil(line.texts[at])}

    def has_label(self, line: Row) -> bool:
        return any(text and at not in self.figures and not _goes_on(text) for at, text in enumerate(line.texts))


def into_rows(bands: list[list[Row]], is_boxed: bool = False) -> list[list[Row]]:
    """`bands` has the lines between one rule and the next. Gives each band's rows."""
    lines = [line for band in bands for line in band]
    habits = _habits(lines)
    leading = _telling_leading(lines, habits)
    is_unruled = len(bands) == 1 and not is_boxed
    several = [is_unruled or _is_several(band, habits, len(bands), len(band) / len(lines)) for band in bands]
    if is_boxed:
        several = [is_several and not _is_one_entry(band) for band, is_several in zip(bands, several, strict=True)]
    if 2 * sum(len(band) for band in itertools.compress(bands, several)) > len(lines) and habits.figures:
        several = [True] * len(bands)
    return [
        list(map(Row.joining, _parted(band, habits, leading) if is_several and len(band) > 1 else [band]))
        for band, is_several in zip(bands, several, strict=True)
    ]


def _habits(lines: list[Row]) -> _Habits:
    figures = figure_columns(lines) - {0}
    has_amounts = [any(is_figure(line.texts[at]) for at in figures) for line in lines]
    first = last = 0
    for (above, above_has), (below, below_has) in itertools.pairwise(zip(lines, has_amounts, strict=True)):
        if above.texts[0] and not _goes_on(above.texts[0]) and (not below.texts[0] or _goes_on(below.texts[0])):
            first += above_has and not below_has
            last += not above_has and (below_has or is_date(above.texts[0]))
    labels = [piece for line in lines for piece in line.cells[0]]
    others = [piece.left for line in lines for cell in line.cells[1:] for piece in cell]
    measure = float("inf")
    if labels and others:
        left, right = min(piece.left for piece in labels), max(piece.right for piece in labels)
        measure = right if right - left > 0.6 * (min(others) - left) else measure
    return _Habits(figures, last > 0 and last >= first, measure)


def _goes_on(text: str) -> bool:
    return text[0].islower() or text[0] in "(&"


def _is_several(band: list[Row], habits: _Habits, bands: int, share: float) -> bool:
    """Some tables rule every row, and some only the header and the total."""
    with_amounts = [line for line in band if habits.amounts(line)]
    if len(with_amounts) > 1:
        labelled = [line for line in with_amounts if habits.has_label(line)]
        return len(labelled) > 1 or (share > 0.5 and bands < 4) or len(with_amounts) > 3
    labelled = [line for line in band if line.cells[0]]
    starts = [line for line in labelled if not _goes_on(line.texts[0])]
    fresh = [line for line in starts if line.filled > 1 and not any(map(_goes_on, filter(None, line.texts)))]
    is_one_list = any(line.texts[0].endswith(":") for line in labelled)
    is_most = share > 0.6 and len(starts) > max(2, 0.7 * len(labelled)) and 2 * len(fresh) >= len(starts)
    return is_most and not (with_amounts or is_one_list)


def _is_one_entry(band: list[Row]) -> bool:
    """One label and one last figure, though the other cells wrap into pieces that look like figures, as a date's do."""
    first, last = ([line.texts[at] for line in band if line.cells[at]] for at in (0, -1))
    return len(first) == len(last) == 1 and is_figure(last[0])


def _parted(lines: list[Row], habits: _Habits, leading: float | None) -> list[list[Row]]:
    if leading is None:
        return _by_content(lines, habits)
    groups = _by_spacing(lines, leading)
    return [row for group in groups for row in (_by_content(group, habits) if _is_crowded(group, habits) else [group])]


def _is_crowded(group: list[Row], habits: _Habits) -> bool:
    with_amounts = [line for line in group if habits.amounts(line)]
    clashes = any(habits.amounts(a) & habits.amounts(b) for a, b in itertools.combinations(with_amounts[:8], 2))
    keys = max(sum(map(is_key, (line.texts[0] for line in group))) for is_key in (is_date, is_figure))
    return clashes or keys > 1 or sum(map(habits.has_label, with_amounts)) > 1


def _telling_leading(lines: list[Row], habits: _Habits) -> float | None:
    """The most that a cell's lines stand apart, where padding sets rows further apart than that."""
    size = sorted(line.size for line in lines)[len(lines) // 2]
    pitches = [below.middle - above.middle for above, below in itertools.pairwise(lines)] or [size]
    leading = min((pitch for pitch in pitches if pitch > 0.92 * size), default=size)
    if min(pitches) < 0.8 * size:  # Cells of one line and of two are centred on each other.
        leading = min(leading, 2 * min(pitches)) if min(pitches) > 0.45 * size else leading
    limit = min(max(1.12 * leading, size), 1.65 * size)
    groups = _by_spacing(lines, limit)
    is_mere_pause = not habits.figures and len(groups) < 3 < len(lines) / 2
    crowded = sum(len(group) for group in groups if _is_crowded(group, habits))
    return None if len(groups) == 1 or is_mere_pause or 3 * crowded > len(lines) else limit


def _by_spacing(lines: list[Row], leading: float) -> list[list[Row]]:
    return split(lines, lambda above, below: below.middle - above.middle > leading)


def split(lines: list[Row], between: Callable[[Row, Row], bool]) -> list[list[Row]]:
    groups = [lines[:1]]
    for above, below in itertools.pairwise(lines):
        if between(above, below):
            groups.append([])
        groups[-1].append(below)
    return groups


def _by_content(lines: list[Row], habits: _Habits) -> list[list[Row]]:
    rows = [lines[:1]]
    for line, following in itertools.zip_longest(lines[1:], lines[2:]):
        if _starts_a_row(rows[-1], line, following, habits):
            rows.append([])
        rows[-1].append(line)
    return rows


def _starts_a_row(row: list[Row], line: Row, following: Row | None, habits: _Habits) -> bool:
    row_has_amounts, amounts = any(map(habits.amounts, row)), habits.amounts(line)
    if row_has_amounts and amounts:
        return True
    if line.middle - row[-1].middle < 0.8 * line.size:
        return False
    if row_has_amounts and habits.figures_last:
        return True
    if not line.cells[0]:
        is_title = len(row) == 1 and row[0].filled == 1 and row[0].bold != line.bold
        return is_title or any(is_date(text) and row[0].texts[at] for at, text in enumerate(line.texts[:2]))
    labels = [above.cells[0][-1] for above in row if above.cells[0]]
    if not labels or is_date(line.texts[0]) or is_figure(line.texts[0]):
        return not (labels and is_date(labels[-1].text) and line.texts[0].isdigit() and len(line.texts[0]) == 4)
    if not amounts and following and habits.amounts(following) and following.texts[0][:1].islower():
        return habits.figures_last or not _runs_on(labels[-1], line.cells[0][0], habits, line.filled == 1)
    if line.filled > 1 and not habits.figures and labels[-1].text[0].islower():
        return True
    return not _runs_on(labels[-1], line.cells[0][0], habits, line.filled == 1)


def _runs_on(above: Piece, below: Piece, habits: _Habits, stands_alone: bool) -> bool:
    if above.text.endswith(":") or (below.bold and not above.bold):
        return False
    if _goes_on(below.text) or _UNFINISHED.search(above.text) or below.size < 0.95 * above.size:
        return True
    is_full = len(above.words) > 2 and above.right + below.words[0].width + 0.3 * below.size > habits.measure
    return stands_alone and not below.text.endswith(":") and (is_full or (above.bold and not below.bold))
