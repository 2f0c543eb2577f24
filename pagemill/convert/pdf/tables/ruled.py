"""Tables whose columns are parted by rules, or by the edges of shaded cells."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from pagemill.convert.page_text import Box, union
from pagemill.convert.pdf.drawing import Drawing, Rule, is_white, joined
from pagemill.convert.pdf.geometry import Span, area, covered, shared_area
from pagemill.convert.pdf.patterns import CAPTION, ENUMERATOR, is_amount, is_figure
from pagemill.convert.pdf.pieces import Piece, into_lines
from pagemill.convert.pdf.tables.columns import Line, find_columns, nearest, with_signs_attached
from pagemill.convert.pdf.tables.rows import into_rows
from pagemill.convert.pdf.tables.table import Cell, Row, Table

_TOUCH = 3.0  # points
_MOST_RULES = 1500  # in each direction; more is a map or graph paper


@dataclass(slots=True)
class Band:
    """The strip between two horizontal rules."""

    top: float
    bottom: float
    walls: list[float]  # where vertical rules part it
    floor: list[Span]  # the stretches of its lower edge that are drawn
    lines: list[Line]


def borders(drawing: Drawing) -> tuple[list[Rule], list[Rule]]:
    """Across and down. A word processor shades a cell, and then each line in it again: those add no edge."""
    shaded = [paint for paint in drawing.paints if paint.is_box and not is_white(paint.colour)][:_MOST_RULES]
    across, down = list(drawing.across), list(drawing.down)
    for at, ((left, top, right, bottom), _, colour, _) in enumerate(shaded):
        earlier = (paint.box for paint in shaded[max(0, at - 40) : at] if paint.colour == colour)
        if not any(x0 - 1 < left and y0 - 1 < top and right < x1 + 1 and bottom < y1 + 1 for x0, y0, x1, y1 in earlier):
            across += Rule(top, left, right), Rule(bottom, left, right)
            down += Rule(left, top, bottom), Rule(right, top, bottom)
    return joined(across, 2), joined(down, 2)


def ruled_tables(pieces: list[Piece], across: list[Rule], down: list[Rule], curves: list[Box]) -> Iterator[Table]:
    if not down or max(len(across), len(down)) > _MOST_RULES:
        return
    for its_across, its_down in _lattices(across, down):
        box = union([(start, at, end, at) for at, start, end in its_across] + [(at, a, at, b) for at, a, b in its_down])
        inside = [piece for piece in pieces if piece.within(box)]
        if len(inside) < 3 or is_chart(box, curves):
            continue
        for bands in _sections(_bands(box, its_across, its_down, inside)):
            if table := _table(bands, box[0], box[2]):
                yield table
                pieces = [
                    piece for piece in pieces if not piece.within((box[0], bands[0].top, box[2], bands[-1].bottom))
                ]


def is_chart(box: Box, curves: list[Box]) -> bool:
    inside = (
        curve for curve in curves if shared_area(curve, box) > 0.8 * area(curve) and area(curve) < 0.9 * area(box)
    )
    return sum(map(area, inside)) > 0.1 * area(box)


def _lattices(across: list[Rule], down: list[Rule]) -> list[tuple[list[Rule], list[Rule]]]:
    """The groups of rules that touch one another, the smallest first, for a page's frame may hold a table."""
    leader = list(range(len(across) + len(down)))

    def group(at: int) -> int:
        while leader[at] != at:
            leader[at] = at = leader[leader[at]]
        return at

    for number, (x, top, bottom) in enumerate(down, len(across)):
        for at in range(bisect.bisect(across, (top - _TOUCH,)), bisect.bisect(across, (bottom + _TOUCH,))):
            if across[at].start - _TOUCH <= x <= across[at].end + _TOUCH:
                leader[group(at)] = group(number)
    groups: dict[int, tuple[list[Rule], list[Rule]]] = defaultdict(lambda: ([], []))
    for at, rule in enumerate([*across, *down]):
        groups[group(at)][at >= len(across)].append(rule)
    return sorted((both for both in groups.values() if all(both)), key=lambda both: both[0][-1].at - both[0][0].at)


def _places(places: list[float]) -> list[float]:
    return [(first + last) / 2 for first, last in covered([(place, place) for place in places], 4.5)]


