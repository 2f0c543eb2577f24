"""Reads HTML into a `Page` in one pass. It keeps its own stack, so no depth of nesting can overflow Python's."""

import re

from selectolax.lexbor import LexborNode

from pagemill.convert.html import hints as hint
from pagemill.convert.html.builder import OPENERS, READ_WHOLE, ROLE_OPENERS, Builder, Opener
from pagemill.convert.html.hints import BOX, FACT, HIDDEN, LABELLED, PANEL, RARE_ATTRIBUTES, name_hints
from pagemill.convert.html.inline import absolute
from pagemill.convert.html.limits import MAX_DEPTH, too_deep
from pagemill.convert.html.marks import SEAM
from pagemill.convert.html.page import Attributes, Block, Clue, Page
from pagemill.convert.html.placing import parse, place_content
from pagemill.convert.html.skipping import SKIPPABLE, Skipper
from pagemill.convert.html.styles import Styles
from pagemill.convert.html.text import squeeze, word_set
from pagemill.convert.html.writer import CLOSED_HINTS, Closing

_IGNORED = word_set("script style template canvas audio video noembed noframes datalist rp map source track")
_METADATA = word_set("meta link title")
_BLOCKS = word_set(
    "address article aside blockquote body caption center dd details dialog div dl dt fieldset figcaption figure "
    "footer form h1 h2 h3 h4 h5 h6 header hgroup hr iframe legend li main menu nav ol p pre section summary table "
    "tbody td tfoot th thead tr ul xmp"
)
_MAY_BE_ICONS = word_set("i span div td em b abbr")
# In XHTML these may close themselves; read as HTML, they would swallow the page.
_SELF_CLOSED = re.compile(rb"<(script|title|textarea|iframe|style)(\s[^<>]{0,500})?/>", re.I)
_ANNOTATIONS = RARE_ATTRIBUTES | {"itemprop", "property", "aria-label", "title", "aria-controls"}


# A tag's name, its hints, whether it is a block, its opener, and whether it holds no running text.
_Tag = tuple[str, int, bool, Opener | None, bool]


def _tags_by_id() -> dict[int, _Tag]:
    """A node's id is several times cheaper to get than its name."""
    tree, special = parse(b""), _IGNORED | _METADATA | {"iframe"}
    names = special | _BLOCKS | _MAY_BE_ICONS | OPENERS.keys() | hint.TAG_HINTS.keys()
    tags = ((it, hint.TAG_HINTS.get(it, 0), it in _BLOCKS, OPENERS.get(it), it in special) for it in names)
    return {tree.create_node(tag[0]).tag_id: tag for tag in tags}


_TEXT, _COMMENT = (node.tag_id for node in parse(b"<p>a<!---->").tags("p")[0].iter(include_text=True))
_TAGS: dict[int, _Tag] = _tags_by_id() | {_COMMENT: ("-comment", 0, False, None, True)}
_OTHER_TAG: _Tag = ("span", 0, False, None, False)

# What to go back to when an element ends: itself, its closing step, its hints, and its first block and part.
_Frame = tuple[LexborNode, Closing, int, bool, int, int]


def read_page(html: bytes, url: str | None, links: bool, skip_menus: bool) -> Page:
    """With `skip_menus`, what is plainly a menu or hidden is not read at all."""
    if b"xhtml" in html[:400].lower():
        html = _SELF_CLOSED.sub(rb"<\1\2></\1>", html)
    tree = parse(html)
    page = Page(html, tree)
    found = place_content(tree)
    for script in found["script"]:
        if "ld+json" in (script.attrs.get("type") or "").lower():
            page.json_ld.append(script.text())
        else:
            page.scripts.append(script)
    base = None
    if links:
        declared = tree.css_first("base[href]")
        base = (absolute(url or "", declared.attributes["href"]) if declared else "") or url or ""
    if tree.root:
        styles = Styles(found["style"])
        styles.apply_unnamed(tree.root)
        _walk(tree.root, page, Builder(page, base), styles, Skipper(found) if skip_menus else None)
    return page


