"""A page as a flat list of blocks, with the spans of them that its elements cover."""

from dataclasses import dataclass, field
from typing import Literal

from selectolax.lexbor import LexborHTMLParser, LexborNode

SENTENCE = 70  # characters outside links from which a block reads as prose

Attributes = dict[str, str | None]
Offer = dict[str, str]  # by the keys of the front matter
Kind = Literal["paragraph", "line", "heading", "code", "table", "term"]


@dataclass(slots=True, eq=False)
class Nest:
    """A list item, definition or quote that blocks sit in."""

    marker: str
    parent: "Nest | None"
    depth: int


@dataclass(slots=True, eq=False)
class Block:
    kind: Kind
    text: str  # Markdown, less the marks of its heading level and its nests
    plain: str  # the same without link targets, so that `links` does not change what is kept
    size: int  # characters that a reader sees
    linked: int  # those of them inside links
    nest: Nest | None
    level: int = 0  # of a heading
    anchors: str = ""  # the text of its links, less that of its buttons


@dataclass(slots=True)
class Region:
    """The blocks of one element, and what its tag, role and names hint at."""

    start: int
    end: int
    hints: int


@dataclass(slots=True)
class Clue:
    """An element that may hold a fact."""

    node: LexborNode
    hints: int
    position: int  # the index of the block in which it starts


@dataclass(slots=True)
class Page:
    html: bytes
    tree: LexborHTMLParser
    menus_skipped: bool = False
    notes: frozenset[str] | None = None  # the numbers of its footnotes, once they have been looked for
    title: str = ""
    canonical: str = ""
    blocks: list[Block] = field(default_factory=list)
    regions: list[Region] = field(default_factory=list)  # inner ones first
    clues: list[Clue] = field(default_factory=list)
    microdata: list[Clue] = field(default_factory=list)
    meta: dict[str, str] = field(default_factory=dict)
    json_ld: list[str] = field(default_factory=list)
    scripts: list[LexborNode] = field(default_factory=list)  # all but JSON-LD
    chosen: list[str] = field(default_factory=list)  # the labels and values of selected options and ticked boxes
