"""What an element's tag, role, class and id say about it, as bit flags."""

import re
from functools import lru_cache

# About a region.
CHROME = 1  # navigation, footers, sharing, advertising
OVERLAY = 2  # consent banners and dialogs
ASIDE = 4  # sidebars and headers: chrome, though facts live there too
RELATED = 8  # other products and articles
COMMENTS = 16
HIDDEN = 32
PANEL = 64  # a tab or fold that a reader can open
MAIN = 128
ARTICLE = 256
REGION = 511
# About a fact.
PRICE = 1 << 9
OLD = 1 << 10
SKU = 1 << 11
BRAND = 1 << 12
AUTHOR = 1 << 13
DATE = 1 << 14
CENTS = 1 << 15
FACT = PRICE | SKU | BRAND | AUTHOR | DATE
ICON = 1 << 16

TAG_HINTS = {
    "nav": CHROME,
    "footer": CHROME,
    "dialog": OVERLAY,
    "aside": ASIDE,
    "main": MAIN,
    "article": ARTICLE,
    "time": DATE,
}
ROLE_HINTS = {
    **dict.fromkeys(["navigation", "contentinfo", "menu", "menubar", "search", "toolbar", "tooltip"], CHROME),
    **dict.fromkeys(["dialog", "alertdialog"], OVERLAY),
    **dict.fromkeys(["banner", "complementary"], ASIDE),
    **dict.fromkeys(["tabpanel", "region"], PANEL),
    "main": MAIN,
}

_WORDS = {
    CHROME: "nav navbar navigation navi menu menus submenu megamenu mainmenu topnav subnav sidenav footer colophon "
    "breadcrumb breadcrumbs crumbs pagination pager paging share sharing sharedaddy social socials newsletter "
    "subscribe signup login signin ad ads advert advertisement adsense sponsored skip skiplink toolbar topbar "
    "minicart dropdown facet facets filter filters refinements toc tooltip copyright respond tagcloud editsection "
    "headerlink",
    OVERLAY: "cookie cookies consent gdpr onetrust cookiebot cookieconsent cookiebar cookiebanner cookienotice cmp cmplz "
    "modal popup popover dialog lightbox drawer offcanvas flyout",
    ASIDE: "sidebar aside rail masthead secondary",
    RELATED: "related relatedposts recommended recommendations recommendation recommend recs similar upsell upsells "
    "crosssell recently trending popular outbrain taboola suggestions also",
    COMMENTS: "comments comment commentlist disqus kommentare reviews testimonials",
    PANEL: "tab tabs tabpanel pane panel accordion collapse collapsible faq answer description specs specification "
    "specifications spoiler",
    PRICE: "price prices preis prix precio prezzo prijs pris cena preco priceblock",
    OLD: "old was strike strikethrough compare original rrp msrp list before previous save saving savings unit "
    "shipping delivery installment",
    SKU: "sku mpn artnr articlenumber itemnumber productcode partnumber",
    BRAND: "brand manufacturer vendor marke marque marca hersteller",
    AUTHOR: "author authors byline autor auteur writer username postedby",
    DATE: "date published pubdate datetime timestamp posted datum dateline postdate",
    CENTS: "cents decimal decimals fraction",
    ICON: "icon icons symbols",
}
_WORD_HINTS = {word: hint for hint, words in _WORDS.items() for word in words.split()}
_PHRASES = [
    (ASIDE, re.compile(r"^(?:(?:site|global|main|top|mobile) )?header$")),
    (RELATED, re.compile(r"\b(?:(?:cross|up) sells?|more (?:stories|articles|posts|from)|read next)\b")),
    (SKU, re.compile(r"\b(?:product|item|article|part|model|style) (?:code|number|no|nr|num|id|ref|reference)\b")),
    (ARTICLE, re.compile(r"^(?:entry|post|article|story) (?:content|body|text)$")),
    (HIDDEN, re.compile(r"^(?:hidden|hide|d none|is hidden)$")),
]
_SHOWN_WHEN_WIDE = re.compile(r"\b(?:sm|md|lg|xl)[:-](?:block|flex|grid|inline|table)")
# These say what a page has or is about (`has-sidebar`, `tag-cookies`), not what the element is.
_MODIFIERS = frozenset({"has", "with", "no", "without", "not", "tag", "category", "enable", "enabled", "layout"})
_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")


@lru_cache(maxsize=20_000)
def name_hints(names: str) -> int:
    """The hints in a `class` or `id`."""
    hints = 0
    for name in names.split():
        hints |= _hints_of_one(name)
    return hints & ~HIDDEN if hints & HIDDEN and _SHOWN_WHEN_WIDE.search(names) else hints


@lru_cache(maxsize=20_000)
def _hints_of_one(name: str) -> int:
    if "[" in name or ":" in name:  # utility classes describe looks only
        return 0
    phrase = " ".join(_WORD.findall(name)).lower()
    hints = 0
    for word in phrase.split():
        if word in _MODIFIERS:
            return hints
        hints |= _WORD_HINTS.get(word, 0)
    for hint, pattern in _PHRASES:
        if pattern.search(phrase):
            hints |= hint
    return hints
