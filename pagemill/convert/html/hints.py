"""What an element's tag, role, class and id say about it, as bit flags."""

import re
from functools import lru_cache

from selectolax.lexbor import LexborNode

from pagemill.convert.html.page import Attributes

# About a region.
CHROME = 1  # navigation, sharing, advertising
OVERLAY = 2  # consent banners and dialogs
ASIDE = 4  # sidebars and headers: chrome, though facts live there too
RELATED = 8  # other products and articles
COMMENTS = 16
HIDDEN = 32
PANEL = 64  # a tab or fold that a reader can open
MAIN = 128
ARTICLE = 256
FOOTER = 512
REGION = 1023
# About a fact.
PRICE = 1 << 10
OLD = 1 << 11  # a price that is not the one to pay
SKU = 1 << 12
BRAND = 1 << 13
AUTHOR = 1 << 14
DATE = 1 << 15
FACT = PRICE | SKU | BRAND | AUTHOR | DATE
# About how to read it.
CENTS = 1 << 16
ICON = 1 << 17
HEADER = 1 << 18
STRUCK = 1 << 19
RAISED = 1 << 20
LOWERED = 1 << 21
SMALL = 1 << 22
NOTE = 1 << 23  # a footnote's mark
LABELLED = 1 << 24  # it may be a picture with a label
BOX = 1 << 25  # a box to tick that is no <input>
LIST = 1 << 26
DRAWER = 1 << 27  # an overlay that may be no more than a fold of the text
SET_APART = CENTS | RAISED | LOWERED | SMALL

TAG_HINTS = {
    "nav": CHROME,
    "footer": FOOTER,
    "dialog": OVERLAY,
    "header": HEADER,
    "aside": ASIDE,
    "main": MAIN,
    "article": ARTICLE,
    "time": DATE,
    "ul": LIST,
    **dict.fromkeys(["del", "s", "strike"], STRUCK),
    "sup": RAISED,
    "sub": LOWERED,
    "small": SMALL,
}
ROLE_HINTS = {
    **dict.fromkeys(["navigation", "menu", "menubar", "search", "toolbar", "tooltip"], CHROME),
    **dict.fromkeys(["dialog", "alertdialog"], OVERLAY),
    **dict.fromkeys(["banner", "complementary"], ASIDE),
    **dict.fromkeys(["tabpanel", "region"], PANEL),
    **dict.fromkeys(["checkbox", "radio", "switch", "option"], BOX),
    "doc-noteref": NOTE,
    "contentinfo": FOOTER,
    "main": MAIN,
}

