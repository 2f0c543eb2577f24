"""Mending text that the layout broke: words at the end of a line, and sentences at the foot of a column."""

import re
from collections.abc import Iterable

from pagemill.convert.page_text import Block

_SOFT_HYPHEN = "\u00ad"
_BROKEN_WORD = re.compile(r"([^\W\d_]{2,})[-\u2010]$")
_WORD = re.compile(r"[^\W\d_]+")
_ADDRESS = re.compile(r"\w@\w|://|\bwww\.")
_CODE = re.compile(r"\(?(?:[A-Z][A-Z\d-]*|(?:19|20)\d\d(?:-\d\d)?)(?<!-)-\n\d[A-Z\d-]+[.,;)]?")
_MOST_INTERRUPTIONS, _LONGEST_INTERRUPTION = 4, 400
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
    if above.endswith("-") and _is_in_a_code(above[-200:].rpartition(" ")[2], below.partition(" ")[0]):
        return above
    head, tail = _BROKEN_WORD.search(above[-40:]), _WORD.match(below)
    if not (head and tail):
        return None
    if f"{head[1]}-{tail[0]}".lower() in known_compounds:
        return above
    if tail[0][0].islower():
        return above[:-1]
    return above if head[1][-1].islower() else None


def _is_in_a_code(head: str, tail: str) -> bool:
    """The hyphen of an address, a date or a number such as INV-2024 is its own."""
    is_address = head[-2:-1].isalnum() and tail[:1].isalnum() and _ADDRESS.search(head + tail)
    return bool(is_address or _CODE.fullmatch(f"{head}\n{tail}"))


def unbroken(blocks: list[Block]) -> list[Block]:
    """Captions and footers that interrupt a sentence between two columns move to the end of the page."""
    flow: list[Block] = []
    set_aside: list[Block] = []
    at = 0
    while at < len(blocks):
        flow.append(blocks[at])
        between = _interruptions(blocks[at], blocks[at + 1 : at + 2 + _MOST_INTERRUPTIONS])
        set_aside += between
        at += 1 + len(between)
    return flow + sorted(set_aside, key=lambda block: block.box[1])


def _interruptions(block: Block, following: list[Block]) -> list[Block]:
    if "\n" not in block.text or not (block.text[-1].islower() or block.text[-1] in ",-"):
        return []
    left, _, right, bottom = block.box
    for count, other in enumerate(following):
        if other.text[:1].islower() and "\n" in other.text:
            in_next_column = other.box[0] > (left + right) / 2 and other.box[1] < bottom
            return following[:count] if in_next_column else []
        if len(other.text) > _LONGEST_INTERRUPTION:
            break
    return []
