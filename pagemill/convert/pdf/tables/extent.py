"""How far up and down from one line the text keeps to the same columns."""

import bisect
import itertools
from dataclasses import dataclass, field

from pagemill.convert.pdf.drawing import Rule
from pagemill.convert.pdf.geometry import Span, covered
from pagemill.convert.pdf.patterns import CAPTION, is_amount, is_date, is_figure, is_nil
from pagemill.convert.pdf.tables.columns import Line, overlapped, parted

_MOST_LONE_LINES = 40
_MOST_MISFITS = 3


def holds_data(line: Line) -> bool:
    """Dates alone may be the heads of columns."""
    is_dated = is_date(line[0].text) and not all(is_date(piece.text) for piece in line[1:2])
    return is_dated or any(is_amount(piece.text) for piece in line)


def is_caption(line: Line) -> bool:
    return bool(CAPTION.match(line[0].text)) and not holds_data(line)


def rules_between(above: float, below: float, rules: list[Rule]) -> list[Rule]:
    return rules[bisect.bisect(rules, (above,)) : bisect.bisect(rules, (below,))]


def is_ruled_off(above: float, below: float, rules: list[Rule], width: Span) -> bool:
    drawn = covered([rule[1:] for rule in rules_between(above, below, rules)], 0)
    return sum(max(0, min(end, width[1]) - max(start, width[0])) for start, end in drawn) > 0.9 * (width[1] - width[0])


def _size(line: Line) -> float:
    return max(piece.size for piece in line)


def _gap(above: Line, below: Line) -> float:
    """In font sizes."""
    return (min(piece.top for piece in below) - max(piece.bottom for piece in above)) / max(_size(above), _size(below))


def _is_bold(line: Line) -> bool:
    return all(piece.bold for piece in line)


@dataclass(slots=True)
class _Growth:
    rules: list[Rule]
    columns: list[Span] = field(default_factory=list)
    edges: set[tuple[int, int]] = field(default_factory=set)  # where pieces begin, are centred and end
    lines: list[Line] = field(default_factory=list)
    widest_gap: float = 0

    @property
    def width(self) -> Span:
        return self.columns[0][0], self.columns[-1][1]

    def note(self, line: Line) -> None:
        fitting = [piece for piece in line if len(overlapped(piece, self.columns)) < 2]
        self.columns = covered([*self.columns, *((piece.left, piece.right) for piece in fitting)], -0.5)
        for piece in line:
            for side, place in enumerate((piece.left, piece.centre, piece.right)):
                self.edges.update((side, round(place) + off) for off in (-1, 0, 1))

    def fitted(self, line: Line) -> Line:
        if len(line) == 1 and not is_figure(line[0].words[-1].text):
            return line
        return [part for piece in line for part in parted(piece, self.columns)]

    def aligned(self, line: Line) -> int:
        places = ((piece.left, piece.centre, piece.right) for piece in line)
        return sum(any((side, round(place)) in self.edges for side, place in enumerate(three)) for three in places)

    def bridges(self, line: Line) -> bool:
        return any(len(overlapped(piece, self.columns)) > 1 for piece in line)

    def ruled_off(self, above: Line, below: Line) -> bool:
        return is_ruled_off(above[0].middle, below[0].middle, self.rules, self.width)

    def gap(self, above: Line, below: Line) -> float:
        """Rows may stand far apart where a single rule lies between them."""
        gap = _gap(above, below)
        if not 1 < gap < 6.5 or 1 < len(below) > self.aligned(below) or not self.ruled_off(above, below):
            return gap
        between = rules_between(above[0].middle, below[0].middle, self.rules)
        return 1 if between[-1].at - between[0].at < 4 else gap

    def takes_as_row(self, line: Line, gap: float) -> bool:
        aligned, bridges = self.aligned(line), self.bridges(line)
        if len(line) > len(self.columns) + 1 and 2 * aligned < len(line):
            return False

        if aligned >= max(2, 0.6 * len(line), 0.5 * len(self.columns)) and not bridges:
            return gap < max(3.2, 1.3 * self.widest_gap) or (gap < 5 and aligned == len(line) > 2)
        if gap > max(2.2 if len(self.lines) == 1 or aligned > 1 else 1.6, 1.3 * self.widest_gap):
            return False
        if bridges:
            return aligned > 1 or (is_figure(line[-1].text) and bool(self.aligned(line[-1:])))
        return aligned > 0 or not any(map(holds_data, self.lines)) or all(overlapped(p, self.columns) for p in line)

    def ends_at(self, line: Line, gap: float) -> bool:
        """A caption, a heading or a paragraph."""
        size = _size(self.lines[-1])
        is_wide = self.bridges(line) and line[0].width > 0.6 * (self.width[1] - self.width[0])
        is_far = gap > max(2.2, 1.3 * self.widest_gap)
        is_apart = gap > 0.4 or self.bridges(line)
        return is_far or (is_caption(line) and is_apart) or _size(line) > 1.12 * size or (is_wide and gap > 0.7)

    def begins_another(self, line: Line, gap: float) -> bool:
        """Headings over the figures again, in bold or after a pause."""
        data = [row for row in self.lines[-8:] if holds_data(row)]
        if not data or holds_data(line):
            return False
        figures = [piece for row in data for piece in row[1:] if is_figure(piece.text)]
        over = sum(any(piece.gap_to(figure) < 0 for figure in figures) and not is_nil(piece.text) for piece in line)
        is_wide = over > 1 or (over > 0 and (len(line) >= 0.7 * len(data[-1]) or all(is_figure(p.text) for p in line)))
        return is_wide and (_is_bold(line) or gap > max(1.0, 1.25 * self.widest_gap))


