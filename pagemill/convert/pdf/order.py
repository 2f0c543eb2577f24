"""Putting a text layer's pieces in reading order.

Columns of prose are found by their gutters, and read one after the other. Elsewhere the order of drawing is kept,
which holds a wrapped table cell together, unless it runs back over itself; then the area is read row by row.
"""

import itertools
import statistics
from collections.abc import Iterator, Sequence

from pagemill.convert.pdf.bidi import is_right_to_left
from pagemill.convert.pdf.drawing import Rule
from pagemill.convert.pdf.geometry import Span, covered
from pagemill.convert.pdf.panels import parted_into_panels
from pagemill.convert.pdf.pieces import Piece, into_bands

_GUTTER = 0.6  # in font sizes
_PROSE_LINES = 3
_PROSE_CHARACTERS = 18
_CAPTION_LINES = 8
_MAX_DEPTH = 8


def reading_order(pieces: list[Piece], rules: Sequence[Rule] = ()) -> list[Piece]:
    level = [piece for piece in pieces if not piece.turn]
    areas = (region for part in parted_into_panels(level) for region in regions(part, rules))
    ordered = itertools.chain.from_iterable(map(_as_drawn, areas))
    place = {id(piece): at for at, piece in enumerate(ordered)}
    passages: list[list[Piece]] = []
    for piece in level:
        if not passages or not _flows_on(passages[-1][-1], piece):
            passages.append([])
        passages[-1].append(piece)
    passages.sort(key=lambda passage: place[id(passage[0])])
    return [*itertools.chain.from_iterable(passages), *(piece for piece in pieces if piece.turn)]


def _flows_on(last: Piece, piece: Piece) -> bool:
    """Whether the next piece drawn is plainly the next line of the same text. No layout parts the two."""
    if len(last.text) < 30 or not piece.text or abs(last.size - piece.size) > 0.5:
        return False
    mid_sentence = (last.text[-1].islower() or last.text[-1] in ",-") and piece.text[0].islower()
    if mid_sentence and abs(last.left - piece.left) < 1:
        return 0.6 * last.size < piece.middle - last.middle < 2 * last.size
    if last.width < 0.9 * piece.width - last.size:
        return False
    if last.gap_to(piece) < 0:
        return 0.6 * last.size < piece.middle - last.middle < 1.6 * last.size
    return mid_sentence and piece.left > last.right and piece.middle < last.middle - 4 * last.size


def regions(pieces: list[Piece], rules: Sequence[Rule], depth: int = 0) -> list[list[Piece]]:
    """Each column of prose and each stretch between, in reading order, with its pieces as they were drawn."""
    if depth == _MAX_DEPTH or sum(len(piece.text) >= _PROSE_CHARACTERS for piece in pieces) < 2 * _PROSE_LINES:
        return [pieces]
    drawn = {id(piece): at for at, piece in enumerate(pieces)}
    gutter = _GUTTER * statistics.median(piece.size for piece in pieces)
    bands = into_bands(pieces)

    def between(start: int, end: int) -> list[Piece]:
        return sorted((piece for band in bands[start:end] for piece in band), key=lambda piece: drawn[id(piece)])

    found: list[list[Piece]] = []
    done = at = 0
    width = max(piece.right for piece in pieces) - min(piece.left for piece in pieces)
    while at < len(bands):
        if bands[at][0].width > 0.8 * width:
            at += 1
            continue
        end = _end_of_columns(bands, at, gutter)
        if (edge := _gutter_in_prose(between(at, end), gutter, rules)) is None:
            # A false start may hide columns that begin a little lower. Long tables are passed in strides.
            at += 1 + (end - at) // 16
            continue
        for _ in range(2):
            at -= at > done and _heads_columns(bands[at - 1], bands[at], edge)
        at += _caption_above(bands[at:end], edge)
        section = between(at, end)
        sides = [[piece for piece in section if (piece.left > edge) == is_right] for is_right in (False, True)]
        found.append(between(done, at))
        for side in sides[::-1] if _right_to_left(section) else sides:
            found += regions(side, rules, depth + 1)
        done = at = end
    return [region for region in [*found, between(done, len(bands))] if region]


def _heads_columns(band: list[Piece], below: list[Piece], edge: float) -> bool:
    """Short lines close above the columns, one on each side of the gutter."""
    left, right = [piece for piece in band if piece.right < edge], [piece for piece in band if piece.left > edge]
    is_close = below[0].top - max(piece.bottom for piece in band) < 1.2 * band[0].size
    return is_close and bool(left and right) and len(left) + len(right) == len(band)


def _caption_above(bands: list[list[Piece]], edge: float) -> int:
    """How many bands hold small print that stands beside its picture, above both columns and not in the second."""
    above = list(itertools.takewhile(lambda band: all(piece.left > edge for piece in band), bands))
    size = min(piece.size for piece in bands[len(above)])
    return len(above) if len(above) <= _CAPTION_LINES and all(band[0].size < 0.93 * size for band in above) else 0


def _end_of_columns(bands: list[list[Piece]], start: int, gutter: float) -> int:
    """The first band below `start` that closes every gutter, or that stands apart."""
    spans: list[Span] = []
    for at in range(start, len(bands)):
        before, spans = spans, covered([*spans, *((piece.left, piece.right) for piece in bands[at])], gutter)
        if at == start:
            continue
        if _stands_apart(bands, start, at) or (len(spans) == 1 and (len(before) > 1 or _widens(before[0], spans[0]))):
            return at
    return len(bands)