def _walk(root: LexborNode, page: Page, builder: Builder, styles: Styles, skipper: Skipper | None) -> None:
    """The hot loop of the converter: it runs for every node, so the common cases are written out in place."""
    blocks, parts, flush, styled = page.blocks, builder.inline.parts, builder.flush, styles.rules.keys()
    tags, is_styled = _TAGS, bool(styled)
    stack: list[_Frame] = []
    folds: set[str] = set()  # the ids of what a reader can open
    node = root.first_child
    first_block = first_part = 0  # where an element with hints begins
    touching = False  # the last thing read was the end of an element
    while True:
        while node is None:
            if not stack:
                return flush()
            node, closing, hints, is_block, first_block, first_part = stack.pop()
            if is_block and parts:
                flush()
            if hints & CLOSED_HINTS:
                if closing and not is_block:
                    closing[0](closing[1])
                builder.close_hinted(node, hints, first_block, first_part, is_block)
                if closing and is_block:
                    closing[0](closing[1])
            elif closing:
                closing[0](closing[1])
            touching = True
            node = node.next
        tag_id = node.tag_id
        if tag_id == _TEXT:
            text = node.text_content or ""
            if not parts:
                if not text.isspace():
                    parts.append(text)
            elif text[:1].isdigit():
                builder.inline.add_number(node, text)
            else:
                parts.append(text)
            touching = False
            node = node.next
            continue
        tag, hints, is_block, opener, is_special = tags.get(tag_id, _OTHER_TAG)
        if is_special and (tag != "iframe" or not node.attrs.get("srcdoc")):
            if tag in _METADATA:
                _note_metadata(page, node, tag, node.attributes)
            node = node.next
            continue
        attributes = node.attributes
        if attributes:
            names, name = attributes.get("class"), attributes.get("id")
            if is_styled and ((names and not styled.isdisjoint(names.split())) or name in styled):
                styles.apply_at(node, attributes)
                attributes = node.attributes
            if names:
                hints |= name_hints(names)
            if name and tag != "section" and tag[0] != "h":
                hints |= name_hints(name) | (PANEL if name in folds else 0)
            if not _ANNOTATIONS.isdisjoint(attributes):
                hints |= _annotated(page, node, tag, attributes, folds)
                if not opener and (opener := ROLE_OPENERS.get(attributes.get("role"))):
                    is_block = True
            if hints and tag == "body":
                hints = 0
        if is_block:
            if parts:
                flush()
        elif touching and parts:
            parts.append(SEAM)
        if hints:
            if hints & HIDDEN and ((hints | (stack[-1][2] if stack else 0)) & PANEL or _answers(blocks, is_block)):
                hints ^= HIDDEN
            if hints & SKIPPABLE and is_block and skipper and skipper.skips(node, hints, builder.has_h1):
                page.menus_skipped = True
                node = node.next
                continue
            if hints & FACT:
                page.clues.append(Clue(node, hints, len(blocks)))
            if hints & BOX and tag != "input":
                builder.box(node, attributes)
            first_block, first_part = len(blocks), len(parts)
        closing = opener(builder, node, tag, attributes) if opener else None
        child = None if opener and tag in READ_WHOLE else node.first_child
        touching = child is None
        if touching and not (closing or hints or is_block):
            node = node.next
            continue
        stack.append((node, closing, hints, is_block, first_block, first_part))
        node = child
        if len(stack) > MAX_DEPTH:
            raise too_deep()


def _answers(blocks: list[Block], is_block: bool) -> bool:
    """What is hidden right under a question is its answer, which a click unfolds."""
    return is_block and bool(blocks) and blocks[-1].plain.rstrip("+*▼▾›> ").endswith(("?", "？"))


def _annotated(page: Page, node: LexborNode, tag: str, attributes: Attributes, folds: set[str]) -> int:
    """The hints in the rarer attributes."""
    hints = 0 if RARE_ATTRIBUTES.isdisjoint(attributes) else hint.attribute_hints(attributes)
    if attributes.get("itemprop") or attributes.get("property"):
        page.microdata.append(Clue(node, 0, len(page.blocks)))
    is_labelled = "aria-label" in attributes or "title" in attributes
    if is_labelled and tag in _MAY_BE_ICONS and attributes.get("role") in (None, "img", "cell"):
        hints |= LABELLED
    if "aria-controls" in attributes and "aria-haspopup" not in attributes:
        folds.add(attributes["aria-controls"] or "")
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
