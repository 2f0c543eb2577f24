"""The facts in a page's own elements: microdata, and nodes named like a price, SKU, brand, author or date."""

import re
from collections.abc import Callable, Iterator
from itertools import islice

from selectolax.lexbor import LexborNode

from pagemill.convert.html import hints as hint
from pagemill.convert.html.content import Content
from pagemill.convert.html.inline import Inline
from pagemill.convert.html.json_ld import SCHEMA_ORG_KEYS, Facts
from pagemill.convert.html.marks import SEAM
from pagemill.convert.html.page import Clue, Offer, Page
from pagemill.convert.html.text import MONEY, squeeze

_MAX_CLUES = 300
_OTHER_THINGS = re.compile(r"review|comment|breadcrumb|listitem|itemlist|website|imageobject|answer", re.I)
_OTHER_PROPERTIES = re.compile(r"isRelatedTo|isSimilarTo|isAccessory|publisher|seller|itemListElement", re.I)
_NAMED_THINGS = re.compile(r"product|article|posting|recipe|event|book", re.I)
_HINTS = {"price": hint.PRICE, "sku": hint.SKU, "brand": hint.BRAND, "author": hint.AUTHOR, "published": hint.DATE}
_ELSEWHERE = hint.RELATED | hint.OVERLAY | hint.COMMENTS
_LISTING = 6
_OFFERED = ("price", "highest_price", "currency", "availability")
_NOTE = re.compile(r"\^\d+")
_ONLY_LABEL = re.compile(r"(?:(?:posted|written|by|von|par|author|autor|brands?|marke)\W*)+", re.I)
_CODE = re.compile(r"(?:\D{0,25}[\s:#])?((?=\S*\d)[\w./-]{3,})")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d\d?[./]\d\d?[./]\d\d")


def microdata_facts(page: Page, content: Content, choose: Callable[[list[Offer]], Facts]) -> Facts:
    offers: dict[int, Offer] = {}
    for clue in page.microdata[:_MAX_CLUES]:
        attributes = clue.node.attributes
        names = (attributes.get("itemprop") or attributes.get("property") or "").lower().split()
        key = next((SCHEMA_ORG_KEYS[name] for name in names if name in SCHEMA_ORG_KEYS), None)
        if key is None or key in ("text", "description") or _against(clue, content) & hint.RELATED:
            continue
        if not (scope := _scope(clue.node)):
            continue
        kind, item = scope
        value = _amount_text(page, clue.node) if key == "price" else _value(clue.node)
        if key in _OFFERED or kind.lower().endswith("offer"):
            if value:
                offers.setdefault(item, {}).setdefault(key, value)
        elif key != "name" or _NAMED_THINGS.search(kind):
            yield key, value
    yield from choose([*offers.values()])


def shown_price(page: Page, content: Content) -> str:
    return next((price for _, price in element_facts(page, content, {"price"})), "")


def element_facts(page: Page, content: Content, keys: set[str], near: bool = False) -> Facts:
    """For each key, the plausible node that is nearest to the page's title; with `near`, only if it is close by."""
    title = content.title or 0

    def distance(clue: Clue) -> int:
        offset = clue.position - title
        return (offset if offset >= 0 else -3 * offset) + (100 if _against(clue, content) else 0)

    for key in sorted(keys):
        clues = [clue for clue in page.clues if clue.hints & _HINTS[key] and not _against(clue, content) & _ELSEWHERE]
        if key in ("price", "sku") and _is_listing(clues, content):
            continue
        if near:
            clues = [clue for clue in clues if distance(clue) < 20]
        for clue in sorted(clues, key=distance)[:12]:
            if value := _price(page, clue.node) if key == "price" else _plausible(key, _value(clue.node)):
                yield key, value
                break


def _is_listing(clues: list[Clue], content: Content) -> bool:
    """Where the first price is marked up like many others, it is one item's among them and not the page's."""
    shown = [clue for clue in clues if not _against(clue, content)]
    looks = [
        (it.node.attributes.get("class"), it.node.parent and it.node.parent.attributes.get("class")) for it in shown
    ]
    return len({clue.position for clue, look in zip(shown, looks, strict=True) if look == looks[0]}) >= _LISTING


def _price(page: Page, node: LexborNode) -> str:
    """The one amount in a node, less any that is struck out. A node with several leaves it to its children."""
    if any(_is_old(outer) for outer in islice(_ancestry(node), 3)):
        return ""
    amounts = set(MONEY.findall(text := _shown_text(page, node)))
    return amounts.pop() if len(amounts) == 1 and len(text) <= 80 else ""


def _amount_text(page: Page, node: LexborNode) -> str:
    return node.attributes.get("content") or _shown_text(page, node) or _value(node)


def _shown_text(page: Page, node: LexborNode) -> str:
    """With its cents in place, and without old prices and footnote marks."""
    if len(node.text()) > 2000:
        return ""
    inline = Inline(page)
    _gather(node, inline, depth=6)
    return _NOTE.sub("", inline.take()[1])


def _gather(node: LexborNode, inline: Inline, depth: int) -> None:
    for child in node.iter(include_text=True):
        if text := child.text_content:
            if text[0].isdigit():
                inline.add_number(child, text)
            else:
                inline.parts.append(text)
        elif depth and child.is_element_node and child.tag not in ("script", "style") and not _is_old(child):
            start, hints = len(inline.parts), hint.of_element(child)
            if not hints & hint.HIDDEN:
                _gather(child, inline, depth - 1)
            if hints & hint.SET_APART:
                inline.set_apart(start, child, hints)
            inline.parts.append(" " if child.tag == "br" else SEAM)


def _is_old(node: LexborNode) -> bool:
    hints = hint.of_element(node)
    return bool(hints & hint.STRUCK or (hints & hint.OLD and (hints & hint.PRICE or node.tag == "span")))


def _ancestry(node: LexborNode | None) -> Iterator[LexborNode]:
    while node is not None:
        yield node
        node = node.parent


def _against(clue: Clue, content: Content) -> int:
    return content.junk[clue.position] if clue.position < len(content.junk) else 0


def _scope(node: LexborNode) -> tuple[str, int] | None:
    """The type and identity of the item that a property belongs to, or None if that is not the page's subject."""
    scope = None
    for parent in islice(_ancestry(node.parent), 40):
        if parent.is_element_node and "itemscope" in parent.attrs:
            attributes = parent.attributes
            itemtype = attributes.get("itemtype") or "thing"
            if _OTHER_THINGS.search(itemtype) or _OTHER_PROPERTIES.search(attributes.get("itemprop") or ""):
                return None
            scope = scope or (itemtype, parent.mem_id)
    return scope or ("", 0)


def _value(node: LexborNode) -> str:
    if "itemscope" in node.attributes:
        node = node.css_first("[itemprop=name]") or node
    attributes = node.attributes
    stated = attributes.get("content") or attributes.get("datetime") or (node.tag == "link" and attributes.get("href"))
    return squeeze(stated or node.text(separator=" ")[:2000])


def _plausible(key: str, value: str) -> str:
    if key == "published":
        return value if len(value) <= 70 and _YEAR.search(value) else ""
    if key == "sku":
        return match[1] if len(value) <= 60 and (match := _CODE.fullmatch(value)) else ""
    if _ONLY_LABEL.fullmatch(value):
        return ""
    return value if 2 <= len(value) <= (90 if key == "author" else 30) and value[0].isalpha() else ""