_WORDS = {
    FOOTER: "footer colophon copyright",
    CHROME: "nav navbar navigation navi menu menus submenu megamenu mainmenu topnav subnav sidenav "
    "breadcrumb breadcrumbs crumbs pagination pager paging share sharing sharedaddy social socials newsletter "
    "subscribe signup login signin ad ads advert advertisement adsense sponsored skip skiplink toolbar topbar "
    "minicart dropdown facet facets filter filters refinements toc tooltip respond tagcloud editsection "
    "headerlink",
    OVERLAY: "cookie cookies consent gdpr onetrust cookiebot cookieconsent cookiebar cookiebanner cookienotice "
    "cmplz modal popup popover dialog lightbox offcanvas flyout",
    OVERLAY | DRAWER: "drawer",
    ASIDE: "sidebar aside rail masthead",
    RELATED: "related relatedposts recommended recommendations recommendation recommend recs similar upsell upsells "
    "crosssell recently trending popular outbrain taboola suggestions also",
    COMMENTS: "comments comment commentlist disqus kommentare reviews",
    PANEL: "tab tabs tabpanel pane panel accordion collapse collapsible faq answer description specs specification "
    "specifications spoiler",
    PRICE: "price prices preis prix precio prezzo prijs pris cena preco priceblock",
    OLD: "old was strike strikethrough compare original rrp msrp list before previous save saving savings unit "
    "shipping delivery installment",
    SKU: "sku mpn artnr articlenumber itemnumber productcode partnumber",
    BRAND: "brand manufacturer vendor marke marque marca hersteller",
    AUTHOR: "author authors byline autor auteur writer username postedby",
    DATE: "date published pubdate datetime timestamp posted datum dateline postdate",
    CENTS: "cents cent decimal decimals fraction pence",
    RAISED: "superscript",
    LOWERED: "subscript",
    NOTE: "footnote fn fnref noteref reference cite",
    ICON: "icon icons symbols fa glyphicon bi",
}
_WORD_HINTS = {word: hint for hint, words in _WORDS.items() for word in words.split()}
_PAIRS = {
    RELATED: [("cross up", "sell sells selling"), ("more", "stories articles posts from"), ("read", "next")],
    STRUCK: [("line", "through"), ("text price", "strike strikethrough struck"), ("strike strikethrough", "price")],
    SKU: [("product item article part style", "code number no nr num id ref reference")],
}
_PAIR_HINTS = {
    (first, second): hint
    for hint, pairs in _PAIRS.items()
    for firsts, seconds in pairs
    for first in firsts.split()
    for second in seconds.split()
}
_WHOLE_NAMES = {
    **dict.fromkeys(
        ["header", "siteheader", "globalheader", "mainheader", "topheader", "mobileheader"], ASIDE | HEADER
    ),
    "secondary": ASIDE,
    **dict.fromkeys(["hidden", "hide", "dnone", "ishidden"], HIDDEN),
    **dict.fromkeys(["strike", "striked", "struck", "strikethrough", "linethrough"], STRUCK),
    **dict.fromkeys(["sup", "alignsuper"], RAISED),
}
_SHOWN_WHEN_WIDE = re.compile(r"(?:\b(?:sm|md|lg|xl)-|:!?)(?:block|flex|grid|inline|table|contents)")
# These say what a page has or is about (`has-sidebar`, `tag-cookies`), not what the element is.
_MODIFIERS = frozenset({"has", "with", "no", "without", "not", "tag", "category", "enable", "enabled", "layout"})
_NAMES_REMEMBERED = 60_000  # those of a few hundred sites, as a crawl mixes them
_WORD = re.compile("[a-z]+")
_HASH = re.compile(r"(?<![^\W_])[^\W_]*?\d(?!x\d)[a-zA-Z][^\W_]*")  # but not `ad300x250`
CAPITAL = re.compile("(?<=[a-z])(?=[A-Z])")
# A name with none of these words hints at nothing.
_TELLING = frozenset({*_WORD_HINTS, *(second for _, second in _PAIR_HINTS), *_WHOLE_NAMES, "none", "super", "through"})
_STYLES = {
    HIDDEN: re.compile(r"display:none|visibility:hidden|left:-\d{4}"),
    STRUCK: re.compile(r"line-through"),
    RAISED: re.compile(r"vertical-align:super"),
    LOWERED: re.compile(r"vertical-align:sub"),
}
# The attributes, beside class and id, that `attribute_hints` reads.
RARE_ATTRIBUTES = frozenset({"style", "role", "hidden", "rel", "data-testid", "data-test", "aria-pressed"})


def of_element(node: LexborNode) -> int:
    attributes = node.attributes
    names = name_hints(attributes.get("class") or "") | name_hints(attributes.get("id") or "")
    return TAG_HINTS.get(node.tag or "", 0) | names | attribute_hints(attributes)


def attribute_hints(attributes: Attributes) -> int:
    hints = ROLE_HINTS.get(role.lower(), 0) if (role := attributes.get("role")) else 0
    if "hidden" in attributes and attributes["hidden"] != "until-found":
        hints |= HIDDEN
    if style := attributes.get("style"):
        hints |= _style_hints(style[:2000])
    if "aria-pressed" in attributes:
        hints |= BOX
    if attributes.get("rel") == "author":
        hints |= AUTHOR
    if name := attributes.get("data-testid") or attributes.get("data-test"):
        hints |= name_hints(name)
    return hints


@lru_cache(maxsize=5000)
def _style_hints(style: str) -> int:
    style = "".join(style.lower().split())
    return sum(hint for hint, pattern in _STYLES.items() if pattern.search(style))


@lru_cache(maxsize=_NAMES_REMEMBERED)
def name_hints(names: str) -> int:
    """The hints in a `class` or `id`."""
    hints = 0
    for name in names.split():
        hints |= _hints_of_one(name)
    return hints & ~HIDDEN if hints & HIDDEN and _SHOWN_WHEN_WIDE.search(names) else hints


def _words(name: str) -> list[str]:
    return _WORD.findall(name if name.islower() else CAPITAL.sub(" ", name).lower())


def _long_words(generated: re.Match[str]) -> str:
    """A short word, such as the "ad" in `c41e07ad`, turns up in a generated name by chance."""
    return " ".join(word for word in _words(generated[0]) if len(word) > 3)


@lru_cache(maxsize=_NAMES_REMEMBERED)
def _hints_of_one(name: str) -> int:
    words = _words(name)
    if not _TELLING.isdisjoint(words):
        words = _words(_HASH.sub(_long_words, name))
    if _TELLING.isdisjoint(words) or "[" in name or ":" in name:  # Utility classes describe looks only.
        return 0
    hints = _WHOLE_NAMES.get("".join(words), 0)
    previous = ""
    for word in words:
        if word in _MODIFIERS:
            break
        hints |= _WORD_HINTS.get(word, 0) | _PAIR_HINTS.get((previous, word), 0)
        previous = word
    return hints
