"""The facts in a page's own elements: microdata, and nodes named like a price, SKU, brand, author or date."""

import re
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from pagemill.markdown import hints as hint
from pagemill.markdown.content import Content
from pagemill.markdown.json_ld import SCHEMA_ORG_KEYS
from pagemill.markdown.page import Clue, Page
from pagemill.markdown.text import MONEY, squeeze

_MAX_CLUES = 300
_OTHER_THINGS = re.compile(r"review|comment|breadcrumb|listitem|itemlist|website|imageobject|answer", re.I)
_OTHER_PROPERTIES = re.compile(r"isRelatedTo|isSimilarTo|isAccessory|publisher|seller|itemListElement", re.I)
_NAMED_THINGS = re.compile(r"product|article|posting|recipe|event|book", re.I)
_KEYS = {hint.PRICE: "price", hint.SKU: "sku", hint.BRAND: "brand", hint.AUTHOR: "author", hint.DATE: "published"}
_DIGIT = re.compile(r"\d")
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)|\d\d?[./]\d\d?[./]\d\d")


def microdata_facts(page: Page, content: Content) -> Iterator[tuple[str, str]]:
    for clue in page.microdata[:_MAX_CLUES]:
        attributes = clue.node.attributes
        names = (attributes.get("itemprop") or attributes.get("property") or "").lower().split()
        key = next((SCHEMA_ORG_KEYS[name] for name in names if name in SCHEMA_ORG_KEYS), None)
        if not key or _against(clue, content) & hint.RELATED:
            continue
        kind = _scope(clue.node)
        if kind is not None and (key not in ("name", "description") or _NAMED_THINGS.search(kind)):
            yield key, _value(clue.node)


def element_facts(page: Page, content: Content) -> Iterator[tuple[str, str]]:
    """Of each kind, the plausible node that is nearest to the page's title."""
    title = content.title or 0
    usable = [clue for clue in page.clues if not _against(clue, content) & (hint.RELATED | hint.OVERLAY)]

    def distance(clue: Clue) -> int:
        offset = clue.position - title
        return (offset if offset >= 0 else -3 * offset) + (100 if _against(clue, content) else 0)

    usable.sort(key=distance)
    for kind, key in _KEYS.items():
        for clue in [clue for clue in usable if clue.hints & kind][:12]:
            if kind == hint.PRICE and clue.hints & hint.OLD:
                continue
            value = _value(clue.node)
            if _is_plausible(kind, value):
                yield key, value
                break


def _against(clue: Clue, content: Content) -> int:
    return content.junk[clue.position] if clue.position < len(content.junk) else 0


def _scope(node: LexborNode) -> str | None:
    """The type of the item that a property belongs to, or None if that is not the page's subject."""
    kind, parent = "", node.parent
    for _ in range(40):
        if parent is None:
            break
        attributes = parent.attributes
        if "itemscope" in attributes:
            itemtype = attributes.get("itemtype") or "thing"
            if _OTHER_THINGS.search(itemtype) or _OTHER_PROPERTIES.search(attributes.get("itemprop") or ""):
                return None
            kind = kind or itemtype
        parent = parent.parent
    return kind


def _value(node: LexborNode) -> str:
    if "itemscope" in node.attributes:
        node = node.css_first("[itemprop=name]") or node
    attributes = node.attributes
    stated = attributes.get("content") or attributes.get("datetime") or (node.tag == "link" and attributes.get("href"))
    return squeeze(stated or node.text(separator=" ")[:2000])


def _is_plausible(kind: int, value: str) -> bool:
    if kind == hint.PRICE:
        return len(value) <= 50 and bool(MONEY.search(value))
    if kind == hint.DATE:
        return len(value) <= 70 and bool(_YEAR.search(value))
    if kind == hint.SKU:
        return 3 <= len(value) <= 50 and bool(_DIGIT.search(value))
    return 2 <= len(value) <= (90 if kind == hint.AUTHOR else 40)
