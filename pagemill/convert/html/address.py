"""The address that a saved page names as its own."""

import re
from urllib.parse import urljoin, urlsplit

from pagemill.convert.html.limits import within_limits
from pagemill.errors import ItemError

# A site's root, in one language or by its file's name. DuckDB reads this pattern too.
HOME_PAGE = r"\w+://[^/?]*(/[a-z]{2}([-_][a-zA-Z]{2})?)?(/|/home/?|/(index|default)\.\w+)?"
# What browsers, SingleFile and HTTrack write at the top of a page that they save.
_SAVED_FROM = re.compile(
    r"<!--\s*(?:saved from url=\(\d+\)|Page saved with SingleFile\s+url:\s*)(\S+?)(?:\s|-->)"
    r"|<!--\s*Mirrored from (\S+) by HTTrack",
    re.I,
)
_TOP = 4096
_HEAD_END = re.compile(r"</head\s*>", re.I)
_NAMES_ITSELF = re.compile("canonical|og:url", re.I)
_LONGEST = 8192


def own_address(html: str) -> str | None:
    """Where it was saved from, or else its canonical link or `og:url`.

    Some sites name their home page on every page, so any other address comes before that one.
    """
    saved = _SAVED_FROM.search(html, 0, _TOP)
    if saved and (address := _absolute("", saved[1] or f"http://{saved[2].split('://')[-1]}")):
        return address
    head_end = _HEAD_END.search(html)
    head = html[: head_end.start()] if head_end else html
    # Frameworks that stream a page put these tags in its body.
    addresses = _declared(head) or (_declared(html) if head_end else [])
    return min(addresses, key=lambda it: bool(re.fullmatch(HOME_PAGE, it)), default=None)


def _declared(html: str) -> list[str]:
    if not _NAMES_ITSELF.search(html):
        return []
    from pagemill.convert.html.placing import parse  # Most who import this module never read a page.

    try:
        tree = parse(within_limits(html.encode(errors="replace")))
    except ItemError:  # Conversion will say what is wrong with the page.
        return []
    canonical, shared, base = (
        (node.attributes.get(attribute) or "").strip() if (node := tree.css_first(selector)) else ""
        for selector, attribute in (
            ('link[rel~="canonical" i][href]', "href"),
            ('meta[property="og:url" i][content], meta[name="og:url" i][content]', "content"),
            ("base[href]", "href"),
        )
    )
    base = _absolute("", base) or _absolute("", shared) or ""
    return [address for reference in (canonical, shared) if reference and (address := _absolute(base, reference))]


def _absolute(base: str, reference: str) -> str | None:
    """None unless it is a web address."""
    try:
        address = urljoin(base or "https:", reference)
        parts = urlsplit(address)
    except ValueError:
        return None
    is_whole = parts.scheme in ("http", "https") and parts.hostname and "{" not in address
    return address.replace(" ", "%20") if is_whole and address.isprintable() and len(address) <= _LONGEST else None
