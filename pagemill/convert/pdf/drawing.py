"""What a PDF page draws beside its text: rules, shaded boxes, pictures and curves."""

import ctypes
import itertools
from collections.abc import Iterable, Iterator
from ctypes import byref
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from pagemill.convert.page_text import Box
from pagemill.convert.pdf import calls
from pagemill.convert.pdf.geometry import Matrix, chained, covered, moved, upright_matrix

Colour = tuple[int, int, int]
Point = tuple[float, float]
_THIN = 3.2  # points: a filled box no thicker than this is a rule
_MOST_BENDS = 16  # A box with round corners has twelve.
_MOST_SHAPES = 20_000  # Only a map or a plot has more, and the rest of it is not read.
_MAX_DEPTH = 15


class Rule(NamedTuple):
    at: float
    start: float
    end: float


class Paint(NamedTuple):
    box: Box
    order: int  # What has a higher one is drawn over it.
    colour: Colour | None = None  # None for a picture or a gradient
    is_box: bool = False


@dataclass(slots=True)
class Drawing:
    across: list[Rule] = field(default_factory=list)
    down: list[Rule] = field(default_factory=list)
    paints: list[Paint] = field(default_factory=list)
    curves: list[Box] = field(default_factory=list)
    dots: list[Box] = field(default_factory=list)  # A browser draws its bullets so.
    text_order: dict[int, int] = field(default_factory=dict)  # by the address of the text object
    pictured: float = 0  # square points under pictures
    segments: int = 0


def is_white(colour: Colour | None) -> bool:
    return colour is not None and min(colour) >= 250


def address(handle: Any) -> int:
    return ctypes.addressof(handle.contents) if handle else 0


def fill_colour(handle: Any) -> Colour:
    red, green, blue, alpha = ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint(), ctypes.c_uint()
    known = calls.fill_colour(handle, byref(red), byref(green), byref(blue), byref(alpha))
    return (255, 255, 255) if known and not alpha.value else (red.value, green.value, blue.value)


def read_drawing(page: pdfium.PdfPage) -> Drawing:
    drawing, upright, raw = Drawing(), upright_matrix(page), page.raw
    top_level = (calls.page_object(raw, at) for at in range(pdfium_c.FPDFPage_CountObjects(raw)))
    for order, (handle, kind, matrix) in enumerate(_objects(top_level, upright, 0)):
        if kind == pdfium_c.FPDF_PAGEOBJ_TEXT:
            drawing.text_order[address(handle)] = order
        elif kind != pdfium_c.FPDF_PAGEOBJ_PATH:
            drawing.paints.append(Paint(_bounds(handle, matrix), order))
            if kind == pdfium_c.FPDF_PAGEOBJ_IMAGE:
                a, b, c, d, _, _ = chained(_matrix(handle), matrix)
                drawing.pictured += abs(a * d - b * c)
        elif order - len(drawing.text_order) < _MOST_SHAPES:
            _add_path(drawing, handle, matrix, order)
    drawing.across, drawing.down = joined(drawing.across), joined(drawing.down)
    drawing.across = sorted([*drawing.across, *_strike_outs(page, upright)])
    return drawing


