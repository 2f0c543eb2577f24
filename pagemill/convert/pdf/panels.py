"""Panels side by side, as on a slide or a leaflet. Their text is too sparse to be found as columns of prose."""

import bisect
import itertools
import statistics

from pagemill.convert.pdf.bidi import is_right_to_left
from pagemill.convert.pdf.geometry import Span, covered
from pagemill.convert.pdf.patterns import is_figure
from pagemill.convert.pdf.pieces import Piece, into_bands

_GUTTER = 2.5  # in font sizes
_MOST_PANELS = 5
_MOST_BANDS = 60
_PHRASE = 15  # characters


def parted_into_panels(pieces: list[Piece]) -> list[list[Piece]]:
    """Each panel and each stretch between, in reading order, with its pieces as they were drawn. Marks their titles."""
    bands = into_bands(pieces)
    parts: list[list[Piece]] = []
    done = 0
    for at, band in enumerate(bands):
        if at < done or len(band) < 2 or (at and _space_between(bands[at - 1], band) < 1):
            continue
        held, panels = _side_by_side(bands[at : at + _MOST_BANDS])
        if panels and all(map(_is_titled_text, panels)):
            parts += [list(itertools.chain(*bands[done:at])), *panels]
            done = at + held
            for panel in panels:
                _title(panel).heads_panel = True
    if not parts:
        return [pieces]
    parts.append(list(itertools.chain(*bands[done:])))
    drawn = {piece: at for at, piece in enumerate(pieces)}
    return [sorted(part, key=drawn.__getitem__) for part in parts if part]


def _space_between(above: list[Piece], below: list[Piece]) -> float:
    """In font sizes."""
    return (below[0].top - max(piece.bottom for piece in above)) / min(above[0].size, below[0].size)


def _spans(band: list[Piece]) -> list[Span]:
    return [(piece.left, piece.right) for piece in band]


def _side_by_side(bands: list[list[Piece]]) -> tuple[int, list[list[Piece]]]:
    """How many bands keep the gutters of the first open, and what stands between those gutters."""
    gutter = _GUTTER * min(piece.size for piece in bands[0])
    titles = spans = covered(_spans(bands[0]), gutter)
    if not 1 < len(titles) <= _MOST_PANELS or len(bands) < 2 or _space_between(*bands[:2]) > 3:
        return 0, []
    held, starts = 0, []
    for band in bands:
        spans = covered([*spans, *_spans(band)], gutter)
        lefts = [max(left for left, _ in spans if left <= start) for start, _ in titles]
        is_footer = held > 1 and band is bands[-1] and _space_between(bands[held - 1], band) > 2
        if len(set(lefts)) < len(titles) or is_footer:
            break
        held, starts = held + 1, lefts[1:]
    panels: list[list[Piece]] = [[] for _ in titles]
    for piece in itertools.chain(*bands[:held]):
        panels[bisect.bisect(starts, piece.left)].append(piece)
    return held, panels[::-1] if is_right_to_left("".join(piece.text for piece in bands[0])) else panels


def _title(panel: list[Piece]) -> Piece:
    return max((piece for piece in panel if piece.top <= panel[0].bottom), key=lambda piece: piece.size)


def _is_titled_text(panel: list[Piece]) -> bool:
    """The head of a table's column has the size of its cells, and those are figures or single words."""
    title = _title(panel)
    rest = [piece for piece in panel if piece.top > title.middle]
    if not any(len(piece.text) >= _PHRASE for piece in rest) or not any(map(str.isalpha, title.text)):
        return False
    usual = statistics.median(piece.size for piece in rest)
    return abs(title.size - usual) > 0.12 * usual and 2 * sum(is_figure(piece.text) for piece in rest) < len(rest)
