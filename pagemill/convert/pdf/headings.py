"""Which lines are headings: those that stand out from the page's running text."""

import re
import statistics
from collections import Counter
from dataclasses import dataclass

from pagemill.convert.page_text import union
from pagemill.convert.pdf.geometry import Text
from pagemill.convert.pdf.patterns import BULLET, CAPTION, LEADER, is_figure
from pagemill.convert.pdf.pieces import Piece

_SECTION_NUMBER = re.compile(r"(?:\d{1,2}(?:\.\d{1,2})*\.?|[IVX]{1,4}\.|[A-Z]\.\d*) +[^\W\d]")
SUBSECTION_NUMBER = re.compile(r"\d{1,2}(?:\.\d{1,2})+\.? +[^\W\d]")
_LETTERED_ITEM = re.compile(r"(?:[a-z]|[ivx]{2,4})[.)] +[A-Z]")
_LABELLED_FIGURE = re.compile(r": *\S*\d|[$€£] ?\d|\d[.,]\d\d$|[=@]|https?:|www\.")
_SOURCE = re.compile(r"(?:sources?|quelle|fuente) ?:", re.I)  # What stands just above it names a chart's axis.
_PROSE_LINE = 40  # characters
_TOP_MARGIN = 55  # points, where a running head stands


@dataclass(slots=True, eq=False)
class TextLine(Text):
    pieces: tuple[Piece, ...] = ()

    @classmethod
    def of(cls, pieces: list[Piece]) -> "TextLine":
        main, text = max(pieces, key=lambda piece: len(piece.text)), " ".join(piece.text for piece in pieces)
        bold = main.bold and all(piece.bold or not any(map(str.isalpha, piece.text)) for piece in pieces)
        return cls(text, *union([piece.box for piece in pieces]), main.size, main.turn, bold, tuple(pieces))

    @property
    def fonts(self) -> set[int]:
        return {word.stroke.font for piece in self.pieces for word in piece.words if word.stroke}

    @property
    def goes_on(self) -> bool:
        """Whether it begins in the middle of a sentence. The letter of an item, as in "b. Costs", does not."""
        return self.text[:1].islower() and not _LETTERED_ITEM.match(self.text)

    @property
    def is_bulleted(self) -> bool:
        return bool(BULLET.match(self.text)) and len(self.text) > 2


@dataclass(frozen=True, slots=True)
class Typography:
    """Of the page's running text."""

    size: float
    bold: bool
    font: int
    is_scan: bool  # An earlier OCR's fonts and sizes are noise.
    compounds: set[str]

    @classmethod
    def of(cls, pieces: list[Piece], prose: list[Piece], is_scan: bool, compounds: set[str]) -> "Typography":
        """`prose` has those of the pieces that are in no table."""
        size = max(_running_size(pieces), _running_size(prose) if len(prose) > 4 else 0)
        running = prose if len(prose) > 4 else pieces
        bold = sum(len(piece.text) * piece.bold for piece in running) > 0.6 * sum(len(piece.text) for piece in running)
        fonts = Counter(word.stroke.font for piece in running for word in piece.words if word.stroke)
        return cls(size, bold, max(fonts, key=fonts.__getitem__, default=0), is_scan, compounds)


def _running_size(pieces: list[Piece]) -> float:
    """Long lines count most, for small print may outweigh them."""
    usual = statistics.median([piece.size for piece in pieces for _ in range(1 + len(piece.text) // 8)])
    long_lines = [piece.size for piece in pieces if len(piece.text) >= 60]
    return max(usual, statistics.median(long_lines)) if len(long_lines) >= 3 else usual


def heading_marks(title: str, lines: list[TextLine], following: TextLine | None, body: Typography) -> str | None:
    first, letters = lines[0], sum(map(str.isalpha, title))
    if body.is_scan or first.turn or len(lines) > 3 or not 2 < letters < 140 or first.goes_on:
        return None
    is_in_columns = len(first.pieces) > 1 + bool(_SECTION_NUMBER.match(title)) and first.size < 1.5 * body.size
    if is_in_columns or CAPTION.match(title) or LEADER.search(title):
        return None
    if first.size > 1.25 * body.size:
        return "##"
    is_sentence = title[-1] in ".,;" or len(title.split()) > 16 or _LABELLED_FIGURE.search(title)
    if following is None or is_sentence or _SOURCE.match(following.text):
        return None
    if first.pieces[0].heads_panel:
        return "###"
    least = 0.8 if first.bold and len(following.text) >= _PROSE_LINE else 0.92  # as small capitals are
    if first.size < least * max(body.size, following.size):
        return None
    is_running_head = first.top < _TOP_MARGIN and following.top - first.bottom > 1.5 * first.size
    if following.goes_on or is_figure(following.text) or is_running_head:
        return None
    if first.size > 1.12 * body.size or (all(line.bold for line in lines) and not body.bold):
        return "###"
    return "###" if len(lines) == 1 and _opens_prose(first, following, body) else None


def _opens_prose(line: TextLine, following: TextLine, body: Typography) -> bool:
    """A short line close above running text, set off by no more than its number, its capitals or its typeface."""
    if len(following.text) < _PROSE_LINE or not 0 < following.top - line.top < 3 * line.size or line.text[-1].isdigit():
        return False
    if SUBSECTION_NUMBER.match(line.text):
        return True
    is_short = len(line.text.split()) <= 10 and line.width < 0.85 * following.width and line.text[-1] not in ":)"
    has_own_face = body.font not in line.fonts and body.font in following.fonts
    is_in_capitals = line.text.isupper() and not following.text.isupper()
    return is_short and (has_own_face or is_in_capitals or _is_plain_title(line, following))


def _is_plain_title(line: TextLine, following: TextLine) -> bool:
    """Words with capitals, flush with the paragraph that they stand over."""
    words = line.text.split()
    is_title_case = all(word[0].isupper() or len(word) < 4 for word in words) and words[-1][0].isupper()
    is_paragraph = len(following.text) > 1.5 * _PROSE_LINE and following.text[0].isupper() and not following.bold
    is_flush = abs(line.left - following.left) < 1 and not any(mark.isdigit() or mark in ",:" for mark in line.text)
    return len(words) > 1 and is_title_case and is_paragraph and is_flush