def _bands(box: Box, across: list[Rule], down: list[Rule], pieces: list[Piece]) -> list[Band]:
    """Those that hold text. An underline that happens to touch a wall parts nothing."""
    left, top, right, bottom = box
    xs = _places([left, right, *(rule.at for rule in down)])
    across = [rule for rule in across if sum(rule.start - 7 < x < rule.end + 7 for x in xs) > 1]
    ys = _places([top, bottom, *(rule.at for rule in across)])
    held: dict[int, list[Piece]] = defaultdict(list)
    for piece in pieces:
        held[bisect.bisect(ys, piece.middle, 1, max(1, len(ys) - 1))].append(piece)
    bands = []
    filled = sorted(held) if len(ys) > 1 else []
    for at, following in zip(filled, [*filled[1:], len(ys)], strict=False):
        middle = (ys[at - 1] + ys[at]) / 2
        drawn = {min(xs, key=lambda x: abs(x - rule.at)) for rule in down if rule.start < middle < rule.end}
        walls = sorted(drawn - {xs[0], xs[-1]})
        floor = [(rule.start, rule.end) for rule in across if ys[at] - 4.5 < rule.at < ys[following - 1] + 4.5]
        lines = into_lines(part for piece in held[at] for part in _cut(piece, walls))
        bands.append(Band(ys[at - 1], ys[at], walls, floor, list(map(with_signs_attached, lines))))
    return bands


def _cut(piece: Piece, walls: list[float]) -> list[Piece]:
    if bisect.bisect(walls, piece.left) == bisect.bisect(walls, piece.right):
        return [piece]
    cells = itertools.groupby(piece.words, lambda word: bisect.bisect(walls, word.centre))
    return [Piece.of(list(words)) for _, words in cells]


def _sections(bands: list[Band]) -> Iterator[list[Band]]:
    """A form draws its addresses, its items and its notes in one frame, each with walls of its own."""
    sections: list[list[Band]] = []
    walls: set[float] = set()
    for band in bands:
        own = set(band.walls)
        is_prose = not own and len(band.lines) > 2
        if (
            not sections
            or is_prose
            or (own - walls and walls - own and 2 * len(own & walls) < min(len(own), len(walls)))
        ):
            sections.append([])
            walls = set()
        sections[-1].append(band)
        walls |= own
    for section in sections:
        walled = [at for at, band in enumerate(section) if band.walls]
        if not walled:
            is_list = len(section) > 3 and all(len(line) == 1 for band in section for line in band.lines)
            yield section if is_list and len(bands) == len(section) else []
            continue
        is_row = [bool(band.walls) or all(len(line) > 1 for line in band.lines) for band in section]
        yield section[is_row.index(True) : len(section) - is_row[::-1].index(True)]


def _table(bands: list[Band], left: float, right: float) -> Table | None:
    if len(bands) < 2:
        return None
    columns = _columns(bands, left, right)
    first_data = next(
        (at for at, band in enumerate(bands) if any(is_amount(p.text) for ln in band.lines for p in ln)), 1
    )
    lines = [
        [_into_cells(line, band, columns, at < min(first_data, 3)) for line in band.lines]
        for at, band in enumerate(bands)
    ]
    headers = min(first_data, 1)
    by_band = [[Row.joining(band)] for band in lines[:headers]] + into_rows(lines[headers:], is_boxed=True)
    _join_downwards(by_band, bands, columns, first_data)
    rows = [row for band in by_band for row in band if row.pieces]
    used = [at for at in range(len(columns)) if any(_is_own(row, at) for row in rows)]
    table = Table([Row([row.cells[at] for at in used]) for row in rows], [columns[at] for at in used])
    return table if _is_plausible(table, bands) else None


def _is_own(row: Row, at: int) -> bool:
    """Whether the cell has text that the one before it has not."""
    return bool(row.cells[at]) and (
        at == 0 or row.cells[at][0] not in row.cells[at - 1] or row.cells[at] != row.cells[at - 1]
    )


