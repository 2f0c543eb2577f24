"""Whether a page's own text can be trusted, and whether it is all that the page says."""

import math
import re
import unicodedata
from collections import Counter

import pypdfium2 as pdfium
from PIL import ImageDraw

from pagemill.convert.images.ink import find_ink
from pagemill.convert.images.raster import POINTS_PER_INCH, Resolution, render
from pagemill.convert.pdf.drawing import Drawing
from pagemill.convert.pdf.geometry import area
from pagemill.convert.pdf.pieces import Piece

_LATIN_WORD = re.compile(r"[A-Za-z]{4,}")
_UNWORDLIKE = re.compile(r"^[^aeiouy]+$|[^aeiouy]{6}|q[^u]")
_MOJIBAKE = re.compile("[ÃÂÐÑ][\u0080-\u00bf]|â€")
_FEW_CHARACTERS = 200
_GLANCE = Resolution(1_500_000, 125)


def is_junk(text: str, unmapped: int) -> bool:
    """Fonts with no character map, or a wrong one, give control codes, symbols or scrambled letters."""
    marks = re.sub(r"[\s._·…=*-]", "", text)  # Leaders and rules say nothing either way.
    counts = [(mark, unicodedata.category(mark), count) for mark, count in Counter(marks).items()]
    broken = sum(count for mark, kind, count in counts if mark == "\ufffd" or kind in ("Cc", "Co", "Cn"))
    if broken + 2 * len(_MOJIBAKE.findall(text)) > 0.2 * len(marks):
        return True
    if len(marks) >= 20 and sum(count for _, kind, count in counts if kind[0] in "LMN") < 0.4 * len(marks):
        return True
    words = [word.lower() for word in _LATIN_WORD.findall(text)]
    odd = sum(bool(_UNWORDLIKE.search(word)) for word in words) / max(1, len(words))
    if 2 * unmapped > len(marks):  # PDFium then guesses, and is right for many old fonts.
        return odd > 0.15 or 4 * sum(map(len, words)) < len(marks)
    return len(set(words)) >= 10 and odd > 0.35 and 2 * sum(map(len, words)) > len(marks)


def is_scan(page: pdfium.PdfPage, pieces: list[Piece], drawing: Drawing) -> bool:
    """Whether an earlier OCR made the text. It is then invisible, or lies under the picture of the page."""
    if not drawing.paints or drawing.pictured < 0.9 * math.prod(page.get_size()):
        return False
    picture = max(drawing.paints, key=lambda paint: (paint.colour is None, area(paint.box)))
    strokes = [word.stroke for piece in pieces for word in piece.words[:1] if word.stroke]
    return 2 * sum(stroke.is_invisible or stroke.order < picture.order for stroke in strokes) > len(strokes)


def is_complete(page: pdfium.PdfPage, pieces: list[Piece], drawing: Drawing) -> bool:
    return not (_may_hide_text(page, pieces, drawing) and _has_other_ink(page, pieces))


def _may_hide_text(page: pdfium.PdfPage, pieces: list[Piece], drawing: Drawing) -> bool:
    """Large pictures with little text over them, or many shapes, which may be letters drawn as outlines."""
    paper = math.prod(page.get_size())
    written, pictured = sum(area(piece.box) for piece in pieces) / paper, min(1, drawing.pictured / paper)
    if sum(len(piece.text) for piece in pieces) >= _FEW_CHARACTERS:
        return pictured > 0.5 and written < 0.06 * pictured
    return pictured > 0.08 or drawing.segments > 1000


def _has_other_ink(page: pdfium.PdfPage, pieces: list[Piece]) -> bool:
    raster = render(page, _GLANCE)
    image, scale = raster.image.convert("L"), (raster.dpi or _GLANCE.dpi) / POINTS_PER_INCH
    paper = max(range(256), key=image.histogram().__getitem__)
    draw = ImageDraw.Draw(image)
    for piece in pieces:
        pad = 0.4 * piece.size
        corners = (piece.left - pad, piece.top - pad, piece.right + pad, piece.bottom + pad)
        draw.rectangle([at * scale for at in corners], paper)
    return (ink := find_ink(image)) is not None and not ink.few_marks and ink.likely_print
