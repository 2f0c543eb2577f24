"""A page's characters as words. A word is cut where it is raised or struck."""

import bisect
import itertools
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from pagemill.convert.page_text import Box, union
from pagemill.convert.pdf.accents import TAKEN, with_accents
from pagemill.convert.pdf.bidi import RIGHT_TO_LEFT, logical_word
from pagemill.convert.pdf.drawing import Rule
from pagemill.convert.pdf.geometry import Text
from pagemill.convert.pdf.glyphs import Glyphs, Stroke

SMALLER = 0.87  # Digits this much smaller than those before them are another number, such as cents.
_LINE_END_HYPHEN = "\x02\ufffe"  # PDFium's marks for one
_LIGATURES = (*range(0xFB00, 0xFDF0), *range(0xFE70, 0xFEFD))
_PLAIN_CHARACTERS = (
    {code: unicodedata.normalize("NFKC", chr(code)) for code in _LIGATURES}
    | dict.fromkeys(range(0x20), "\ufffd")
    | dict.fromkeys(map(ord, _LINE_END_HYPHEN), "-")
)
_UNSPACED = re.compile(rf"(?:\s{{0,2}}{TAKEN}\s{{0,2}}|[^\s{_LINE_END_HYPHEN}])+[{_LINE_END_HYPHEN}]?|\S")
_LINE_END = re.compile(r"(?<=\S)\r\n(?=\S)")
_NO_SPACE = 0.17  # in font sizes: the widest gap within a word
_NEEDS_CARE = re.compile("[\u0590-\u08ff\u2e80-\ufaff\ufb1d-\ufffc]")


@dataclass(slots=True, eq=False)
class PdfWord(Text):
    stroke: Stroke | None = None
    glued: bool = False  # No space stands before it.
    strike: Rule | None = None


@dataclass(slots=True)
class _Glyph:
    text: str
    box: Box
    stroke: Stroke
    baseline: float
    spaced: bool  # A space stands before it.
    strike: Rule | None = None


def read_words(glyphs: Glyphs, rules: list[Rule]) -> list[PdfWord]:
    words: list[PdfWord] = []
    for found in _UNSPACED.finditer(_without_false_breaks(with_accents(glyphs), glyphs)):
        if whole := _plain_word(glyphs, found, rules):
            words.append(whole)
        else:
            words += _parts(_each_glyph(glyphs, found, rules))
    _spare_what_lines_only_cross(words)
    return words


def _without_false_breaks(characters: str, glyphs: Glyphs) -> str:
    """PDFium takes a sparse page whose glyphs are drawn one by one for vertical text, and ends a line after each."""

    def mended(line_end: re.Match[str]) -> str:
        before, after = glyphs.box(line_end.start() - 1), glyphs.box(line_end.end())
        near = _NO_SPACE * glyphs.stroke(line_end.end()).size
        return 2 * TAKEN if max(abs(after[0] - before[2]), abs(after[3] - before[3])) < near else line_end[0]

    return _LINE_END.sub(mended, characters)


def _plain_word(glyphs: Glyphs, found: re.Match[str], rules: list[Rule]) -> PdfWord | None:
    """Most words are drawn in one go, and their two ends say all."""
    text, (start, end) = found[0], found.span()
    stroke, box = glyphs.stroke(start), glyphs.box(start)
    if stroke.turn or _NEEDS_CARE.search(text):
        return None
    if end - start > 1:
        last = glyphs.box(end - 1)
        if abs(last[3] - box[3]) > 0.3 * stroke.size or not 0 < last[0] - box[0] < 0.85 * stroke.size * (len(text) - 1):
            return None
        if glyphs.stroke(end - 1) is not stroke:
            return None
        box = box[0], box[1], last[2], box[3]
    baseline = glyphs.baseline(start)
    return None if _strike(rules, box, baseline, stroke) else _word(text, box, baseline, stroke)


def _word(text: str, box: Box, baseline: float, stroke: Stroke) -> PdfWord:
    left, top, right, bottom = box
    size = stroke.size if stroke.size > 0.5 else max(1, bottom - top)
    if stroke.turn == 0 and bottom - top < 3 * (right - left) + 2 * size:
        # Fonts state their heights unreliably, so a word's is taken from its baseline and size.
        top, bottom = baseline - 0.78 * size, baseline + 0.2 * size
    return PdfWord(_decoded(text), left, top, right, bottom, size, stroke.turn, stroke.bold, stroke)


def _decoded(word: str) -> str:
    if word.isascii() and word.isprintable():
        return word
    paired = word.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return unicodedata.normalize("NFC", paired.translate(_PLAIN_CHARACTERS))


