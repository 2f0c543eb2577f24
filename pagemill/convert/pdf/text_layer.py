"""Reading a PDF page from its own text, and judging whether that text can be trusted."""

import itertools
import math
import re
import statistics
import unicodedata
from dataclasses import dataclass

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c
from PIL import ImageDraw

from pagemill.convert.images.ink import find_ink
from pagemill.convert.images.pages import pdf_page
from pagemill.convert.images.raster import POINTS_PER_INCH, Resolution, pictures, render
from pagemill.convert.lines import compounds, join_lines, unbroken
from pagemill.convert.page_text import Block, PageText, union
from pagemill.convert.pdf.order import reading_order
from pagemill.convert.pdf.pieces import Layer, Piece, main_rotation, read_layer

CONVERTER = f"text-layer pypdfium2 {pdfium.PYPDFIUM_INFO}"
_LATIN_WORD = re.compile(r"[A-Za-z]{4,}")
_UNWORDLIKE = re.compile(r"^[^aeiouy]+$|[^aeiouy]{6}|q[^u]")
_MOJIBAKE = re.compile("[ÃÂÐÑ][\u0080-\u00bf]|â€")
_FEW_CHARACTERS = 200
_GLANCE = Resolution(1_500_000, 125)


@dataclass(frozen=True, slots=True)
class LayerText:
    page: PageText
    complete: bool  # False where the page shows much that its text does not cover, like a scan under a stamp


def with_form_values(document: pdfium.PdfDocument, number: int) -> pdfium.PdfPage:
    """The page with what was typed into its form fields made part of its text. The file is not changed."""
    page = pdf_page(document, number)
    if document.formenv and pdfium_c.FPDFPage_Flatten(page, pdfium_c.FLAT_NORMALDISPLAY) == pdfium_c.FLATTEN_SUCCESS:
        page.close()
        return pdf_page(document, number)
    return page


def read_text_layer(page: pdfium.PdfPage, number: int) -> LayerText | None:
    """None where the page has no text of its own, or junk."""
    shown, upright = page.get_rotation(), main_rotation(page)
    page.set_rotation(upright)  # PDFium orders the words of a line as they are shown.
    try:
        layer = read_layer(page)
        if not layer.pieces or _is_junk(layer):
            return None
        pictured = min(1, sum(picture.area for picture in pictures(page)) / math.prod(page.get_size()))
        blocks = _blocks(reading_order(layer.pieces), is_scan=pictured > 0.9)
        text = PageText.of(number, CONVERTER, page.get_size(), blocks, [], (upright - shown) % 360)
        return LayerText(
            text, not (_may_hide_text(page, layer.pieces, pictured) and _has_other_ink(page, layer.pieces))
        )
    finally:
        page.set_rotation(shown)


def _is_junk(layer: Layer) -> bool:
    """Fonts with no character map, or a wrong one, give control codes, symbols or scrambled letters."""
    text = " ".join(piece.text for piece in layer.pieces)
    marks = re.sub(r"[\s._·…=*-]", "", text)  # Leaders and rules say nothing either way.
    broken = sum(mark == "\ufffd" or unicodedata.category(mark) in ("Cc", "Co", "Cn") for mark in marks)
    if broken + 2 * len(_MOJIBAKE.findall(text)) > 0.2 * len(marks):
        return True
    if len(marks) >= 20 and sum(unicodedata.category(mark)[0] in "LMN" for mark in marks) < 0.4 * len(marks):
        return True
    words = [word.lower() for word in _LATIN_WORD.findall(text)]
    odd = sum(bool(_UNWORDLIKE.search(word)) for word in words) / max(1, len(words))
    if 2 * layer.unmapped > len(marks):  # PDFium then guesses, and is right for many old fonts.
        return odd > 0.15 or 4 * sum(map(len, words)) < len(marks)
    return len(set(words)) >= 10 and odd > 0.35 and 2 * sum(map(len, words)) > len(marks)


