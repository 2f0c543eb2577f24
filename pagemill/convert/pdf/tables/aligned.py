"""Tables with no vertical rules, found by how their text lines up."""

import itertools
from collections.abc import Callable

from pagemill.convert.pdf.drawing import Rule
from pagemill.convert.pdf.geometry import Span
from pagemill.convert.pdf.patterns import is_date
from pagemill.convert.pdf.pieces import Piece, into_lines
from pagemill.convert.pdf.tables.columns import Line, find_columns, into_cells, parted, with_signs_attached
from pagemill.convert.pdf.tables.extent import extent, holds_data, is_caption, is_ruled_off, rules_between
from pagemill.convert.pdf.tables.rows import into_rows, split
from pagemill.convert.pdf.tables.table import Row, Table

_MOST_HEADER_LINES = 6
_MOST_COLUMNS = 60
_MOST_PASSES = 4


def offer_aligned_runs(pieces: list[Piece], rules: list[Rule], take: Callable[[list[Line]], bool]) -> None:
    """Offers each run of lines that keep to the same columns, the widest first. Not each is a table."""
    lines = list(map(with_signs_attached, into_lines(pieces)))
    taken, refusals, effort = [False] * len(lines), [0] * len(lines), 0

    def width_with_support(at: int) -> int:
        beside = max(map(len, lines[max(0, at - 3) : at] + lines[at + 1 : at + 4]), default=0)
        return len(lines[at]) if len(lines[at]) <= beside + 2 else beside - 1

    for seed in sorted(range(len(lines)), key=width_with_support, reverse=True):
        line = lines[seed]
        if taken[seed] or refusals[seed] > 1 or not 1 < len(line) <= _MOST_COLUMNS or is_caption(line):
            continue
        start = next((at + 1 for at in range(seed, -1, -1) if taken[at]), 0)
        stop = next((at for at in range(seed, len(lines)) if taken[at]), len(lines))
        first, run = extent(lines, seed, range(start, stop), rules)
        is_taken = take(run)
        if (effort := effort + len(run)) > _MOST_PASSES * len(lines):  # as over the names on a map
            return
        for at in range(first, first + len(run)):
            taken[at] = is_taken
            refusals[at] += 1 + (len(lines[at]) == len(line))  # A line of another shape may lead to another run.


def as_table(lines: list[Line], rules: list[Rule]) -> Table | None:
    width = min(line[0].left for line in lines), max(line[-1].right for line in lines)
    heading = _header_lines(lines, rules, width)
    columns = find_columns(lines, heading)
    if len(columns) < 2:
        return None
    lines = [[part for piece in line for part in parted(piece, columns)] if len(line) > 1 else line for line in lines]
    header = [_under_rules(into_cells(line, columns, True), columns, rules) for line in lines[:heading]]
    rows = [Row.joining(group) for group in split(header, _differ_in_spans)] if header else []
    if body := [into_cells(line, columns, False) for line in lines[heading:]]:
        bands = split(body, lambda above, below: is_ruled_off(above.middle, below.middle, rules, width))
        rows += itertools.chain.from_iterable(into_rows(bands))
    return Table(rows, columns)


def _header_lines(lines: list[Line], rules: list[Rule], width: Span) -> int:
    first_data = next((at for at, line in enumerate(lines) if holds_data(line)), len(lines))
    for at in range(1, min(first_data, _MOST_HEADER_LINES, len(lines) - 1) + 1):
        above, below = lines[at - 1], lines[at]
        is_whole = any(len(line) > 0.5 * max(map(len, lines)) for line in lines[:at])
        ends_bold = all(piece.bold for piece in above) and not all(piece.bold for piece in below)
        if is_whole and (ends_bold or is_ruled_off(above[0].middle, below[0].middle, rules, width)):
            return at
        opens_a_row = below[0].left < width[0] + 3 * below[0].size and not below[0].text[0].islower()
        if is_whole and opens_a_row and any(line[0].gap_to(below[0]) < 0 and len(line) > 1 for line in lines[:at]):
            is_wrapped = (
                below[0].top - above[0].bottom < 0.4 * below[0].size and len(below) > 1 and at + 1 == first_data
            )
            if not is_wrapped or is_date(below[0].text):
                return at
        elif is_whole and opens_a_row and len(below) == 1 and below[0].top > above[0].bottom:
            return at
    return first_data if first_data <= _MOST_HEADER_LINES and first_data < len(lines) else 1


def _under_rules(line: Row, columns: list[Span], rules: list[Rule]) -> Row:
    """A heading reaches as far as the short rule beneath it."""
    cells = [list(cell) for cell in line.cells]
    for rule in rules_between(line.middle, line.middle + 1.5 * line.size, rules):
        over = [piece for piece in line.pieces if rule.start < piece.centre < rule.end]
        spanned = [at for at, (left, right) in enumerate(columns) if rule.start < (left + right) / 2 < rule.end]
        if len(over) == 1 and 0 not in spanned:
            for at in spanned:
                cells[at] = cells[at] or over
    return Row(cells)


def _differ_in_spans(above: Row, below: Row) -> bool:
    def spanned(line: Row) -> list[bool]:
        return [bool(a) and a == b for a, b in itertools.pairwise(line.cells)]

    is_over_several = above.spans or (below.spans and above.filled == 1 and not above.cells[0])
    return is_over_several and spanned(above) != spanned(below) and any(below.cells[1:])
