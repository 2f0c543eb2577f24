"""Turns the start and end of each meaningful element into blocks."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from selectolax.lexbor import LexborNode

from pagemill.convert.html import hints as hint
from pagemill.convert.html.code import code_block
from pagemill.convert.html.inline import BREAK, Inline, absolute
from pagemill.convert.html.page import Block, Kind, Nest, Page, Region
from pagemill.convert.html.table import Cell, Table, span
from pagemill.convert.html.text import has_money, squeeze

Attributes = dict[str, str | None]
Closing = tuple[Callable[[Any], None], Any] | None  # what to call, and with what, when the element ends

_MAX_NESTING = 12
_MAX_OPTIONS = 25
_EMPHASIS = {"b": "**", "strong": "**", "em": "*", "i": "*", "del": "~~", "s": "~~", "strike": "~~"}
_KINDS: dict[str, Kind] = {"p": "paragraph", "dt": "term"}
_FILE_NAME = re.compile(r"\.(?:jpe?g|png|gif|webp|svg)$", re.I)


@dataclass(slots=True)
class _Link:
    first_part: int
    target: str


class Builder:
    READ_WHOLE = frozenset({"pre", "xmp", "select", "math"})  # their openers read their children

    def __init__(self, page: Page, base: str | None) -> None:
        self.inline = Inline()
        self._page = page
        self._base = base  # None when links are not kept
        self._kind: Kind = "line"
        self._level = 0
        self._nest: Nest | None = None
        self._numbers: list[int | None] = []  # the next number of each open list
        self._tables: list[Table] = []
        self._link: _Link | None = None
        self._linked = 0
        self._flushes = 0
        self._in_code = False

    @property
    def openers(self) -> dict[str, Callable[[LexborNode, str, Attributes], Closing]]:
        return {tag: getattr(self, name) for tag, name in _OPENERS.items()}

    def flush(self) -> None:
        """Ends the block that is being gathered."""
        if not self.inline.parts:
            return
        if self._link:
            self._end_link_text(self._link)
            self._link.first_part = 0
        text, plain = self.inline.take()
        if plain:
            size = len(plain)
            linked = size if self._link else min(self._linked, size)
            self._page.blocks.append(Block(self._kind, text, plain, size, linked, self._nest, self._level))
        self._linked = 0
        self._flushes += 1

    def close_hinted(self, hints: int, first_block: int, first_part: int) -> None:
        """Notes the element's region. One that lies within a block is judged at once."""
        blocks = self._page.blocks
        if len(blocks) > first_block:
            self.flush()
            start = first_block + 1 if first_part else first_block  # It shares that block with the text before it.
            if start < len(blocks):
                self._page.regions.append(Region(start, len(blocks), hints))
        elif hints & (hint.HIDDEN | hint.ICON | hint.CHROME):
            text = "".join(self.inline.parts[first_part:]).strip()
            is_glyph = hints & hint.ICON and text.islower() and "_" in text
            if hints & hint.HIDDEN or is_glyph or (hints & hint.CHROME and text in ("¶", "#", "[edit]")):
                del self.inline.parts[first_part:]

    def open_cents(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        return self._close_raised, (self._flushes, len(self.inline.parts), True)

    def _open_sup(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        is_cents = bool(hint.name_hints(attributes.get("class") or "") & (hint.CENTS | hint.PRICE))
        return self._close_raised, (self._flushes, len(self.inline.parts), is_cents)

    def _close_raised(self, state: tuple[int, int, bool]) -> None:
        if state[0] == self._flushes:
            self.inline.raised(state[1], state[2])

    def _open_text(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        before = self._kind, self._level
        if tag[0] == "h":
            self._kind, self._level = "heading", int(tag[1])
        elif self._kind == "line" or tag == "dt":
            self._kind, self._level = _KINDS[tag], 0
        return self._close_text, before

    def _close_text(self, before: tuple[Kind, int]) -> None:
        self._kind, self._level = before

    def _open_emphasis(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        if self._level or self._in_code:
            return None
        return self._close_emphasis, (self._flushes, len(self.inline.parts), _EMPHASIS[tag])

    def _close_emphasis(self, state: tuple[int, int, str]) -> None:
        if state[0] == self._flushes and len(self.inline.parts) > state[1]:
            self.inline.emphasise(state[1], state[2])

    def _open_code(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        if self._in_code:
            return None
        self._in_code = True
        return self._close_code, (self._flushes, len(self.inline.parts))

    def _close_code(self, state: tuple[int, int]) -> None:
        self._in_code = False
        if state[0] == self._flushes and len(self.inline.parts) > state[1]:
            self.inline.code(state[1])

    def _open_link(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        if self._link or "href" not in attributes:
            return None
        target = "" if self._base is None else absolute(self._base, attributes["href"])
        self._link = _Link(len(self.inline.parts), target)
        return self._close_link, self._link

    def _open_button(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        """A button's label counts as link text, unless it opens a fold: then it is that fold's title."""
        if self._link or "aria-expanded" in attributes:
            return None
        self.inline.parts.append(" ")
        self._link = _Link(len(self.inline.parts), "")
        return self._close_link, self._link

    def _close_link(self, link: _Link) -> None:
        self._end_link_text(link)
        self._link = None

    def _end_link_text(self, link: _Link) -> None:
        self._linked += self.inline.size_from(link.first_part)
        if link.target:
            self.inline.link(link.first_part, link.target)

    def _break(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        if self.inline.parts:
            self.inline.parts.append(" " if self._level else BREAK)

    def _image(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        alt = squeeze(attributes.get("alt") or "")
        if alt and not _FILE_NAME.search(alt) and attributes.get("width") not in ("0", "1"):
            sources = (attributes.get(name) for name in ("data-src", "src")) if self._base is not None else ()
            self.inline.image(alt, next(filter(None, (absolute(self._base or "", src) for src in sources)), ""))

    def _select(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        """A few options are sizes or colours. Many are countries or months, unless they carry prices."""
        options = node.css("option")
        if len(options) <= _MAX_OPTIONS or has_money(options[1].text()):
            self.inline.parts.append(f" {' / '.join(filter(None, (squeeze(it.text()) for it in options)))} ")

    def _math(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        source = node.css_first("annotation")
        tex = source.text() if source else attributes.get("alttext")
        self.inline.parts.append(f"${tex.strip()}$" if tex else node.text())

    def _pre(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        if block := code_block(node, self._nest):
            self._page.blocks.append(block)

    def _open_list(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        start = (attributes.get("start") or "").strip()
        self._numbers.append(None if tag != "ol" else 0 if start == "0" else span(start))
        outer, blocks = self._nest, self._page.blocks
        if blocks and node.parent and node.parent.tag in ("ul", "ol"):  # Browsers hang it under the item before.
            self._nest = blocks[-1].nest
        return self._close_list, outer

    def _close_list(self, outer: Nest | None) -> None:
        self._numbers.pop()
        self._nest = outer

    def _open_nest(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        marker = "> " if tag == "blockquote" else ": " if tag == "dd" else "- "
        if tag == "li" and self._numbers and (number := self._numbers[-1]) is not None:
            marker, self._numbers[-1] = f"{number}. ", number + 1
        outer = self._nest
        if outer and outer.depth >= _MAX_NESTING:
            self._nest = Nest(marker, outer.parent, outer.depth)
        else:
            self._nest = Nest(marker, outer, outer.depth + 1 if outer else 1)
        return self._close_nest, outer

    def _close_nest(self, outer: Nest | None) -> None:
        self._nest = outer

    def _open_table(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        self._tables.append(Table(is_layout=attributes.get("role") in ("presentation", "none")))
        page = self._page
        return self._close_table, (len(page.blocks), len(page.regions), len(page.clues), len(page.microdata))

    def _close_table(self, state: tuple[int, int, int, int]) -> None:
        page, table = self._page, self._tables.pop()
        first_block, first_region, first_clue, first_datum = state
        inside = page.regions[first_region:]
        hidden = {block for it in inside if it.hints & hint.HIDDEN for block in page.blocks[it.start : it.end]}
        block = table.as_block(self._nest, hidden)
        if block:
            page.blocks[first_block:] = [*table.caption, block]
            del page.regions[first_region:]
            for clue in (*page.clues[first_clue:], *page.microdata[first_datum:]):
                clue.position = len(page.blocks) - 1

    def _open_row(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        if self._tables:
            self._tables[-1].rows.append([])

    def _open_cell(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        if not self._tables:
            return None
        table = self._tables[-1]
        if tag == "caption":
            return self._close_cell, (table.caption, len(self._page.blocks))
        if not table.rows:
            return None
        in_head = len(table.rows) == 1 and bool((row := node.parent) and row.parent and row.parent.tag == "thead")
        cell = Cell([], tag == "th" or in_head, span(attributes.get("colspan")), span(attributes.get("rowspan")))
        table.rows[-1].append(cell)
        return self._close_cell, (cell.blocks, len(self._page.blocks))

    def _close_cell(self, state: tuple[list[Block], int]) -> None:
        state[0].extend(self._page.blocks[state[1] :])


_OPENERS = {
    **dict.fromkeys(["p", "dt", "h1", "h2", "h3", "h4", "h5", "h6"], "_open_text"),
    **dict.fromkeys(_EMPHASIS, "_open_emphasis"),
    **dict.fromkeys(["code", "kbd", "samp", "tt"], "_open_code"),
    **dict.fromkeys(["ul", "ol", "menu"], "_open_list"),
    **dict.fromkeys(["li", "dd", "blockquote"], "_open_nest"),
    **dict.fromkeys(["td", "th", "caption"], "_open_cell"),
    **dict.fromkeys(["pre", "xmp"], "_pre"),
    "a": "_open_link",
    "button": "_open_button",
    "sup": "_open_sup",
    "br": "_break",
    "img": "_image",
    "select": "_select",
    "math": "_math",
    "table": "_open_table",
    "tr": "_open_row",
}