def _may_hide_text(page: pdfium.PdfPage, pieces: list[Piece], pictured: float) -> bool:
    """Large pictures with little text over them, or many shapes, which may be letters drawn as outlines."""
    written = sum(piece.width * (piece.bottom - piece.top) for piece in pieces) / math.prod(page.get_size())
    if sum(len(piece.text) for piece in pieces) >= _FEW_CHARACTERS:
        return pictured > 0.5 and written < 0.06 * pictured
    outlines = page.get_objects(filter=(pdfium_c.FPDF_PAGEOBJ_PATH,))
    return pictured > 0.08 or sum(map(pdfium_c.FPDFPath_CountSegments, outlines)) > 1000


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


@dataclass(frozen=True, slots=True)
class _Line:
    whole: Piece
    cells: int

    @classmethod
    def of(cls, pieces: list[Piece]) -> "_Line":
        size = max(pieces, key=lambda piece: len(piece.text)).size
        text = " ".join(piece.text for piece in pieces)
        return cls(Piece(text, *union([piece.box for piece in pieces]), size, pieces[0].turn), len(pieces))


def _lines(pieces: list[Piece]) -> list[_Line]:
    lines: list[list[Piece]] = []
    for piece in pieces:
        if not lines or piece.turn or not lines[-1][-1].on_line_with(piece):
            lines.append([])
        lines[-1].append(piece)
    return [_Line.of(line) for line in lines]


def _blocks(pieces: list[Piece], is_scan: bool) -> list[Block]:
    lines = _lines(pieces)
    body_size = _body_size(pieces)
    for line in lines if is_scan else ():
        line.whole.size = body_size  # An earlier OCR's font sizes are noise.
    steps = sorted(b.whole.bottom - a.whole.bottom for a, b in itertools.pairwise(lines) if b.whole.top > a.whole.top)
    leading = min(max(steps[len(steps) // 3] if steps else 0, 1.2 * body_size), 2.4 * body_size) / body_size
    paragraphs: list[list[_Line]] = []
    for line in lines:
        if not paragraphs or not _same_paragraph(paragraphs[-1][-1].whole, line.whole, leading):
            paragraphs.append([])
        paragraphs[-1].append(line)
    known = compounds(line.whole.text for line in lines)
    return unbroken([_block(paragraph, body_size, known) for paragraph in paragraphs])


def _body_size(pieces: list[Piece]) -> float:
    """That of the running text, which may be outweighed by the small print of a table."""
    usual = statistics.median(piece.size for piece in pieces for _ in range(1 + len(piece.text) // 8))
    long_lines = [piece.size for piece in pieces if len(piece.text) >= 60]
    return max(usual, statistics.median(long_lines)) if len(long_lines) >= 3 else usual


def _same_paragraph(above: Piece, below: Piece, leading: float) -> bool:
    if above.text.endswith(("-", "\u00ad")) and below.text[0].islower():
        return True  # A word goes on, even into the next column.
    step, size = below.bottom - above.bottom, max(above.size, below.size)
    alike = min(above.size, below.size) > 0.85 * size and above.turn == below.turn
    indented = size < below.left - above.left < 4 * size and above.text.endswith((".", "?", "!", "”"))
    return alike and 0 < step < 1.2 * leading * size and above.gap_to(below) < 0 and not indented


def _block(lines: list[_Line], body_size: float, known_compounds: set[str]) -> Block:
    box = union([line.whole.box for line in lines])
    text = join_lines([line.whole.text for line in lines], known_compounds)
    first = lines[0].whole
    reads_as_title = len(lines) <= 3 and 3 < sum(map(str.isalpha, text)) < 140 and not text[0].islower()
    if first.size > 1.25 * body_size and not first.turn and reads_as_title:
        return Block("SectionHeader", box, "## " + text.replace("\n", " "))
    is_table = len(lines) > 1 and statistics.median(line.cells for line in lines) >= 3
    return Block("Table" if is_table else "Text", box, text)
