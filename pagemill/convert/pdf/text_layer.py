"""Reading a PDF page from its own text."""

from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass

import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from pagemill.convert.images.pages import pdf_page
from pagemill.convert.lines import compounds, unbroken
from pagemill.convert.page_text import Block, PageText
from pagemill.convert.pdf.drawing import Drawing, read_drawing
from pagemill.convert.pdf.glyphs import Glyphs, main_rotation
from pagemill.convert.pdf.headings import Typography
from pagemill.convert.pdf.layout import Layout, lay_out
from pagemill.convert.pdf.order import reading_order
from pagemill.convert.pdf.paragraphs import into_blocks, mark_bullets
from pagemill.convert.pdf.pieces import Piece, into_pieces
from pagemill.convert.pdf.tables.continued import places_in
from pagemill.convert.pdf.tables.table import Table
from pagemill.convert.pdf.trust import is_complete, is_junk, is_scan
from pagemill.convert.pdf.vertical import take_vertical
from pagemill.convert.pdf.visible import visible
from pagemill.convert.pdf.words import read_words

CONVERTER = f"text-layer pypdfium2 {pdfium.PYPDFIUM_INFO}"
_PAGES_BACK = 3  # to look for a table's header, beside the first page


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
    shown = page.get_rotation()
    with _upright(page) as text:
        pieces, drawing = _read(page, text)
        if not pieces:
            return None
        layout = lay_out(pieces, drawing, lambda table: _begun_earlier(page.pdf, number, table))
        mark_bullets(layout.text, drawing.dots)
        blocks = _blocks(layout, pieces, is_scan(page, pieces, drawing))
        read = PageText.of(number, CONVERTER, page.get_size(), blocks, [], (page.get_rotation() - shown) % 360)
        return LayerText(read, is_complete(page, pieces, drawing))


@contextmanager
def _upright(page: pdfium.PdfPage) -> Iterator[pdfium.PdfTextPage]:
    """Turns the page for the while, because PDFium orders the words of a line as they are shown."""
    shown, text = page.get_rotation(), page.get_textpage()
    try:
        if (upright := main_rotation(text)) not in (None, shown):
            text.close()
            page.set_rotation(upright)
            text = page.get_textpage()
        yield text
    finally:
        text.close()
        page.set_rotation(shown)


def _read(page: pdfium.PdfPage, text: pdfium.PdfTextPage) -> tuple[list[Piece], Drawing]:
    if not text.count_chars():
        return [], Drawing()
    drawing = read_drawing(page)
    glyphs = Glyphs(page, text, drawing)
    words = visible(read_words(glyphs, drawing.across), page, drawing)
    if is_junk("".join([word.text if word.glued else f" {word.text}" for word in words]), glyphs.unmapped()):
        return [], drawing
    vertical, words = take_vertical(words)
    return [*into_pieces(words), *vertical], drawing


def _begun_earlier(document: pdfium.PdfDocument, number: int, table: Table) -> Table | None:
    """The table with a header that the pages before this one end with, if they all have its columns."""
    near = range(number - 1, max(0, number - 1 - _PAGES_BACK), -1)
    for earlier in dict.fromkeys([*near, 1] if near else []):
        last = None
        with suppress(pdfium.PdfiumError), closing(pdf_page(document, earlier)) as page, _upright(page) as text:
            last = lay_out(*_read(page, text), earlier=lambda _: None).last_table()
        if last is None or (places_in(last, table) is None and places_in(table, last) is None):
            return None
        if last.has_header and (last.header_stands_out or earlier == 1):
            return last
    return None


def _blocks(layout: Layout, pieces: list[Piece], scanned: bool) -> list[Block]:
    prose = [*layout.text, *(piece for cards in layout.cards for card in cards for piece in card)]
    body = Typography.of(pieces, prose, scanned, compounds(piece.text for piece in pieces))
    wholes = [[table.block(body.compounds)] for table in layout.tables]
    wholes += [[block for card in cards for block in into_blocks(card, body)] for cards in layout.cards]
    flow = [*layout.text, *(Piece.holding(blocks, body.size) for blocks in wholes)]
    return unbroken(into_blocks(reading_order(flow, layout.rules), body))
