"""A table's columns, from where its text stands."""

import functools
import itertools
from dataclasses import dataclass

import numpy as np

from pagemill.convert.pdf.geometry import Span
from pagemill.convert.pdf.patterns import BULLET, CURRENCY_SIGN, is_amount, is_figure, is_nil
from pagemill.convert.pdf.pieces import Piece
from pagemill.convert.pdf.tables.table import Cell, Row

Line = list[Piece]


def overlapped(piece: Piece, columns: list[Span]) -> list[int]:
    return [at for at, (left, right) in enumerate(columns) if piece.left < right - 0.5 and piece.right > left + 0.5]


def nearest(place: float, columns: list[Span]) -> int:
    return min(range(len(columns)), key=lambda at: max(columns[at][0] - place, place - columns[at][1]))


def with_signs_attached(line: Line) -> Line:
    """A bullet is no column, nor is a currency sign that stands at the far side of its cell."""
    joined: Line = []
    for piece in line:
        if joined and _is_sign_of(joined[-1], piece):
            joined[-1] = Piece.of([*joined[-1].words, *piece.words])
        else:
            joined.append(piece)
    return joined


def _is_sign_of(sign: Piece, piece: Piece) -> bool:
    gap = (piece.left - sign.right) / piece.size
    if CURRENCY_SIGN.fullmatch(sign.text):
        return gap < 9 and (is_figure(piece.text) or is_nil(piece.text))
    return gap < 3 and bool(BULLET.fullmatch(sign.text)) and len(piece.text) > 1


def parted(piece: Piece, columns: list[Span]) -> Line:
    """Cells that come closer than a gutter make one piece. It is cut where its words keep to their columns."""
    under = overlapped(piece, columns)
    if len(under) < 2 or len(piece.words) < 2:
        return [piece]
    words = sorted(piece.words, key=lambda word: word.left)
    (_, end), (start, next_end) = columns[under[0]], columns[under[1]]
    gaps = [(after.left - before.right, at) for at, (before, after) in enumerate(itertools.pairwise(words), 1)]
    usual = min(gap for gap, _ in gaps)
    for gap, at in sorted(gaps, reverse=True):
        if words[at - 1].right > start + 1 or words[at].left < end - 1:
            continue
        ends_in_line = is_figure(words[at].text) and abs(words[at].right - next_end) < 1
        if (
            abs(words[at].left - start) < 0.6
            or ends_in_line
            or gap > max(0.45 * piece.size, 1.5 * usual * (len(gaps) > 1))
        ):
            return [Piece.of(words[:at]), *parted(Piece.of(words[at:]), columns)]
    return [piece]


@dataclass(slots=True, eq=False)
class _Column:
    left: float
    right: float
    lines: set[int]  # those that have text in it
    amounts: int

    def joined(self, other: "_Column") -> "_Column":
        left, right = min(self.left, other.left), max(self.right, other.right)
        return _Column(left, right, self.lines | other.lines, self.amounts + other.amounts)


def find_columns(lines: list[Line], header_lines: int) -> list[Span]:
    """Narrow pieces go first, so that one which spans two columns does not make them one."""
    columns: list[_Column] = []
    entries = [(number, piece) for number, line in enumerate(lines) if len(line) > 1 for piece in line]
    body = [(piece.left, piece.right) for number, piece in entries if number >= header_lines]
    lefts, rights = np.array(body).reshape(-1, 2).T
    for number, piece in sorted(entries, key=lambda entry: (max(0, header_lines - entry[0]), entry[1].width)):
        under = [column for column in columns if piece.left < column.right - 0.5 and piece.right > column.left + 0.5]
        if len(under) > 1 and any(_are_distinct(*pair) for pair in itertools.combinations(under, 2)):
            spanning = np.count_nonzero((lefts < under[0].right) & (rights > under[-1].left))
            if not _is_one_with_gaps(under, int(spanning), header_lines):
                continue
        new = functools.reduce(_Column.joined, under, _Column(piece.left, piece.right, {number}, is_amount(piece.text)))
        columns = sorted([new, *(other for other in columns if other not in under)], key=lambda column: column.left)
    while stray := _stray(columns, header_lines):
        columns[stray - 1 : stray + 1] = [columns[stray - 1].joined(columns[stray])]
    return [(column.left, column.right) for column in columns if not _only_spans(column, columns, header_lines)]


def _are_distinct(a: _Column, b: _Column) -> bool:
    """Money out and money in never share a line."""
    return bool(a.lines & b.lines or (a.amounts and b.amounts))


def _is_one_with_gaps(columns: list[_Column], spanning: int, header_lines: int) -> bool:
    """A few widely spaced lines do not part what more lines run across."""
    shared = set().union(*(a.lines & b.lines for a, b in itertools.combinations(columns, 2)))
    is_headed = any(line < header_lines for line in shared)
    return spanning > max(1, len(shared)) and not is_headed and all(column.amounts < 2 for column in columns)


def _only_spans(column: _Column, columns: list[_Column], header_lines: int) -> bool:
    """A short heading that stands over the gutter between two columns, above their own headings."""
    at = columns.index(column)
    beside = columns[max(0, at - 1) : at] + columns[at + 1 : at + 2]
    return len(beside) == 2 and all(max(column.lines) < min(other.lines) < header_lines for other in beside)


def _stray(columns: list[_Column], header_lines: int) -> int | None:
    """The right one of two neighbours that are one column: a heading beside its figures, or a total's label."""
    columns_proper = [column for column in columns if not _only_spans(column, columns, header_lines)]
    for at, column in enumerate(columns):
        if min(column.lines) < header_lines:
            continue
        beside = [other for other in columns[max(0, at - 1) : at + 2] if other in columns_proper]
        beside = [other for other in beside if not _are_distinct(column, other)]
        headings = [other for other in beside if max(other.lines) < header_lines]
        if not headings and not column.amounts:
            headings = [other for other in beside if header_lines or 3 * len(column.lines) <= len(other.lines)]
        if not column.amounts:  # Figures are flush right, so their heading is to their left.
            headings.sort(key=lambda other: max(other.left - column.right, column.left - other.right))
        if headings:
            return max(at, columns.index(headings[0]))
    return None


def into_cells(line: Line, columns: list[Span], is_header: bool) -> Row:
    cells: list[Cell] = [[] for _ in columns]
    for piece in line:
        under = overlapped(piece, columns)
        if not under and is_header and columns[0][1] < piece.centre < columns[-1][0]:
            after = sum(right < piece.centre for _, right in columns)
            under = [after - 1, after]
        elif not under or (not is_header and is_figure(piece.text)):
            under = [nearest(piece.right - piece.size, columns)]
        for at in under if is_header else under[:1]:
            cells[at].append(piece)
    return Row(cells)