def _columns(bands: list[Band], left: float, right: float) -> list[Span]:
    """Between the walls, and parted again where the text between two walls plainly stands in columns."""
    edges = [left, *sorted({wall for band in bands for wall in band.walls}), right]
    lines = [line for band in bands for line in band.lines]
    for start, end in list(itertools.pairwise(edges)):
        held = [part for line in lines if (part := [piece for piece in line if start < piece.centre < end])]
        several = [line for line in held if len(line) > 1 and not ENUMERATOR.fullmatch(line[0].text)]
        if len(several) >= max(3, 0.6 * len(held)):
            edges += [(a[1] + b[0]) / 2 for a, b in itertools.pairwise(find_columns(several, 0))]
    return list(itertools.pairwise(sorted(edges)))


def _into_cells(line: Line, band: Band, columns: list[Span], is_header: bool) -> Row:
    cells: list[Cell] = [[] for _ in columns]
    for between, group in itertools.groupby(line, lambda piece: bisect.bisect(band.walls, piece.centre)):
        open_to = [at for at, span in enumerate(columns) if bisect.bisect(band.walls, sum(span) / 2) == between]
        pieces = list(group)
        for piece in pieces:
            if len(pieces) > 1 or is_amount(piece.text):
                places = [nearest(piece.centre if is_figure(piece.text) else piece.left + 1, columns)]
            elif is_header and len(open_to) < len(columns):
                places = open_to
            else:
                places = [nearest(piece.left + 1, columns)] if not band.walls and len(band.lines) > 1 else open_to[:1]
            for at in places:
                cells[at].append(piece)
    return Row(cells)


def _join_downwards(by_band: list[list[Row]], bands: list[Band], columns: list[Span], first_data: int) -> None:
    """A cell that spans rows. Its label is repeated in each, but never an amount, which would then count twice."""
    for at, (left, right) in enumerate(columns):
        runs: list[list[int]] = [[0]]
        for number, band in enumerate(bands[:-1], 1):
            is_closed = any(start < (left + right) / 2 < end for start, end in band.floor)
            if is_closed or len(by_band[number - 1]) > 1 or len(by_band[number]) > 1:
                runs.append([])
            runs[-1].append(number)
        for run in (run for run in runs if len(run) > 1):
            filled = [by_band[number][0] for number in run if by_band[number][0].cells[at]]
            is_header = run[-1] < min(first_data, 3) and all(row.cells.count(row.cells[at]) == 1 for row in filled)
            if not (is_header or all(_is_wrapped(a.cells[at], b.cells[at], b) for a, b in itertools.pairwise(filled))):
                continue
            whole = [piece for row in filled for piece in row.cells[at]]
            repeats = run[0] >= first_data and not any(is_figure(piece.text) for piece in whole)
            for number in run:
                cells = by_band[number][0].cells
                by_band[number] = [Row([*cells[:at], whole if repeats or number == run[0] else [], *cells[at + 1 :]])]


def _is_wrapped(above: Cell, below: Cell, row: Row) -> bool:
    """Whether the lower text goes on from the upper, and is not simply its own row's."""
    first = below[0]
    is_in_line = any(abs(piece.middle - first.middle) < 0.1 * first.size for piece in row.pieces if piece not in below)
    is_close = first.top - above[-1].bottom < 0.5 * first.size
    return not is_amount(first.text) and (first.text[0].islower() or (is_close and not is_in_line))


def _is_plausible(table: Table, bands: list[Band]) -> bool:
    """A bar chart has rules and boxes too, but its words are few and fall across them."""
    if len(table.rows) < 2 or (CAPTION.match(table.rows[0].texts[0]) and not table.figure_columns):
        return False
    words = [(word, band.walls) for band in bands for line in band.lines for piece in line for word in piece.words]
    crossing = sum(bisect.bisect(walls, word.left + 2) < bisect.bisect(walls, word.right - 2) for word, walls in words)
    if crossing > 0.1 * len(words):
        return False
    if len(table.columns) == 1:
        is_prose = any(row.texts[0][0].islower() for row in table.rows) or len(table.rows) > len(bands)
        return len(table.rows) > 3 and not (is_prose or table.figure_columns or any(band.walls for band in bands))
    filled = [row.filled for row in table.rows]
    is_blank_form = filled[0] == len(table.columns) and not table.rows[0].holds_data and len(filled) > 2
    is_dense = sum(filled) > 0.4 * len(filled) * len(table.columns) and sum(count > 1 for count in filled) > 1
    return is_blank_form or (is_dense and max(filled) > 0.6 * len(table.columns))
