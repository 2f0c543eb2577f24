"""Writes the elements that lie within a block, and ends blocks."""

import re
from collections.abc import Callable
from typing import Any

from selectolax.lexbor import LexborNode

from pagemill.convert.html import controls
from pagemill.convert.html import hints as hint
from pagemill.convert.html.digits import ends_in_digit
from pagemill.convert.html.inline import Inline, absolute
from pagemill.convert.html.marks import BREAK, CENTS, SHUT
from pagemill.convert.html.mathml import formula
from pagemill.convert.html.page import Attributes, Block, Kind, Nest, Page, Region
from pagemill.convert.html.text import squeeze

Closing = tuple[Callable[[Any], None], Any] | None  # what to call, and with what, when the element ends

# An element with one of these needs `close_hinted`.
CLOSED_HINTS = hint.REGION | hint.ICON | hint.LABELLED | hint.STRUCK | hint.SET_APART
_FILE_NAME = re.compile(r"\.(?:jpe?g|png|gif|webp|svg)$", re.I)
_IMAGE_SOURCES = ("data-src", "data-lazy-src", "data-original", "src")
_LONGEST_LIGATURE = 30
_MOST_STRUCK_BLOCKS = 200
_MOST_ICON_PARTS = 30
_LETTER = re.compile(r"[^\W_]")
_DIGIT = re.compile(r"\d")