def _stands_apart(bands: list[list[Piece]], start: int, at: int) -> bool:
    """Whether a wide space lies above this band that sets off a running head, a footer or a new title."""
    size = max(piece.size for piece in bands[at - 1])
    if bands[at][0].top - max(piece.bottom for piece in bands[at - 1]) < 1.6 * size:
        return False
    is_title = len(bands[at]) == 1 and bands[at][0].size > 1.2 * size
    return is_title or (at == len(bands) - 1 and len(bands[at]) < 4) or (at == start + 1 and len(bands[start]) < 4)


def _widens(before: Span, after: Span) -> bool:
    return after[1] - after[0] > 1.3 * (before[1] - before[0])


def _gutter_in_prose(pieces: list[Piece], gutter: float, rules: Sequence[Rule]) -> float | None:
    """The middle of the first gutter that has prose on each side."""
    spans = covered([(piece.left, piece.right) for piece in pieces], gutter)
    for (_, end), (start, _) in itertools.pairwise(spans[:13]):
        edge = (end + start) / 2
        left, right = [piece for piece in pieces if piece.left < edge], [piece for piece in pieces if piece.left > edge]
        if _is_prose(left) and _is_prose(right) and not _drawn_by_cells(pieces, edge):
            top, bottom = min(piece.middle for piece in pieces), max(piece.middle for piece in pieces)
            if sum(top < at < bottom and first < end and last > start for at, first, last in rules) < 2:
                return edge
    return None


def _is_prose(pieces: list[Piece]) -> bool:
    """Most of its text is in lines of several words that fill one common width."""
    long = [piece for piece in pieces if len(piece.text) >= _PROSE_CHARACTERS]
    if len(long) < _PROSE_LINES:
        return False
    measure = sorted(piece.width for piece in long)[len(long) * 3 // 4]
    full = [piece for piece in long if piece.width > 0.75 * measure]
    has_short_cells = 2 * len(_rows(pieces)) <= len(pieces) and 2 * len(long) <= len(pieces)
    return len(full) >= _PROSE_LINES and 2 * _length(full) > _length(pieces) and not has_short_cells


def _length(pieces: list[Piece]) -> int:
    return sum(len(piece.text) for piece in pieces)


def _drawn_by_cells(pieces: list[Piece], edge: float) -> bool:
    """A table of wrapped cells goes from side to side several times, but not on every line."""
    cells = [list(cell) for _, cell in itertools.groupby(pieces, lambda piece: piece.right > edge)]
    starts = [cell[0] for cell in cells]
    level = sum(first.on_line_with(second) for first, second in itertools.pairwise(starts))
    return len(cells) >= 4 and 2 * level >= len(cells) - 1 and len(pieces) > 1.6 * len(cells) and level > 1


def _as_drawn(pieces: list[Piece]) -> list[Piece]:
    runs: list[list[Piece]] = []
    backwards = _right_to_left(pieces)
    for piece in pieces:
        if not runs or not _follows(runs[-1][-1], piece, backwards):
            runs.append([])
        runs[-1].append(piece)
    groups: list[list[list[Piece]]] = []
    floor = float("-inf")
    parts = [part for run in runs for part in _parts(run)]
    for run in sorted(parts, key=lambda run: min(piece.middle for piece in run)):
        if min(piece.middle for piece in run) > floor:
            groups.append([])
        groups[-1].append(run)
        floor = max(floor, *(piece.middle + 0.5 * piece.size for piece in run))
    return [piece for group in groups for piece in (group[0] if len(group) == 1 else _by_rows(group))]


def _parts(run: list[Piece]) -> Iterator[list[Piece]]:
    """Cut wherever all the rest lies lower, so that a clash with another run disturbs only the lines around it."""
    highest_left = list(itertools.accumulate((piece.middle for piece in reversed(run)), min))[::-1]
    start, floor = 0, float("-inf")
    for at, piece in enumerate(run):
        if at and highest_left[at] > floor:
            yield run[start:at]
            start = at
        floor = max(floor, piece.bottom)
    yield run[start:]


def _follows(last: Piece, piece: Piece, backwards: bool) -> bool:
    """Whether a reader could go from one to the other: on along the line, down, or up to the next cell."""
    onwards = piece.left < last.left if backwards else piece.left > last.left
    if last.on_line_with(piece):
        return onwards
    if piece.middle > last.middle:
        return True
    is_column_of_figures = last.middle - piece.middle > 4 * last.size and not any(map(str.isalpha, piece.text))
    return onwards and not is_column_of_figures and last.gap_to(piece) > -last.size


def _rows(pieces: list[Piece]) -> list[list[Piece]]:
    rows: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: piece.middle):
        if not rows or not rows[-1][0].on_line_with(piece):
            rows.append([])
        rows[-1].append(piece)
    return rows


def _by_rows(runs: list[list[Piece]]) -> list[Piece]:
    return [
        piece
        for row in _rows([piece for run in runs for piece in run])
        for piece in sorted(row, key=lambda piece: piece.left, reverse=_right_to_left(row))
    ]


def _right_to_left(pieces: list[Piece]) -> bool:
    return is_right_to_left("".join(piece.text for piece in pieces))
