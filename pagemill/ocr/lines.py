"""The lines of a paragraph as its text."""

import re
from collections.abc import Iterable

_SOFT_HYPHEN = "\u00ad"
_BROKEN_WORD = re.compile(r"([^\W\d_]{2,})[-\u2010]$")
_WORD = re.compile(r"[^\W\d_]+")
_COMPOUND = re.compile(r"(?=\b([^\W\d_]+-[^\W\d_]+))")


def compounds(lines: Iterable[str]) -> set[str]:
    """The hyphenated words within a page's lines. They keep their hyphen at a line's end too."""
    return {word.lower() for line in lines if "-" in line for word in _COMPOUND.findall(line)}


def join_lines(lines: list[str], known_compounds: set[str]) -> str:
    """Line breaks stay, for they carry meaning in addresses and receipts. A word that one splits is made whole."""
    joined: list[str] = []
    for line in lines:
        start = _rejoined(joined[-1], line, known_compounds) if joined else None
        if start is not None:
            rest_of_word, _, line = line.partition(" ")
            joined[-1] = start + rest_of_word
        if line:
            joined.append(line)
    return "\n".join(joined).replace(_SOFT_HYPHEN, "")


def _rejoined(above: str, below: str, known_compounds: set[str]) -> str | None:
    """The upper line, ready to take the rest of its last word; None if that word is whole."""
    if above.endswith(_SOFT_HYPHEN):
        return above
    head, tail = _BROKEN_WORD.search(above[-40:]), _WORD.match(below)
    if not (head and tail):
        return None
    if f"{head[1]}-{tail[0]}".lower() in known_compounds:
        return above
    if tail[0][0].islower():
        return above[:-1]
    return above if head[1][-1].islower() else None
