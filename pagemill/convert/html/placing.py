"""Moves into place what a browser or a framework's script would put there. No script is run."""

import re
from collections import defaultdict
from contextlib import suppress

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode, SelectolaxError

from pagemill.convert.html.limits import within_limits
from pagemill.convert.html.styles import Styles

# React streams a boundary B:n or a placeholder P:n first, and its content as the segment S:n later.
_AWAITS_SEGMENT = re.compile(r"(.*)([BP]):([0-9a-f]+)")
_NEEDS_SCRIPTS = re.compile(r"java\s?script|\bjs\b|browser|navigateur|navegador|браузер", re.I)
_LONGEST_NOTICE = 600
_MAX_FRAME_DEPTH = 3
_MAX_SEGMENTS = 2000
_LONGEST_FALLBACK = 500  # nodes

ByTag = dict[str | None, list[LexborNode]]


def parse(html: bytes) -> LexborHTMLParser:
    # With events on, each <option> makes the parser go through those before it.
    return LexborHTMLParser(html, options=LexborDocumentOptions.WO_EVENTS)


def place_content(tree: LexborHTMLParser, frames_left: int = _MAX_FRAME_DEPTH) -> ByTag:
    """Returns the elements that the reader needs too, for each search of the tree costs 3% of a conversion."""
    found = _by_tag(tree)
    if templates := found["template"]:
        _place_segments(tree, templates)
    if roots := list(filter(_is_shadow_root, templates)):
        for template in roots:  # It grows by those that each holds.
            roots += filter(_is_shadow_root, _attach_shadow_root(template))
        found = _by_tag(tree)
    for frame in found["iframe"] if frames_left else ():
        if source := frame.attrs.get("srcdoc"):
            _fill_frame(frame, source, frames_left - 1)
    for noscript in found["noscript"]:
        _open_noscript(noscript)
    for math in found["math"]:
        _drop_drawn_copy(math)
    return found


def _by_tag(tree: LexborHTMLParser) -> ByTag:
    found = defaultdict(list)
    for node in tree.css("script, style, template, iframe, noscript, math, h1, main, time, [itemprop]"):
        nodes = found[node.tag]
        if not nodes or nodes[-1].mem_id != node.mem_id:  # A node comes once for each selector that it matches.
            nodes.append(node)
    return found


def _children(node: LexborNode) -> list[LexborNode]:
    return list(node.iter(include_text=True))


def _replace_children(parent: LexborNode, children: list[LexborNode]) -> None:
    for child in _children(parent):
        child.remove(recursive=False)
    for child in children:
        parent.insert_child(child, move=True)


def _place_segments(tree: LexborHTMLParser, templates: list[LexborNode]) -> None:
    waiting = [(it, match) for it in templates if (match := _AWAITS_SEGMENT.fullmatch(it.id or ""))]
    segments = {it.id: it for it in tree.css('[id*="S:"]')} if waiting else {}
    for template, match in waiting[:_MAX_SEGMENTS]:
        if segment := segments.pop(f"{match[1]}S:{match[3]}", None):
            if match[2] == "B":
                _drop_fallback(template)
            with suppress(SelectolaxError):  # A segment cannot be moved into itself.
                for child in _children(segment):
                    template.insert_before(child, move=True)


def _drop_fallback(template: LexborNode) -> None:
    """It runs to the comment that closes the boundary, and may hold boundaries of its own."""
    fallback, depth, node = [], 1, template.next
    while node is not None and len(fallback) < _LONGEST_FALLBACK:
        if node.is_comment_node:
            comment = node.comment_content or ""
            depth += comment.startswith("$") - (comment == "/$")
        if not depth:
            for it in fallback:
                it.remove(recursive=False)
            return
        fallback.append(node)
        node = node.next


def _is_shadow_root(template: LexborNode) -> bool:
    return "shadowrootmode" in template.attrs or "shadowroot" in template.attrs


def _attach_shadow_root(template: LexborNode) -> list[LexborNode]:
    """Gives the host the children that a reader sees, and returns the templates among them."""
    host = template.parent
    root = next(iter(template.template_fragments()), None)  # Inside <svg> or <math> it is no template.
    if host is None or root is None:
        return []
    template.remove(recursive=False)
    Styles(sheets := root.css("style")).apply_all(root)
    for sheet in sheets:
        sheet.remove(recursive=False)
    inner = root.css("template")
    slotted = defaultdict(list)
    for child in _children(host):
        if not child.is_comment_node:
            slotted[child.attributes.get("slot") or ""].append(child)
    for slot in root.css("slot"):
        children = slotted.pop(slot.attributes.get("name") or "", [])
        if any(child.is_element_node or child.text().strip() for child in children):
            _replace_children(slot, children)
    _replace_children(host, _children(root))
    return inner


def _fill_frame(frame: LexborNode, source: str, frames_left: int) -> None:
    inner = parse(within_limits(source.encode(), scan_above=0))
    styles = Styles(place_content(inner, frames_left)["style"])
    if inner.body:
        styles.apply_all(inner.body)
        inner.strip_tags(["style", "title"])
        _replace_children(frame, _children(inner.body))


def _open_noscript(noscript: LexborNode) -> None:
    """Its content is read, unless it only asks for scripts. Its image replaces the stand-in beside it."""
    text = noscript.text().strip()
    if text and len(text) < _LONGEST_NOTICE and _NEEDS_SCRIPTS.search(text):
        noscript.attrs["hidden"] = ""
    elif (image := noscript.css_first("img")) and image.attributes.get("width") not in ("0", "1"):
        alt = image.attributes.get("alt")
        for neighbour in _neighbours(noscript):
            stand_in = neighbour.css_first("img") if neighbour.tag != "noscript" else None
            if stand_in and (its_alt := stand_in.attributes.get("alt")) and alt in (its_alt, None, ""):
                image.attrs["alt"] = its_alt
                stand_in.remove()
                return


def _neighbours(node: LexborNode) -> list[LexborNode]:
    """The elements just before and after it, with no text between."""
    return [near for side in ("prev", "next") if (near := _beside(node, side)) and near.is_element_node]


def _beside(node: LexborNode, side: str) -> LexborNode | None:
    near = getattr(node, side)
    while near is not None and (near.is_comment_node or near.is_empty_text_node):
        near = getattr(near, side)
    return near


def _drop_drawn_copy(math: LexborNode) -> None:
    """KaTeX, MathJax and MediaWiki wrap the MathML for screen readers, and draw a copy beside that wrapper."""
    wrapper = math.parent
    if wrapper is None or _beside(math, "prev") or _beside(math, "next"):
        return
    for copy in _neighbours(wrapper):
        if copy.attributes.get("aria-hidden") == "true":
            copy.remove(recursive=False)
            wrapper.attrs["style"] = ""