def joined(rules: Iterable[Rule], apart: float = 1.0) -> list[Rule]:
    """In order, with dashes and the borders of neighbouring cells made one rule."""
    tracks: list[list[Rule]] = []
    for rule in sorted(rules):
        if not tracks or rule.at - tracks[-1][0].at > apart:
            tracks.append([])
        tracks[-1].append(rule)
    return [
        Rule(track[len(track) // 2].at, start, end)
        for track in tracks
        for start, end in covered([rule[1:] for rule in track], 3.1)
        if end - start > 3
    ]


def _objects(handles: Iterable[Any], matrix: Matrix, depth: int) -> Iterator[tuple[Any, int, Matrix]]:
    for handle in handles:
        kind = calls.object_type(handle)
        if kind != pdfium_c.FPDF_PAGEOBJ_FORM:
            yield handle, kind, matrix
        elif depth < _MAX_DEPTH:
            inner = [
                pdfium_c.FPDFFormObj_GetObject(handle, at) for at in range(pdfium_c.FPDFFormObj_CountObjects(handle))
            ]
            yield from _objects(inner, chained(_matrix(handle), matrix), depth + 1)


def _matrix(handle: Any) -> Matrix:
    found = pdfium_c.FS_MATRIX()
    pdfium_c.FPDFPageObj_GetMatrix(handle, found)
    return found.a, found.b, found.c, found.d, found.e, found.f


def _bounds(handle: Any, matrix: Matrix) -> Box:
    left, bottom, right, top = ctypes.c_float(), ctypes.c_float(), ctypes.c_float(), ctypes.c_float()
    calls.object_bounds(handle, byref(left), byref(bottom), byref(right), byref(top))
    return moved(left.value, bottom.value, right.value, top.value, matrix)


def _add_path(drawing: Drawing, handle: Any, matrix: Matrix, order: int) -> None:
    count, box = pdfium_c.FPDFPath_CountSegments(handle), _bounds(handle, matrix)
    drawing.segments += count
    if count > 8 and 1.5 < box[2] - box[0] < 7 and abs(box[2] - box[0] - box[3] + box[1]) < 0.5:
        drawing.dots.append(box)
        return
    if _add_if_thin(drawing, box):
        return
    filled, stroked = ctypes.c_int(), ctypes.c_int()
    pdfium_c.FPDFPath_GetDrawMode(handle, filled, stroked)
    outlines = _outlines(handle, count, chained(_matrix(handle), matrix))
    if outlines is None:
        drawing.curves.append(box)
        drawing.paints += [Paint(box, order, fill_colour(handle))] if filled.value else []
        return
    for points in outlines:
        xs, ys = zip(*points, strict=True)
        box = min(xs), min(ys), max(xs), max(ys)
        if _add_if_thin(drawing, box):
            continue
        sides = [(min(a, c), min(b, d), max(a, c), max(b, d)) for (a, b), (c, d) in itertools.pairwise(points)]
        straight = [side for side in sides if min(side[2] - side[0], side[3] - side[1]) < 1]
        is_box = sum(map(_length, straight)) > 0.8 * sum(map(_length, sides))
        if not is_box:
            drawing.curves.append(box)
        elif stroked.value:
            for side in straight:
                _add_if_thin(drawing, side)
        if filled.value:
            drawing.paints.append(Paint(box, order, fill_colour(handle), is_box))


def _length(side: Box) -> float:
    return side[2] - side[0] + side[3] - side[1]


def _add_if_thin(drawing: Drawing, box: Box) -> bool:
    left, top, right, bottom = box
    if min(right - left, bottom - top) > _THIN:
        return False
    if right - left >= bottom - top:
        drawing.across.append(Rule((top + bottom) / 2, left, right))
    if right - left <= bottom - top:
        drawing.down.append(Rule((left + right) / 2, top, bottom))
    return True


def _outlines(handle: Any, count: int, matrix: Matrix) -> list[list[Point]] | None:
    """The points of each of a path's parts. None if it is too curved or crooked to be a table's."""
    a, b, c, d, e, f = matrix
    x, y = ctypes.c_float(), ctypes.c_float()
    outlines: list[list[Point]] = []
    bends = 0
    for at in range(count):
        segment = calls.segment(handle, at)
        calls.segment_point(segment, byref(x), byref(y))
        point = a * x.value + c * y.value + e, b * x.value + d * y.value + f
        if not outlines or calls.segment_type(segment) == pdfium_c.FPDF_SEGMENT_MOVETO:
            outlines.append([point])
            continue
        last = outlines[-1][-1]
        bends += abs(point[0] - last[0]) > 0.05 and abs(point[1] - last[1]) > 0.05
        if bends > _MOST_BENDS:
            return None
        outlines[-1].append(point)
    return outlines


def _strike_outs(page: pdfium.PdfPage, matrix: Matrix) -> Iterator[Rule]:
    """Those that a reviewer made, which are annotations and no part of the page's own drawing."""
    quad = pdfium_c.FS_QUADPOINTSF()
    for at in range(pdfium_c.FPDFPage_GetAnnotCount(page)):
        note = pdfium_c.FPDFPage_GetAnnot(page, at)
        if pdfium_c.FPDFAnnot_GetSubtype(note) == pdfium_c.FPDF_ANNOT_STRIKEOUT:
            for part in range(pdfium_c.FPDFAnnot_CountAttachmentPoints(note)):
                pdfium_c.FPDFAnnot_GetAttachmentPoints(note, part, quad)
                xs, ys = (quad.x1, quad.x2, quad.x3, quad.x4), (quad.y1, quad.y2, quad.y3, quad.y4)
                left, top, right, bottom = moved(min(xs), min(ys), max(xs), max(ys), matrix)
                yield Rule((top + bottom) / 2, left, right)
        pdfium_c.FPDFPage_CloseAnnot(note)
