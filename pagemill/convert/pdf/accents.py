"""Accents that are drawn as glyphs of their own, as TeX draws them, put onto their letters."""

import re
import unicodedata

from pagemill.convert.pdf.glyphs import Glyphs

TAKEN = "\ufdd0"  # Stands where an accent was, so that every character keeps its index.
_COMBINING = dict(
    zip(
        "`´ˆ^˜~¯ˉ˘˙¨˚˝ˇ¸˛",
        "\u0300\u0301\u0302\u0302\u0303\u0303\u0304\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327\u0328",
        strict=True,
    )
)
_ACCENT = re.compile(f"[{re.escape(''.join(_COMBINING))}]")
_DOTTED = {"ı": "i", "ȷ": "j"}
_NEAR, _A_LINE = 3, 150  # in characters


def with_accents(glyphs: Glyphs) -> str:
    places = [found.start() for found in _ACCENT.finditer(glyphs.characters)]
    if not places:
        return glyphs.characters
    characters = list(glyphs.characters)
    for at in places:
        under = _letter_under(glyphs, at)
        if under is not None:
            letter = _DOTTED.get(characters[under], characters[under])
            if len(whole := unicodedata.normalize("NFC", letter + _COMBINING[characters[at]])) == 1:
                characters[under], characters[at] = whole, TAKEN
    return "".join(characters)


def _letter_under(glyphs: Glyphs, at: int) -> int | None:
    """A capital's accent is raised by a command of its own, which PDFium may sort to the end of the line."""
    characters, stroke = glyphs.characters, glyphs.stroke(at)
    left, _, right, _ = glyphs.box(at)
    is_apart = not at or glyphs.stroke(at - 1) is not stroke
    centre, baseline = (left + right) / 2, glyphs.baseline(at)
    for other in [*range(at + 1, at + 1 + _NEAR), *range(at - 1, at - 1 - (_A_LINE if is_apart else _NEAR), -1)]:
        if 0 <= other < len(characters) and characters[other].isalpha() and characters[other] not in _COMBINING:
            start, _, end, _ = glyphs.box(other)
            if start < centre < end and abs(glyphs.baseline(other) - baseline) < 0.6 * stroke.size and not stroke.turn:
                return other
    return None
