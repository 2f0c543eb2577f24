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

from pagemill.convert.page_text import Box, union
from pagemill.convert.pdf.bidi import RIGHT_TO_LEFT, logical_line, logical_word

_LINE_END_HYPHEN = "\x02\ufffe"  # PDFium's marks for one
_EAST_ASIAN = "\u2e80"  # and above
_WIDE_GAP = 0.85  # in font sizes: wider than a space, narrower than a gutter
_LIGATURES = (*range(0xFB00, 0xFDF0), *range(0xFE70, 0xFEFD))
_PLAIN_CHARACTERS = (
    {code: unicodedata.normalize("NFKC", chr(code)) for code in _LIGATURES}
    | dict.fromkeys(range(0x20), "\ufffd")
    | dict.fromkeys(map(ord, _LINE_END_HYPHEN), "-")
)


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
    runs: list[list[Piece]] = []
    with closing(page.get_textpage()) as text:
        for word in _words(text, page.get_bbox(), page.get_rotation() // 90):
            if word.right < 0 or word.left > width or word.bottom < 0 or word.top > height:
                continue
            if not (runs and any(_continues(last, word) for last in runs[-1][-1:-9:-1])):
                runs.append([])
            runs[-1].append(word)
        count = text.count_chars()
        step = count // 200 + 1
        unmapped = step * sum(pdfium_c.FPDFText_HasUnicodeMapError(text, at) == 1 for at in range(0, count, step))
    return Layer(list(map(_joined, runs)), unmapped)


def _continues(piece: Piece, word: Piece) -> bool:
    gap = _WIDE_GAP * max(piece.size, word.size)
    if piece.turn != word.turn:
        return False
    if word.turn % 2:
        return piece.gap_to(word) < 0 and max(piece.top, word.top) - min(piece.bottom, word.bottom) < gap
    return (piece.on_line_with(word) and piece.gap_to(word) < gap) or _written_downwards(piece, word)


def _written_downwards(above: Piece, below: Piece) -> bool:
    """Upright East Asian characters, closer than two lines would be."""
    single = len(above.text) == len(below.text) == 1 and min(above.text, below.text) >= _EAST_ASIAN
    return single and above.gap_to(below) < 0 and 0.6 * above.size < below.top - above.top < 1.12 * above.size


def _joined(words: list[Piece]) -> Piece:
    box = union([word.box for word in words])
    if len(words) > 1 and _written_downwards(*words[:2]):
        return Piece("".join(word.text for word in words), *box, words[0].size, turn=3)
    text = " ".join(word.text for word in words)
    if not words[0].turn and RIGHT_TO_LEFT.search(text):
        text = logical_line([word.text for word in sorted(words, key=lambda word: word.left)])
    size = max(words, key=lambda word: len(word.text)).size
    return Piece(text, *box, size, words[0].turn)


def _words(text: pdfium.PdfTextPage, frame: Box, quarter: int) -> Iterator[Piece]:
    for first, characters, boxes in _unstacked(text, frame, quarter):
        typical = first + len(characters) // 2  # The first may be a drop capital, and the last a footnote's mark.
        direction, size = _font(text, typical)
        left, top, right, bottom = _upright(union(boxes), frame, quarter)
        turn = (direction - quarter) % 4
        size = size if size > 0.5 else max(1, bottom - top)
        if turn == 0 and bottom - top < 3 * (right - left) + 2 * size:
            # Fonts state their heights unreliably, so a word's is taken from its baseline and size.
            x, y = ctypes.c_double(), ctypes.c_double()
            pdfium_c.FPDFText_GetCharOrigin(text, typical, x, y)
            baseline = _upright((x.value, y.value, x.value, y.value), frame, quarter)[1]
            top, bottom = baseline - 0.78 * size, baseline + 0.2 * size
        if turn == 0 and RIGHT_TO_LEFT.search("".join(characters)):
            characters = logical_word(characters, [_upright(box, frame, quarter)[0] for box in boxes])
        yield Piece(_decoded("".join(characters)), left, top, right, bottom, size, turn)


def _unstacked(text: pdfium.PdfTextPage, frame: Box, quarter: int) -> Iterator[tuple[int, list[str], list[Box]]]:
    """PDFium takes a column of single digits for one word in vertical writing, which only East Asian text is."""
    for first, characters, boxes in _unspaced_runs(text):
        head, tail = (_upright(boxes[at], frame, quarter) for at in (0, -1))
        stacked = tail[1] + tail[3] > 2 * head[3] and tail[0] < head[2] - 1 and max(characters) < _EAST_ASIAN
        if stacked and _font(text, first)[0] == quarter:
            yield from ((first + at, [character], [boxes[at]]) for at, character in enumerate(characters))
        else:
            yield first, characters, boxes


def _unspaced_runs(text: pdfium.PdfTextPage) -> Iterator[tuple[int, list[str], list[Box]]]:
    """Each word's first index, its characters, and their boxes in the PDF's own space."""
    rect, handle, count = pdfium_c.FS_RECTF(), text.raw, text.count_chars()
    characters: list[str] = []
    boxes: list[Box] = []
    for index in range(count):
        character = chr(min(pdfium_c.FPDFText_GetUnicode(handle, index), 0x10FFFF))
        pdfium_c.FPDFText_GetLooseCharBox(handle, index, rect)
        box = rect.left, rect.bottom, rect.right, rect.top
        if characters and (character.isspace() or characters[-1] in _LINE_END_HYPHEN or _apart(boxes[-1], box)):
            yield index - len(characters), characters, boxes
            characters, boxes = [], []
        if not character.isspace():
            characters.append(character)
            boxes.append(box)
    if characters:
        yield count - len(characters), characters, boxes


def _apart(a: Box, b: Box) -> bool:
    return max(b[0] - a[2], a[0] - b[2], b[1] - a[3], a[1] - b[3]) > max(b[2] - b[0], b[3] - b[1], 1)


def _decoded(word: str) -> str:
    if word.isascii() and word.isprintable():
        return word
    paired = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", paired.translate(_PLAIN_CHARACTERS))


def _upright(bounds: Box, frame: Box, quarter: int) -> Box:
    x0, y0, x1, y1 = bounds
    left, bottom, right, top = frame
    return (
        (x0 - left, top - y1, x1 - left, top - y0),
        (y0 - bottom, x0 - left, y1 - bottom, x1 - left),
        (right - x1, y0 - bottom, right - x0, y1 - bottom),
        (top - y1, right - x1, top - y0, right - x0),
    )[quarter]
