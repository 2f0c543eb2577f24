"""PDFium's characters, with their places on the upright page and their fonts."""

import ctypes
import itertools
import math
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from pagemill.convert.page_text import Box
from pagemill.convert.pdf import calls
from pagemill.convert.pdf.drawing import Drawing, address, fill_colour, is_white
from pagemill.convert.pdf.geometry import ASLANT, moved, upright_matrix

_BOLD = re.compile(r"bold|black|heavy|demi|-medi(?!um)|cmbx|sfbx|cmb10|[-.,](bd|b|sb)(cn|it|i)?$", re.IGNORECASE)


@dataclass(slots=True, eq=False)
class Stroke:
    """One of the page's commands to draw text."""

    handle: Any
    order: int
    turn: int
    size: float
    bold: bool
    font: int  # its address

    @property
    def is_white(self) -> bool:
        return is_white(fill_colour(self.handle))

    @property
    def is_invisible(self) -> bool:
        """As the text is that an earlier OCR laid on a scan."""
        return pdfium_c.FPDFTextObj_GetTextRenderMode(self.handle) == pdfium_c.FPDF_TEXTRENDERMODE_INVISIBLE


def _direction_and_size(text: Any, index: int) -> tuple[float, float]:
    """In quarter turns anticlockwise, and in points on the page."""
    matrix = pdfium_c.FS_MATRIX()
    calls.character_matrix(text, index, ctypes.byref(matrix))
    size = calls.character_size(text, index)
    return math.atan2(matrix.b, matrix.a) / (math.pi / 2) + 2 * (size < 0), abs(size) * math.hypot(matrix.c, matrix.d)


def main_rotation(text: pdfium.PdfTextPage) -> int | None:
    """The /Rotate at which most of the text is upright."""
    count = text.count_chars()
    sample = (at for at in range(0, count, count // 40 + 1) if not pdfium_c.FPDFText_IsGenerated(text.raw, at))
    directions = Counter(round(_direction_and_size(text.raw, index)[0]) % 4 for index in sample)
    return 90 * directions.most_common(1)[0][0] if directions else None


class Glyphs:
    """Each question is a call into PDFium, which is most of a page's cost: ask of a word's ends where that will do."""

    def __init__(self, page: pdfium.PdfPage, text: pdfium.PdfTextPage, drawing: Drawing) -> None:
        self._text, self._order = text.raw, drawing.text_order
        self._matrix, self._quarter = upright_matrix(page), page.get_rotation() // 90
        self._strokes: dict[int, Stroke] = {}
        self._bold_fonts: dict[int, bool] = {}
        self._rect, self._x, self._y = pdfium_c.FS_RECTF(), ctypes.c_double(), ctypes.c_double()
        self._to_rect, self._to_x, self._to_y = map(ctypes.byref, (self._rect, self._x, self._y))
        codes = map(calls.character_code, itertools.repeat(self._text), range(text.count_chars()))
        self.characters = "".join([chr(code) if code <= 0x10FFFF else "\ufffd" for code in codes])

    def box(self, index: int) -> Box:
        rect = self._rect
        calls.character_box(self._text, index, self._to_rect)
        return moved(rect.left, rect.bottom, rect.right, rect.top, self._matrix)

    def baseline(self, index: int) -> float:
        calls.character_origin(self._text, index, self._to_x, self._to_y)
        return self._matrix[1] * self._x.value + self._matrix[3] * self._y.value + self._matrix[5]

    def stroke(self, index: int) -> Stroke:
        key = calls.text_object_address(self._text, index)
        if key not in self._strokes:
            handle = pdfium_c.FPDFText_GetTextObject(self._text, index)
            direction, size = _direction_and_size(self._text, index)
            font = pdfium_c.FPDFTextObj_GetFont(handle)
            thickened = pdfium_c.FPDFTextObj_GetTextRenderMode(handle) == pdfium_c.FPDF_TEXTRENDERMODE_FILL_STROKE
            turn = ASLANT if abs(direction - round(direction)) > 0.12 else (round(direction) - self._quarter) % 4
            bold = thickened or self._is_bold(font)
            self._strokes[key] = Stroke(handle, self._order.get(key, 0), turn, size, bold, address(font))
        return self._strokes[key]

    def unmapped(self) -> int:
        """About how many glyphs have a font that does not say what character they are."""
        step = len(self.characters) // 100 + 1
        sample = range(0, len(self.characters), step)
        return step * sum(pdfium_c.FPDFText_HasUnicodeMapError(self._text, at) == 1 for at in sample)

    def _is_bold(self, font: Any) -> bool:
        """By its name, for the weight that PDFium gives is a guess from a field that many writers fill at random."""
        key = address(font)
        if key not in self._bold_fonts:
            name = ctypes.create_string_buffer(256)
            pdfium_c.FPDFFont_GetBaseFontName(font, name, len(name))
            self._bold_fonts[key] = bool(_BOLD.search(name.value.decode("latin-1")))
        return self._bold_fonts[key]