class Writer:
    def __init__(self, page: Page, base: str | None) -> None:
        self.inline = Inline(page)
        self._page = page
        self._base = base  # None when links are not kept
        self._kind: Kind = "line"
        self._level = 0
        self._nest: Nest | None = None
        self._open_tables = 0
        self._link: str | None = None  # the target of the open link, which is empty where none is kept
        self._link_start = 0
        self._is_button = False
        self._linked = 0
        self._anchors = ""
        self._flushes = 0
        self._in_code = False
        self._blank_fields = self._filled_fields = 0

    def flush(self) -> None:
        """Ends the block that is being gathered."""
        if not self.inline.parts:
            return
        is_in_link = self._link is not None
        if is_in_link:
            self._end_link_text()
            self._link_start = 0
        text, plain = self.inline.take()
        if plain:
            size = len(plain)
            linked = size if is_in_link or self._linked > size else self._linked
            block = Block(self._kind, text, plain, size, linked, self._nest, self._level, self._anchors)
            self._page.blocks.append(block)
        self._linked, self._anchors = 0, ""
        self._flushes += 1

    def close_hinted(self, node: LexborNode, hints: int, first_block: int, first_part: int, is_block: bool) -> None:
        if len(self._page.blocks) > first_block:
            self._close_blocks(hints, first_block, first_part)
            return
        parts = self.inline.parts
        if hints & (hint.HIDDEN | hint.CHROME) and (
            hints & hint.HIDDEN or "".join(parts[first_part:]).strip() in ("¶", "#", "[edit]")
        ):
            del parts[first_part:]
            return
        if hints & (hint.ICON | hint.LABELLED):
            self._close_icon(node, hints, first_part)
        if hints & hint.SET_APART and len(parts) > first_part:
            self.inline.set_apart(first_part, node, hints)
        if hints & hint.STRUCK and len(parts) > first_part:
            self.inline.strike(first_part)
        if is_block:
            self.flush()

    def _close_blocks(self, hints: int, first_block: int, first_part: int) -> None:
        blocks = self._page.blocks
        self.flush()
        start = first_block + 1 if first_part else first_block  # It shares that block with the text before it.
        if hints & hint.REGION and start < len(blocks):
            self._page.regions.append(Region(start, len(blocks), hints))
        if hints & hint.STRUCK:
            for block in blocks[start : start + _MOST_STRUCK_BLOCKS]:
                if block.kind not in ("table", "code"):
                    block.text, block.plain = _struck(block.text), _struck(block.plain)
        elif hints & hint.CENTS and start and start == len(blocks) - 1:
            self._join_cents(blocks[-2], blocks[-1])

    def _join_cents(self, whole: Block, cents: Block) -> None:
        """Two blocks that a style sheet sets side by side."""
        is_bare = whole.text == whole.plain and whole.size < 20 and cents.size < 8
        is_in_region = any(it.end == len(self._page.blocks) for it in self._page.regions[-1:])
        if is_bare and whole.nest is cents.nest and not (self._open_tables or is_in_region):
            self.inline.parts.append(f"{whole.text}{CENTS}{cents.plain}{SHUT}")
            text = self.inline.take()[0]
            if text.startswith((f"{whole.text}.", f"{whole.text},")):
                self._page.blocks.pop()
                whole.text, whole.plain, whole.size = text, text, len(text)

    def _close_icon(self, node: LexborNode, hints: int, first_part: int) -> None:
        parts = self.inline.parts
        if len(parts) > first_part + _MOST_ICON_PARTS:
            return
        text = "".join(parts[first_part:]).strip()
        is_ligature = hints & hint.ICON and text.islower() and " " not in text and len(text) < _LONGEST_LIGATURE
        if (_LETTER.search(text) and not is_ligature) or text in (controls.YES, controls.NO):
            return
        attributes = node.attributes
        is_picture = hints & hint.ICON or node.tag == "i" or "role" in attributes or self._open_tables
        words = self._icon_words(node, attributes)
        words = words if is_picture or _DIGIT.search(words) else ""
        if is_ligature and (words or "_" in text):
            del parts[first_part:]
        if words:
            parts.append(f" {words} ")

    def _icon_words(self, node: LexborNode, attributes: Attributes) -> str:
        """In a table an icon is a value. Elsewhere, that of a link or button names an action, which is no fact."""
        if self._link is not None and not self._open_tables:
            return ""
        is_decoration = attributes.get("aria-hidden") == "true" and not self._open_tables
        label = "" if is_decoration else controls.icon_label(node, attributes)
        may_be_value = (self._open_tables or self._nest) and self._link is None
        return label or (controls.icon_sign(node, attributes) if may_be_value and not _has_spoken_twin(node) else "")

    def drawing(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        if words := self._icon_words(node, attributes):
            self.inline.parts.append(f" {words} ")

    def open_emphasis(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        if self._level or self._in_code or (tag == "i" and hint.name_hints(attributes.get("class") or "") & hint.ICON):
            return None
        return self._close_emphasis, (self._flushes, len(self.inline.parts), 1 if tag in ("i", "em") else 2)

    def _close_emphasis(self, state: tuple[int, int, int]) -> None:
        if state[0] == self._flushes and len(self.inline.parts) > state[1]:
            self.inline.emphasise(state[1], state[2])

    def open_code(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        if self._in_code:
            return None
        self._in_code = True
        return self._close_code, (self._flushes, len(self.inline.parts))

    def _close_code(self, state: tuple[int, int]) -> None:
        self._in_code = False
        if state[0] == self._flushes and len(self.inline.parts) > state[1]:
            self.inline.code(state[1])

    def open_link(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        if self._link is not None or "href" not in attributes:
            return None
        self._link = "" if self._base is None else absolute(self._base, attributes["href"])
        self._link_start = len(self.inline.parts)
        return self._close_link, None

    def open_button(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        """A button's label counts as link text, unless it opens a fold: then it is that fold's title."""
        if self._link is not None or "aria-expanded" in attributes:
            return None
        self.inline.parts.append(" ")
        self._link, self._link_start, self._is_button = "", len(self.inline.parts), True
        return self._close_link, None

    def _close_link(self, _: None) -> None:
        if len(self.inline.parts) > self._link_start:
            self._end_link_text()
        self._link, self._is_button = None, False

    def _end_link_text(self) -> None:
        text = self.inline.seen_from(self._link_start)
        self._linked += len(text)
        if not self._is_button:
            self._anchors += text
        if self._link:
            self.inline.link(self._link_start, self._link)

    def line_break(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        if self.inline.parts:
            self.inline.parts.append(" " if self._level else BREAK)

    def image(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        alt = attributes.get("alt") or attributes.get("aria-label") or (self._open_tables and attributes.get("title"))
        if not alt and self._open_tables and self._link is None and (sign := controls.picture_sign(attributes)):
            self.inline.parts.append(f" {sign} ")
        elif alt and (alt := squeeze(alt)) and not _FILE_NAME.search(alt) and attributes.get("width") not in ("0", "1"):
            base = self._base
            sources = () if base is None else (absolute(base, attributes.get(name)) for name in _IMAGE_SOURCES)
            self.inline.image(alt, next(filter(None, sources), ""))

    def math(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        text = formula(node)
        self.inline.parts.append(f" {text}" if ends_in_digit("".join(self.inline.parts[-4:])) else text)

    def select(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        chosen = node.css("option[selected]")
        for option in chosen:
            self._page.chosen += [option.text(), option.attributes.get("value") or ""]
        self.inline.parts.append(f" {controls.options_text(node.css('option'), chosen)} ")

    def field(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        text = controls.field_text(node, tag, attributes)
        if text == "":
            self._blank_fields += tag == "textarea" or attributes.get("type") in ("email", "password")
        elif text:
            self._filled_fields += text != controls.UNTICKED
            self.inline.parts.append(f" {text} ")
        if text == controls.TICKED:
            self._page.chosen.append(attributes.get("value") or "")

    def box(self, node: LexborNode, attributes: Attributes) -> None:
        if "aria-checked" in attributes or (controls.is_chosen(attributes) and node.text(strip=True)):
            self.inline.parts.append(f" {controls.TICKED if controls.is_chosen(attributes) else controls.UNTICKED} ")

    def open_form(self, node: LexborNode, tag: str, attributes: Attributes) -> Closing:
        return self._close_form, (len(self._page.blocks), self._blank_fields, self._filled_fields)

    def _close_form(self, state: tuple[int, int, int]) -> None:
        """A form that waits for an address, a password or a message says nothing, unless it has figures."""
        start, blank, filled = state
        blocks = self._page.blocks[start:]
        is_blank = self._blank_fields > blank and self._filled_fields == filled
        if is_blank and 0 < len(blocks) < 40 and not any(_DIGIT.search(it.plain) for it in blocks):
            self._page.regions.append(Region(start, start + len(blocks), hint.CHROME))


def _struck(text: str) -> str:
    return "\n".join(line and f"~~{line.replace('~~', '')}~~" for line in text.split("\n"))


def _has_spoken_twin(icon: LexborNode) -> bool:
    """An icon beside words for screen readers needs none of ours."""
    twin = icon.next
    return twin is not None and any(name in (twin.attributes.get("class") or "") for name in ("sr-only", "visually"))
