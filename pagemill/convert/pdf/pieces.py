"""Pieces: runs of words on one line, with no wider gap in them than a space."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pagemill.convert.page_text import Block, Word, union
from pagemill.convert.pdf.bidi import RIGHT_TO_LEFT, logical_order
from pagemill.convert.pdf.geometry import ASLANT, Text
from pagemill.convert.pdf.words import SMALLER, PdfWord

_WIDE_GAP = 0.85  # in font sizes: wider than a space, narrower than a gutter
_NEEDS_NO_CARET = re.compile(r"st|nd|rd|th|er|re|e|ème|[oa]|TM|[^\w(+−–-]+|[⁰¹²³⁴-⁹ºª]+")
_UP_TO_THE_POINT = re.compile(r"[$€£¥]\d{1,3}[.,]")


@dataclass(slots=True, eq=False)
class Piece(Text):
    words: Sequence[PdfWord] = ()
    blocks: list[Block] = field(default_factory=list)  # of a table or the like, which takes its turn as one piece
    heads_panel: bool = False

    @classmethod
    def of(cls, words: Sequence[PdfWord]) -> "Piece":
        """Takes the words as they were drawn."""
        if len(words) == 1 and not words[0].strike:
            [word] = words
            return cls(word.text, word.left, word.top, word.right, word.bottom, word.size, word.turn, word.bold, words)
        if not words[0].turn and RIGHT_TO_LEFT.search("".join([word.text for word in words])):
            across = sorted(words, key=lambda word: word.left)
            words = [across[at] for at in logical_order([word.text for word in across])]
        main = max(words, key=lambda word: len(word.text) * word.size)
        bold = main.bold and all(word.bold or not any(map(str.isalpha, word.text)) for word in words)
        return cls(_written(words), *union([word.box for word in words]), main.size, main.turn, bold, words)

    @classmethod
    def holding(cls, blocks: list[Block], size: float) -> "Piece":
        return cls("", *union([block.box for block in blocks]), size, blocks=blocks)


def placed_words(pieces: Iterable[Piece]) -> list[Word]:
    """Each without the hyphen that may be taken from it at the end of a line."""
    words = (word for piece in pieces for word in piece.words)
    return [Word(word.text.rstrip("\u00ad").removesuffix("-") or word.text, word.box) for word in words]


def into_pieces(words: list[PdfWord]) -> list[Piece]:
    runs: list[list[PdfWord]] = []
    for word in words:
        if runs and (_continues(runs[-1][-1], word) or any(_continues(last, word) for last in runs[-1][-2:-9:-1])):
            runs[-1].append(word)
        else:
            runs.append([word])
    return _with_justified_lines_whole(list(map(Piece.of, runs)))


def _with_justified_lines_whole(pieces: list[Piece]) -> list[Piece]:
    """A justified line may have gaps as wide as gutters. It then fills the measure of an unbroken line close by."""
    unbroken: dict[int, list[Piece]] = defaultdict(list)
    for piece in pieces:
        if len(piece.words) > 2:
            unbroken[round(piece.left)].append(piece)
    whole, at = [], 0
    while at < len(pieces):
        first, end = pieces[at], at + 1
        for last in range(at + 1, min(at + 9, len(pieces))):
            piece, gap = pieces[last], pieces[last].left - pieces[last - 1].right
            if not (first.on_line_with(piece) and 0 < gap < 8 * first.size and piece.text[0].isalpha()):
                break
            close = (other for other in unbroken[round(first.left)] if abs(other.top - first.top) < 4 * first.size)
            if any(abs(other.right - piece.right) < 0.7 for other in close):
                end = last + 1
        whole.append(Piece.of([word for piece in pieces[at:end] for word in piece.words]) if end > at + 1 else first)
        at = end
    return whole


def into_lines(pieces: Iterable[Piece]) -> list[list[Piece]]:
    """From the top, each from the left."""
    lines: list[list[Piece]] = []
    for piece in sorted(pieces, key=lambda piece: piece.top + piece.bottom):
        if lines and piece.middle - lines[-1][0].middle < 0.45 * max(piece.size, lines[-1][0].size):
            lines[-1].append(piece)
        else:
            lines.append([piece])
    return [sorted(line, key=lambda piece: piece.left) for line in lines]


def into_bands(pieces: list[Piece]) -> list[list[Piece]]:
    """Strips of the page that clear space separates, from the top."""
    bands: list[list[Piece]] = []
    floor = float("-inf")
    for piece in sorted(pieces, key=lambda piece: piece.top):
        if piece.top + 0.15 * piece.size >= floor:
            bands.append([])
        bands[-1].append(piece)
        floor = max(floor, piece.bottom)
    return bands


def _continues(last: PdfWord, word: PdfWord) -> bool:
    gap = _WIDE_GAP * max(last.size, word.size)
    if last.turn != word.turn:
        return False
    if word.turn == ASLANT:
        return max(last.gap_to(word), max(last.top, word.top) - min(last.bottom, word.bottom)) < gap
    if word.turn % 2:
        return last.gap_to(word) < 0 and max(last.top, word.top) - min(last.bottom, word.bottom) < gap
    return last.gap_to(word) < gap and (last.on_line_with(word) or _is_raised(word, last) or _is_raised(last, word))


def _baseline(word: PdfWord) -> float:
    return word.bottom - 0.2 * word.size


def _is_raised(word: PdfWord, beside: PdfWord) -> bool:
    if word.size > 0.92 * beside.size:
        return word.glued and word.size <= beside.size and 0.28 < (beside.bottom - word.bottom) / beside.size < 0.55
    is_drop_capital = len(beside.text) == 1 and beside.text.isalpha() and beside.size > 1.9 * word.size
    return not is_drop_capital and 0.17 < (_baseline(beside) - _baseline(word)) / beside.size < 0.8


def _written(words: Sequence[PdfWord]) -> str:
    """Markdown, with ~~ around what is struck and ^ before what is raised."""
    parts = ["~~" * bool(words[0].strike), words[0].text]
    last = base = words[0]
    for word in words[1:]:
        if word.size == last.size and not (word.glued or word.strike or last.strike) and base is last:
            between, base = " ", word
        else:
            between = _between(base, last, word)
            base = base if _is_raised(word, base) else word
            if bool(word.strike) != bool(last.strike):
                between = f"{between}~~" if word.strike else f"~~{between}"
        parts += between, word.text
        last = word
    return "".join(parts) + "~~" * bool(last.strike)


def _between(base: PdfWord, last: PdfWord, word: PdfWord) -> str:
    """`base` is the last word that stood on the line itself."""
    gap = word.gap_to(last) / max(word.size, last.size)
    if word.turn or RIGHT_TO_LEFT.search(last.text + word.text):
        return "" if word.glued and gap < 0.1 else " "
    if _is_raised(word, base) and base is last and gap < 0.35:
        are_cents = _UP_TO_THE_POINT.fullmatch(last.text) and len(word.text) == 2 and word.text.isdigit()
        return "^" if not (are_cents or _NEEDS_NO_CARET.fullmatch(word.text)) else "" if gap < 0.15 else " "
    if last.text[-1].isalnum() and word.text[0].isalnum() and (base is not last or _is_raised(last, word)):
        return "" if word.glued and base is not last and _is_raised(word, base) else " "
    if last.text[-1].isdigit() and word.text[0].isdigit() and word.size < 0.92 * last.size and gap < 0.15:
        is_lowered = _baseline(word) - _baseline(last) > 0.1 * last.size
        return "_" if is_lowered else " " if word.size < SMALLER * last.size else ""
    return "" if word.glued or (abs(gap) < 0.1 and abs(word.size - last.size) > 0.1 * word.size) else " "
