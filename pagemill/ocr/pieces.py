"""The text layer of a PDF page as pieces: runs of words on one line, with their places on the upright page."""

import ctypes
import math
import unicodedata
from collections import Counter
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from pagemill.ocr.types import Box

_LINE_END_HYPHEN = (0x02, 0xFFFE)  # PDFium's marks for one
_WIDE_GAP = 0.85  # in font sizes: wider than a space, narrower than a gutter
_PRESENTATION_FORMS = {
    code: unicodedata.normalize("NFKC", chr(code)) for code in (*range(0xFB00, 0xFDF0), *range(0xFE70, 0xFEFD))
}


@dataclass(slots=True)
class Piece:
    text: str
    left: float
    top: float
    right: float
    bottom: float
    size: float  # of its font
    turn: int = 0  # quarter turns from the page's main direction

    @property
    def box(self) -> Box:
        return self.left, self.top, self.right, self.bottom

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2

    def on_line_with(self, other: "Piece") -> bool:
        return abs(self.middle - other.middle) < 0.55 * max(self.size, other.size)

    def gap_to(self, other: "Piece") -> float:
        """Across the page, on whichever side; negative where they overlap."""
        return max(self.left, other.left) - min(self.right, other.right)


@dataclass(frozen=True, slots=True)
class Layer:
    pieces: list[Piece]  # in the order in which the page draws them
    unmapped: int  # glyphs whose font does not say what character they are


def _font(text: pdfium.PdfTextPage, index: int) -> tuple[int, float]:
    """A character's direction in quarter turns anticlockwise, and its size on the page."""
    matrix = pdfium_c.FS_MATRIX()
    pdfium_c.FPDFText_GetMatrix(text, index, matrix)
    size = pdfium_c.FPDFText_GetFontSize(text, index)
    quarter = round(math.atan2(matrix.b, matrix.a) / (math.pi / 2)) + 2 * (size < 0)
    return quarter % 4, abs(size) * math.hypot(matrix.c, matrix.d)


def main_rotation(page: pdfium.PdfPage) -> int:
    """The /Rotate at which most of the text is upright."""
    with closing(page.get_textpage()) as text:
        count = text.count_chars()
        sample = (at for at in range(0, count, count // 100 + 1) if not pdfium_c.FPDFText_IsGenerated(text, at))
        directions = Counter(_font(text, index)[0] for index in sample)
    return 90 * directions.most_common(1)[0][0] if directions else page.get_rotation()


def read_layer(page: pdfium.PdfPage) -> Layer:
    """Places are in points from the top left of the page as it is now rotated. Text off the page is left out."""
    width, height = page.get_size()
    pieces: list[Piece] = []
    with closing(page.get_textpage()) as text:
        for word in _words(text, page.get_bbox(), page.get_rotation() // 90):
            if word.right < 0 or word.left > width or word.bottom < 0 or word.top > height:
                continue
            if pieces and _continues(pieces[-1], word):
                _extend(pieces[-1], word)
            else:
                pieces.append(word)
        count = text.count_chars()
        step = count // 200 + 1
        unmapped = step * sum(pdfium_c.FPDFText_HasUnicodeMapError(text, at) == 1 for at in range(0, count, step))
    return Layer(pieces, unmapped)


def _continues(piece: Piece, word: Piece) -> bool:
    gap = _WIDE_GAP * max(piece.size, word.size)
    if piece.turn != word.turn:
        return False
    if word.turn % 2:
        return piece.gap_to(word) < 0 and max(piece.top, word.top) - min(piece.bottom, word.bottom) < gap
    return piece.on_line_with(word) and piece.gap_to(word) < gap


def _extend(piece: Piece, word: Piece) -> None:
    if len(word.text) > len(piece.text):
        piece.size = word.size
    piece.text += " " + word.text
    piece.left, piece.right = min(piece.left, word.left), max(piece.right, word.right)
    piece.top, piece.bottom = min(piece.top, word.top), max(piece.bottom, word.bottom)


def _words(text: pdfium.PdfTextPage, frame: Box, quarter: int) -> Iterator[Piece]:
    for first, codes, bounds in _unspaced_runs(text):
        typical = first + len(codes) // 2  # The first may be a drop capital, and the last a footnote's mark.
        direction, size = _font(text, typical)
        left, top, right, bottom = _upright(bounds, frame, quarter)
        turn = (direction - quarter) % 4
        size = size if size > 0.5 else max(1, bottom - top)
        if turn == 0 and bottom - top < 3 * (right - left) + 2 * size:
            # Fonts state their heights unreliably, so a word's is taken from its baseline and size.
            x, y = ctypes.c_double(), ctypes.c_double()
            pdfium_c.FPDFText_GetCharOrigin(text, typical, x, y)
            baseline = _upright((x.value, y.value) * 2, frame, quarter)[1]
            top, bottom = baseline - 0.78 * size, baseline + 0.2 * size
        yield Piece(_decoded(codes), left, top, right, bottom, size, turn)


def _unspaced_runs(text: pdfium.PdfTextPage) -> Iterator[tuple[int, list[int], Box]]:
    """Each word's first index, its characters, and its bounds in the PDF's own space."""
    rect, handle = pdfium_c.FS_RECTF(), text.raw
    first, codes = 0, []
    x0 = y0 = x1 = y1 = 0.0
    for index in range(text.count_chars()):
        code = pdfium_c.FPDFText_GetUnicode(handle, index)
        space = code <= 0x3000 and chr(code).isspace()
        if not space:
            pdfium_c.FPDFText_GetLooseCharBox(handle, index, rect)
        left, bottom, right, top = rect.left, rect.bottom, rect.right, rect.top
        apart = max(left - x1, x0 - right, bottom - y1, y0 - top) > max(right - left, top - bottom, 1)
        if codes and (space or apart or codes[-1] in _LINE_END_HYPHEN):
            yield first, codes, (x0, y0, x1, y1)
            codes = []
        if space:
            continue
        if codes:
            x0, y0, x1, y1 = min(x0, left), min(y0, bottom), max(x1, right), max(y1, top)
        else:
            first, x0, y0, x1, y1 = index, left, bottom, right, top
        codes.append(code)
    if codes:
        yield first, codes, (x0, y0, x1, y1)


def _decoded(codes: list[int]) -> str:
    text = "".join("-" if c in _LINE_END_HYPHEN else chr(c) if 0x20 <= c <= 0x10FFFF else "\ufffd" for c in codes)
    if text.isascii():
        return text
    paired = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", paired.translate(_PRESENTATION_FORMS))


def _upright(bounds: Box, frame: Box, quarter: int) -> Box:
    x0, y0, x1, y1 = bounds
    left, bottom, right, top = frame
    return (
        (x0 - left, top - y1, x1 - left, top - y0),
        (y0 - bottom, x0 - left, y1 - bottom, x1 - left),
        (right - x1, y0 - bottom, right - x0, y1 - bottom),
        (top - y1, right - x1, top - y0, right - x0),
    )[quarter]
