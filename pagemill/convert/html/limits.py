"""Refuses, before parsing, the pages on which an HTML parser takes quadratic time or memory."""

import re
from collections import Counter

from pagemill.convert.html.text import word_set
from pagemill.errors import ItemError

MAX_DEPTH = 10_000
MAX_ELEMENTS = 500_000
_MAX_OPEN_FORMATTING = 400

_FORMATTING = re.compile(rb"<(/?)(?:b|big|code|em|font|i|nobr|s|small|strike|strong|tt|u)(?:\s[^<>]*)?>", re.I)
_OPENS_FORMATTING = re.compile(
    rb"<(?=[bcefinstuBCEFINSTU])(?i:[bisu]|big|code|em|font|nobr|small|str(?:ike|ong)|tt)[\s>]"
)
_TAG = re.compile(
    rb"<(?:(script|style|textarea)\b.*?(?:</\1|\Z)|!--.*?(?:-->|\Z)|(/?)([a-z][^\s/<>]*+)[^<>]*+>)", re.I | re.S
)
# Tags with no content, and tags that the next of their kind closes.
_NEVER_DEEPEN = word_set(
    "a area base body br col colgroup dd dt embed form head hr html img input li link meta option optgroup p param "
    "rp rt source tbody td tfoot th thead tr track wbr path circle rect line polygon polyline ellipse stop use"
)
_CLOSED_WITH_PARAGRAPH = frozenset({"p", "li", "td", "th", "tr", "dd", "dt"})


def within_limits(html: bytes, scan_above: int = 2 * MAX_DEPTH) -> bytes:
    """The HTML to parse. Two counts clear an ordinary page, so only unusual ones are scanned.

    A page with fewer tags than `scan_above` parses fast enough, and our reader then refuses it by its true depth.
    """
    tags = html.count(b"<")
    if tags > _MAX_OPEN_FORMATTING and len(_OPENS_FORMATTING.findall(html)) > _MAX_OPEN_FORMATTING:
        html = _without_runaway_formatting(html)
    if tags > scan_above and tags - html.count(b"</") > scan_above:
        _scan(html)
    return html


def too_deep() -> ItemError:
    return ItemError(f"its HTML is nested deeper than the limit of {MAX_DEPTH:,} elements")


def _without_runaway_formatting(html: bytes) -> bytes:
    """A parser copies every unclosed <b> or <font> into each later paragraph. The text loses nothing without them."""
    slashes = _FORMATTING.findall(html)
    return _FORMATTING.sub(b"", html) if len(slashes) - 2 * slashes.count(b"/") > _MAX_OPEN_FORMATTING else html


def _scan(html: bytes) -> None:
    """Estimates the parser's stack of open elements."""
    stack: list[str] = []
    open_count: Counter[str] = Counter()
    elements = 0
    for match in _TAG.finditer(html):
        if not match[3]:
            continue
        name = match[3].decode().lower()
        if match[2]:
            while open_count[name]:
                closed = stack.pop()
                open_count[closed] -= 1
                if closed == name:
                    break
            continue
        elements += 1
        if elements > MAX_ELEMENTS:
            raise ItemError(f"its HTML has more than the limit of {MAX_ELEMENTS:,} elements")
        if name in _CLOSED_WITH_PARAGRAPH:
            while stack and stack[-1] == "span":
                open_count[stack.pop()] -= 1
        if name not in _NEVER_DEEPEN:
            stack.append(name)
            open_count[name] += 1
            if len(stack) > MAX_DEPTH:
                raise too_deep()
