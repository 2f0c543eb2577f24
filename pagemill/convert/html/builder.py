"""Turns the start and end of each meaningful element into blocks."""

from collections.abc import Callable
from typing import Any

from selectolax.lexbor import LexborNode

from pagemill.convert.html import hints as hint
from pagemill.convert.html.code import code_block
from pagemill.convert.html.page import Attributes, Block, Kind, Nest, Page
from pagemill.convert.html.table import Cell, Table, span, whole_number
from pagemill.convert.html.writer import Closing, Writer

_MAX_NESTING = 12
_KINDS: dict[str, Kind] = {"p": "paragraph", "dt": "term"}


class Builder(Writer):
    """Adds to a writer what lies around blocks: headings, lists, quotes and tables."""

    def __init__(self, page: Page, base: str | None) -> None:
        super().__init__(page, base)
        self.has_h1 = False
        self._numbers: list[tuple[int, int] | None] = []  # the next number of each open list, and its step
        self._tables: list[Table] = []

    def _open_text(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        before = self._kind, self._level
        if tag[0] == "h":
            self._kind, self._level = "heading", int(tag[1])
            self.has_h1 |= tag == "h1"
        elif self._kind == "line" or tag == "dt":
            self._kind, self._level = _KINDS[tag], 0
        return self._close_text, before

    def _close_text(self, before: tuple[Kind, int]) -> None:
        self._kind, self._level = before

    def _pre(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        if block := code_block(node, self._nest):
            self._page.blocks.append(block)

    def _open_list(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        self._numbers.append(_numbering(node, attributes) if tag == "ol" else None)
        outer, blocks = self._nest, self._page.blocks
        if blocks and node.parent and node.parent.tag in ("ul", "ol"):  # Browsers hang it under the item before.
            self._nest = blocks[-1].nest
        return self._close_list, outer

    def _close_list(self, outer: Nest | None) -> None:
        self._numbers.pop()
        self._nest = outer

    def _open_nest(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        marker = "> " if tag == "blockquote" else ": " if tag == "dd" else "- "
        if tag == "li" and self._numbers and (numbering := self._numbers[-1]):
            number, step = whole_number(attributes.get("value"), numbering[0]), numbering[1]
            marker, self._numbers[-1] = f"{number}. ", (number + step, step)
        outer = self._nest
        if outer and outer.depth >= _MAX_NESTING:
            self._nest = Nest(marker, outer.parent, outer.depth)
        else:
            self._nest = Nest(marker, outer, outer.depth + 1 if outer else 1)
        return self._close_nest, outer

    def _close_nest(self, outer: Nest | None) -> None:
        self._nest = outer

    def _open_table(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        self._open_tables += 1
        self._tables.append(Table(is_layout=attributes.get("role") in ("presentation", "none"), is_aria=tag != "table"))
        page = self._page
        return self._close_table, (len(page.blocks), len(page.regions), len(page.clues), len(page.microdata))

    def _close_table(self, state: tuple[int, int, int, int]) -> None:
        page, table = self._page, self._tables.pop()
        self._open_tables -= 1
        first_block, first_region, first_clue, first_datum = state
        inside = page.regions[first_region:]
        hidden = {block for it in inside if it.hints & hint.HIDDEN for block in page.blocks[it.start : it.end]}
        block = table.as_block(self._nest, hidden)
        if block:
            if table.is_aria:  # Unlike a <table>, it can hold text outside its cells.
                taken = hidden.union(*(cell.blocks for row in table.rows for cell in row))
                table.caption = [one for one in page.blocks[first_block:] if one not in taken]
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

    def _open_aria_part(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        if not (self._tables and self._tables[-1].is_aria):
            return None
        if attributes["role"] == "row":
            return self._open_row(node, tag, attributes)
        spans = {name: attributes.get(f"aria-{name}") for name in ("colspan", "rowspan")}
        return self._open_cell(node, "th" if attributes["role"] in ("columnheader", "rowheader") else "td", spans)


def _numbering(node: LexborNode, attributes: Attributes) -> tuple[int, int]:
    if "reversed" not in attributes:
        return whole_number(attributes.get("start"), 1), 1
    return whole_number(attributes.get("start"), sum(child.tag == "li" for child in node.iter())), -1


Opener = Callable[[Any, LexborNode, str, Attributes], Closing]
OPENERS: dict[str, Opener] = {
    **dict.fromkeys(["p", "dt", "h1", "h2", "h3", "h4", "h5", "h6"], Builder._open_text),
    **dict.fromkeys(["ul", "ol", "menu"], Builder._open_list),
    **dict.fromkeys(["li", "dd", "blockquote"], Builder._open_nest),
    **dict.fromkeys(["td", "th", "caption"], Builder._open_cell),
    **dict.fromkeys(["pre", "xmp"], Builder._pre),
    "table": Builder._open_table,
    "tr": Builder._open_row,
    **dict.fromkeys(["b", "strong", "em", "i"], Writer.open_emphasis),
    **dict.fromkeys(["code", "kbd", "samp", "tt"], Writer.open_code),
    **dict.fromkeys(["input", "textarea"], Writer.field),
    "a": Writer.open_link,
    "button": Writer.open_button,
    "form": Writer.open_form,
    "br": Writer.line_break,
    "img": Writer.image,
    "svg": Writer.drawing,
    "select": Writer.select,
    "math": Writer.math,
}
# A table that is built of other elements, by their roles.
ROLE_OPENERS: dict[str | None, Opener] = {
    **dict.fromkeys(["table", "grid", "treegrid"], Builder._open_table),
    **dict.fromkeys(["row", "cell", "gridcell", "columnheader", "rowheader"], Builder._open_aria_part),
}
READ_WHOLE = frozenset({"pre", "xmp", "select", "math", "svg", "textarea"})  # Their openers read their children.
