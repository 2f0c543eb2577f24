"""From a page's pixels to its text with RapidOCR, which finds lines and leaves their order to us."""

import math
from collections.abc import Iterator

import numpy as np

from pagemill.convert.images.ink import Ink, strengthened
from pagemill.convert.images.raster import Raster
from pagemill.convert.lines import unbroken
from pagemill.convert.ocr.rapid import Line, extent, find_lines, rapidocr_version, read_lines, turn_needed
from pagemill.convert.ocr.reading import Reading, Word
from pagemill.convert.page_text import Flag, PageText
from pagemill.convert.pdf.order import regions
from pagemill.convert.pdf.pieces import Piece

_Rows = list[list[Piece]]
# Scores of lines. Print in a script that it knows has 0.95 and more.
_LEGIBLE, _SURE = 0.5, 0.85
_MARGIN = 0.15  # of a line's height, that the detector leaves round it


def read_scan(page: int, raster: Raster, ink: Ink) -> PageText:
    if ink.faint and not ink.light_on_dark:
        raster = Raster(strengthened(raster.image, ink), raster.dpi)
    image, quads = raster.image, find_lines(raster.image)
    if rotation := turn_needed(image, quads):
        image = raster.turned(rotation).image
        quads = find_lines(image)
    lines = [line for line in read_lines(image, quads) if line.score >= _LEGIBLE]
    read_well = sum(extent(line.quad)[0] for line in lines if line.score >= _SURE)
    is_sure = bool(lines) and read_well >= 0.7 * sum(extent(quad)[0] for quad in quads)
    if ink.doubtful and not is_sure and (ink.few_marks or not ink.likely_print):  # dirt, or show-through
        return PageText.blank(page, raster.image.size)
    flags = [Flag.FAINT] * ink.faint + [Flag.LOW_CONFIDENCE] * bool(lines and not is_sure)
    blocks = unbroken(Reading(list(_in_order(lines))).blocks())
    return PageText.of(page, f"rapidocr {rapidocr_version()}", image.size, blocks, flags, rotation)


def _in_order(lines: list[Line]) -> Iterator[Word]:
    """Columns of prose one after the other, and all else row by row, which keeps a price with its item."""
    by_piece = dict(zip(_levelled(lines), lines, strict=True))
    found = regions([piece for row in _rows([*by_piece]) for piece in row], ())
    for number, column in enumerate(_whole_columns([_rows(region) for region in found if region])):
        for place, row in enumerate(column):
            for line in (by_piece[piece] for piece in row):
                for word, spaced in line.words:
                    yield Word((str(number), ""), str(place), word.box, 100 * line.score, word.text, spaced)


def _whole_columns(parts: list[_Rows]) -> list[_Rows]:
    """A picture or caption that juts into columns cuts them up. A part goes on with the one right above it."""
    columns: list[_Rows] = []
    for rows in parts:
        over = next((column for column in reversed(columns) if _spaces(column[-1], rows[0])), None)
        if over and min(_spaces(over[-1], rows[0])) < 0.8 and _width(rows) < 1.8 * _width(over):
            over += rows
        else:
            columns.append(rows)
    return columns


def _spaces(upper: list[Piece], lower: list[Piece]) -> list[float]:
    """Between the pieces that stand over one another, in heights of a line."""
    return [abs(b.top - a.bottom) / a.size for a in upper for b in lower if a.gap_to(b) < 0]


def _width(rows: _Rows) -> float:
    return max(row[-1].right for row in rows) - min(row[0].left for row in rows)


def _levelled(lines: list[Line]) -> Iterator[Piece]:
    """Where each would stand if the page had been scanned straight."""
    long = [line.quad[1] - line.quad[0] for line in lines if extent(line.quad)[0] > 5 * extent(line.quad)[1]]
    skew = math.atan2(*np.sum(long, axis=0)[::-1]) if long else 0
    level = np.array([[math.cos(skew), -math.sin(skew)], [math.sin(skew), math.cos(skew)]])
    for line in lines:
        (x, y), (across, down) = (line.quad.mean(axis=0) @ level).tolist(), extent(line.quad)
        margin = _MARGIN * min(across, down)
        wide, high = across / 2 - margin, down / 2 - margin
        yield Piece(line.text, x - wide, y - high, x + wide, y + high, 2 * min(high, 3 * wide))


def _rows(pieces: list[Piece]) -> _Rows:
    rows: _Rows = []
    for piece in sorted(pieces, key=lambda piece: piece.middle):
        if not (rows and _joins(piece, rows[-1])):
            rows.append([])
        rows[-1].append(piece)
    return [sorted(row, key=lambda piece: piece.left) for row in rows]


def _joins(piece: Piece, row: list[Piece]) -> bool:
    nearest = min(row, key=piece.gap_to)
    is_level = abs(piece.middle - nearest.middle) < 0.7 * min(piece.size, nearest.size)
    return is_level and piece.gap_to(nearest) > -2 * piece.size
