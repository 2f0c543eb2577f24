"""Arabic and Hebrew in the order in which they are read. PDFium gives some words in that order and some reversed."""

import itertools
import re

RIGHT_TO_LEFT = re.compile("[\u05d0-\u05f2\u0621-\u064a\u066e-\u06d3\u0750-\u077f\ufb1d-\ufdfb\ufe70-\ufefc]")
_LEFT_TO_RIGHT = re.compile(r"[^\W_]")


def is_right_to_left(text: str) -> bool:
    return not text.isascii() and 2 * len(RIGHT_TO_LEFT.findall(text)) > sum(map(str.isalpha, text))


def logical_word(characters: list[str], places: list[float]) -> list[str]:
    """`places` says how far along the line each character stands."""
    along = [place for character, place in zip(characters, places, strict=True) if RIGHT_TO_LEFT.match(character)]
    if not along or _LEFT_TO_RIGHT.search(RIGHT_TO_LEFT.sub("", "".join(characters))):
        return characters
    if along[0] < along[-1]:
        return characters[::-1]
    # The letters of a ligature share one place, and PDFium reverses them with the rest.
    glyphs = itertools.groupby(zip(places, characters, strict=True), lambda pair: pair[0])
    return [character for _, glyph in glyphs for _, character in reversed(list(glyph))]


def logical_order(words: list[str]) -> list[int]:
    """Takes a line's words as they stand from left to right, and gives their indexes as they are read."""
    backwards = is_right_to_left("".join(words))

    def against_the_line(at: int) -> bool:
        return any(map(str.isalpha, words[at])) and is_right_to_left(words[at]) != backwards

    runs = itertools.groupby(range(len(words))[:: -1 if backwards else 1], against_the_line)
    return [at for against, run in runs for at in (reversed(list(run)) if against else run)]