def extent(lines: list[Line], seed: int, free: range, rules: list[Rule]) -> tuple[int, list[Line]]:
    """The number of the first line, and the lines, with cells that had run together parted."""
    growth = _Growth(rules, lines=[lines[seed]])
    growth.note(lines[seed])
    _grow_down(growth, lines[seed + 1 : free.stop])
    return seed - _grow_up(growth, lines[free.start : seed]), growth.lines


def _grow_down(growth: _Growth, below: list[Line]) -> None:
    lone: list[Line] = []  # They belong to the table if a row follows, or if they end the last row's cells.
    widest = 0.0
    for line in map(growth.fitted, below):
        gap = growth.gap((lone or growth.lines)[-1], line)
        widest = max(widest, _gap((lone or growth.lines)[-1], line))
        if len(line) > 1 and (growth.begins_another(line, widest) or is_caption(line)):
            break
        if (
            len(line) > 1
            and growth.takes_as_row(line, gap)
            and (growth.aligned(line) > 1 or not any(map(growth.bridges, lone)))
        ):
            growth.lines += [*lone, line]
            growth.note(line)
            growth.widest_gap, lone, widest = max(growth.widest_gap, min(widest, 2.5)), [], 0
        elif (
            growth.ends_at(line, gap)
            or (len(line) > 1 and gap > 0.7)
            or len(lone) == _MOST_LONE_LINES
            or sum(map(growth.bridges, [*lone, line])) > _MOST_MISFITS
        ):
            break
        else:
            lone.append(line)
    _add_last_lines(growth, lone)


def _add_last_lines(growth: _Growth, lone: list[Line]) -> None:
    """Those above a closing rule, or else those that end the last row's cells."""
    inside = list(itertools.takewhile(lambda line: not (growth.bridges(line) or is_caption(line)), lone))
    middles = [line[0].middle for line in inside] + [line[0].bottom + 2 * line[0].size for line in inside[-1:]]
    is_closed = [
        is_ruled_off(middle, min(lower, middle + 2.5 * _size(inside[0])), growth.rules, growth.width)
        for middle, lower in itertools.pairwise(middles)
    ]
    last = growth.lines[-1]
    if any(is_closed) and (
        len(growth.lines) == 1
        or not (growth.ruled_off(last, inside[0]) or _gap(last, inside[0]) > growth.widest_gap + 0.5)
    ):
        growth.lines += inside[: is_closed.index(True) + 1]
        return
    for line in inside:
        if not _ends_a_cell(growth, line):
            break
        growth.lines.append(line)


def _ends_a_cell(growth: _Growth, line: Line) -> bool:
    last, piece = growth.lines[-1], line[0]
    gap = _gap(last, line)
    if not growth.aligned(line) or piece.size > _size(last) + 0.5 or gap > max(0.5, growth.widest_gap + 0.3):
        return False
    if growth.ruled_off(last, line):
        return is_figure(piece.text) and piece.left > growth.columns[0][1]
    stands_out = piece.text[0].islower() or gap < growth.widest_gap - 0.15 or piece.left > growth.columns[0][1]
    return stands_out and (gap < 0.6 or is_figure(piece.text))


def _grow_up(growth: _Growth, above: list[Line]) -> int:
    lone: list[Line] = []
    before = len(growth.lines)
    has_data = any(map(holds_data, growth.lines))
    for line in map(growth.fitted, reversed(above)):
        top = growth.lines[0]
        gap = _gap(line, lone[0] if lone else top)
        if is_caption(line):
            break
        is_header = len(top) > 0.5 * len(growth.columns) and not holds_data(top) and (has_data or _is_bold(top))
        if is_header or (has_data and len(growth.lines) > before and not holds_data(top)):
            if not _is_upper_header(growth, line, gap):
                break
            growth.lines.insert(0, line)
        elif len(line) > 1 and (growth.takes_as_row(line, gap) or (gap < 1.6 and _may_head(growth, line))):
            growth.lines[:0] = [line, *lone]
            growth.note(line)
            lone = []
        elif (
            len(line) > 1
            or growth.ends_at(line, gap)
            or len(lone) == _MOST_LONE_LINES
            or (growth.bridges(line) and gap > 0.7)
        ):
            break
        else:
            lone.insert(0, line)
    return len(growth.lines) - before


def _may_head(growth: _Growth, line: Line) -> bool:
    (left, right), reach = growth.width, 3 * line[0].size
    is_inside = line[0].centre > left - reach and min(line[-1].centre, line[-1].left + reach) < right + reach
    is_prose = any(":" in piece.text for piece in line) or line[0].width > 0.7 * (right - left)
    return is_inside and not is_prose and not holds_data(line)


def _is_upper_header(growth: _Growth, line: Line, gap: float) -> bool:
    """The first line of a wrapped heading, or a heading over several columns."""
    top = growth.lines[0]
    if not _may_head(growth, line) or abs(_size(line) - _size(top)) > 0.15 * _size(top):
        return False
    is_title = len(line) == 1 and line[0].left < growth.columns[0][1]
    if is_title and (growth.bridges(line) or gap > 0.35 or _is_bold(line) != _is_bold(top)):
        return False
    if growth.ruled_off(line, top):
        is_closed_above = is_ruled_off(line[0].top - 2 * line[0].size, line[0].middle, growth.rules, growth.width)
        return is_closed_above and gap < 1.2 and not is_title
    return gap < (1.3 if rules_between(line[0].middle, top[0].middle, growth.rules) else 0.9)
