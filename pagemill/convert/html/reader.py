"""Reads HTML into a `Page` in one pass. It keeps its own stack, so no depth of nesting can overflow Python's."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from pagemill.convert.html import hints as hint
from pagemill.convert.html.builder import Attributes, Builder
from pagemill.convert.html.inline import SEAM, absolute
from pagemill.convert.html.limits import MAX_DEPTH, too_deep
from pagemill.convert.html.page import Clue, Page
from pagemill.convert.html.text import squeeze, word_set

_IGNORED = word_set(
    "-comment script style svg template iframe canvas audio video noembed noframes datalist textarea rp map source "
    "track"
)
_METADATA = frozenset({"meta", "link", "title"})
_BLOCKS = word_set(
    "address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 header hgroup hr legend li main menu nav noscript ol p pre section summary table "
    "tbody td tfoot th thead tr ul xmp"
)
_NO_CHILDREN = frozenset({"br", "hr", "img", "input"}) | Builder.READ_WHOLE
_NO_TEXT = frozenset({"head", "table", "tbody", "thead", "tr"})  # White space in them means nothing.
_NOTHING: Iterator[LexborNode] = iter(())
# In XHTML these may close themselves; read as HTML, they would swallow the page.
_SELF_CLOSED = re.compile(rb"<(script|title|textarea|iframe|style)(\s[^<>]{0,500})?/>", re.I)
_HIDING_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden|left\s*:\s*-\d{4}", re.I)
_MENU = hint.CHROME | hint.FOOTER | hint.OVERLAY | hint.HIDDEN | hint.RELATED | hint.HEADER
_MAX_MENU_CHECKS = 200
_ANNOTATIONS = frozenset({"style", "role", "hidden", "itemprop", "rel", "data-testid", "data-test", "property"})

# What to go back to when an element ends: its siblings, its closing step, its hints, and its first block and part.
_Frame = tuple[Iterator[LexborNode], tuple[Callable[[Any], None], Any] | None, int, bool, int, int]


def read_page(html: bytes, url: str | None, links: bool, skip_menus: bool) -> Page:
    """With `skip_menus`, what is plainly a menu is not read at all, which halves the work on most pages."""
    if b"xhtml" in html[:400].lower():
        html = _SELF_CLOSED.sub(rb"<\1\2></\1>", html)
    # With events on, each <option> makes the parser go through those before it.
    tree = LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)
    page = Page(html)
    page.json_ld = [it.text() for it in tree.tags("script") if "ld+json" in (it.attributes.get("type") or "").lower()]
    base = None
    if links:
        declared = tree.css_first("base[href]")
        base = (absolute(url or "", declared.attributes["href"]) if declared else "") or url or ""
    if tree.root:
        _walk(tree.root, page, Builder(page, base), _MENU if skip_menus else 0)
    return page


def _walk(root: LexborNode, page: Page, builder: Builder, skipped: int) -> None:
    """The hot loop of the converter: it runs for every node, so the common cases are written out in place."""
    blocks, parts, openers = page.blocks, builder.inline.parts, builder.openers
    name_hints, tag_hints = hint.name_hints, hint.TAG_HINTS
    stack: list[_Frame] = []
    siblings = root.iter(include_text=True)
    checks_left = _MAX_MENU_CHECKS
    touching = False  # the last thing read was the end of an element
    while True:
        for node in siblings:
            tag = node.tag or "-comment"
            if tag == "-text":
                text = node.text_content or ""
                if parts or not text.isspace():
                    parts.append(text)
                touching = False
                continue
            if tag in _IGNORED:
                continue
            attributes = node.attributes
            if tag in _METADATA:
                _note_metadata(page, node, tag, attributes)
                continue
            hints = tag_hints.get(tag, 0)
            if attributes and tag != "body":
                if names := attributes.get("class"):
                    hints |= name_hints(names)
                if (names := attributes.get("id")) and tag != "section" and tag[0] != "h":
                    hints |= name_hints(names)
                if not _ANNOTATIONS.isdisjoint(attributes):
                    hints |= _annotated(page, node, attributes)
            is_block = tag in _BLOCKS
            if is_block:
                if parts:
                    builder.flush()
            elif touching and parts:
                parts.append(SEAM)
            if hints & hint.HIDDEN and (hints | (stack[-1][2] if stack else 0)) & hint.PANEL:
                hints ^= hint.HIDDEN
            if hints & skipped and is_block and checks_left:
                checks_left -= 1
                if _is_menu(node, hints):
                    page.menus_skipped = True
                    continue
            if hints & hint.FACT:
                page.clues.append(Clue(node, hints, len(blocks)))
            opener = openers.get(tag) or (builder.open_cents if hints & hint.CENTS else None)
            first_block, first_part = len(blocks), len(parts)
            closing = opener(node, tag, attributes) if opener else None
            stack.append((siblings, closing, hints, is_block, first_block, first_part))
            siblings = _NOTHING if tag in _NO_CHILDREN else node.iter(True, tag in _NO_TEXT)
            touching = False
            if len(stack) > MAX_DEPTH:
                raise too_deep()
            break
        else:
            if not stack:
                builder.flush()
                return
            siblings, closing, hints, is_block, first_block, first_part = stack.pop()
            if is_block and parts:
                builder.flush()
            if closing:
                closing[0](closing[1])
            if hints & (hint.REGION | hint.ICON):
                builder.close_hinted(hints, first_block, first_part)
            touching = True


def _is_menu(node: LexborNode, hints: int) -> bool:
    """Many links and little else; or a dialog with very many, as consent forms have."""
    links = len(node.css("a"))
    if links < (20 if hints & hint.HEADER else 4) or node.css_first("h1, main, time") is not None:
        return False
    return bool(hints & hint.OVERLAY and links > 50) or len(node.text(strip=True)) <= 40 * links + 200


def _annotated(page: Page, node: LexborNode, attributes: Attributes) -> int:
    """The hints in the rarer attributes."""
    hints = hint.ROLE_HINTS.get((attributes.get("role") or "").lower(), 0)
    if "hidden" in attributes and attributes["hidden"] != "until-found":
        hints |= hint.HIDDEN
    if (style := attributes.get("style")) and _HIDING_STYLE.search(style):
        hints |= hint.HIDDEN
    if attributes.get("itemprop") or attributes.get("property"):
        page.microdata.append(Clue(node, 0, len(page.blocks)))
    if attributes.get("rel") == "author":
        hints |= hint.AUTHOR
    if name := attributes.get("data-testid") or attributes.get("data-test"):
        hints |= hint.name_hints(name)
    return hints


def _note_metadata(page: Page, node: LexborNode, tag: str, attributes: Attributes) -> None:
    if tag == "title":
        page.title = page.title or squeeze(node.text())
    elif attributes.get("itemprop"):
        page.microdata.append(Clue(node, 0, len(page.blocks)))
    if tag == "meta":
        name, content = attributes.get("property") or attributes.get("name"), attributes.get("content")
        if name and content:
            page.meta.setdefault(name.strip().lower(), content)
    elif tag == "link" and (attributes.get("rel") or "").lower() == "canonical":
        page.canonical = page.canonical or squeeze(attributes.get("href") or "")