def _strike(rules: list[Rule], box: Box, baseline: float, stroke: Stroke) -> Rule | None:
    """A rule through the body of the small letters. An underline is lower."""
    if not rules:
        return None
    first = bisect.bisect_left(rules, (baseline - 0.5 * stroke.size,))
    last = bisect.bisect_left(rules, (baseline - 0.14 * stroke.size,), first)
    for rule in rules[first:last]:
        if rule.start < box[2] and rule.end > box[0] and not stroke.turn:
            return rule
    return None


def _each_glyph(glyphs: Glyphs, found: re.Match[str], rules: list[Rule]) -> Iterator[_Glyph]:
    """Less accents and echoes. PDFium misjudges the spaces beside those, so there the gap decides."""
    last, spaced, is_unsure = None, True, False
    for index, character in enumerate(found[0], found.start()):
        if character.isspace() or character == TAKEN:
            spaced, is_unsure = spaced or character.isspace(), True
            continue
        box, stroke, baseline = glyphs.box(index), glyphs.stroke(index), glyphs.baseline(index)
        if last and is_unsure:
            spaced = abs(box[0] - last.box[2]) > _NO_SPACE * stroke.size
        centre = (box[0] + box[2]) / 2
        glyph = _Glyph(
            character, box, stroke, baseline, spaced, _strike(rules, (centre, 0, centre, 0), baseline, stroke)
        )
        is_unsure = bool(last and _is_echo(last, glyph))
        if not is_unsure:
            yield (last := glyph)
        spaced = False


def _parts(glyphs: Iterator[_Glyph]) -> Iterator[PdfWord]:
    runs: list[list[_Glyph]] = []
    for glyph in glyphs:
        if not runs or _breaks(runs[-1][-1], glyph):
            runs.append([])
        runs[-1].append(glyph)
    for run in runs:
        characters, typical = [glyph.text for glyph in run], run[len(run) // 2]
        if not typical.stroke.turn and RIGHT_TO_LEFT.search("".join(characters)):
            characters = logical_word(characters, [glyph.box[0] for glyph in run])
        word = _word("".join(characters), union([glyph.box for glyph in run]), typical.baseline, typical.stroke)
        word.glued, word.strike = not run[0].spaced, typical.strike
        yield word


def _is_echo(last: _Glyph, glyph: _Glyph) -> bool:
    """The same letter again a hair away, which makes it look bold. The two of a ligature share one box."""
    a, b = last.box, glyph.box
    if last.text != glyph.text or (a == b and last.stroke is glyph.stroke):
        return False
    return max(abs(a[0] - b[0]), abs(a[1] - b[1])) < min(0.45 * (a[2] - a[0]), 0.11 * last.stroke.size)


def _breaks(last: _Glyph, glyph: _Glyph) -> bool:
    a, b, size = last.box, glyph.box, max(last.stroke.size, glyph.stroke.size, 1)
    if glyph.spaced or last.stroke.turn != glyph.stroke.turn or (last.strike is None) != (glyph.strike is None):
        return True
    if glyph.stroke.turn or RIGHT_TO_LEFT.match(glyph.text) or RIGHT_TO_LEFT.match(last.text):
        return max(b[0] - a[2], a[0] - b[2], b[1] - a[3], a[1] - b[3]) > max(b[2] - b[0], b[3] - b[1], 1)
    if unicodedata.category(glyph.text[0]) in ("Mn", "Mc", "Cs") or unicodedata.category(last.text[-1]) == "Mn":
        return False
    if last.text.isdigit() and glyph.text.isdigit() and glyph.stroke.size < SMALLER * last.stroke.size:
        return True
    starts_again = last.stroke is not glyph.stroke and b[0] < a[0] + 0.3 * (a[2] - a[0])
    return starts_again or b[0] - a[2] > 0.3 * size or abs(last.baseline - glyph.baseline) > 0.12 * size


def _spare_what_lines_only_cross(words: list[PdfWord]) -> None:
    """A stroke of the pen is about as long as its words. A chart's line, or a table's, runs on."""
    struck: dict[Rule, list[PdfWord]] = defaultdict(list)
    for word in words:
        if word.strike:
            struck[word.strike].append(word)
    for rule, crossed in struck.items():
        left, _, right, _ = union([word.box for word in crossed])
        is_lettered = any(map(str.isalnum, itertools.chain.from_iterable(word.text for word in crossed)))
        if right - left < 0.7 * (rule.end - rule.start) or not is_lettered:
            for word in crossed:
                word.strike = None
