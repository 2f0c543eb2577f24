"""A short YAML header with one value for each fact that a page states about itself."""

import json
import re
from collections.abc import Iterable, Iterator

from pagemill.convert.html.clues import element_facts, microdata_facts
from pagemill.convert.html.content import Content
from pagemill.convert.html.json_ld import json_ld_facts
from pagemill.convert.html.labels import labelled_facts, script_fact
from pagemill.convert.html.offers import Shop
from pagemill.convert.html.page import Page
from pagemill.convert.html.text import SURROGATE, letters, squeeze

_ORDER = (
    "title name brand price highest_price currency availability sku product_id mpn gtin isbn model color rating "
    "reviews author published modified starts ends location employer site url description text"
)
_META = {
    "name": "og:title twitter:title dc.title citation_title",
    "brand": "product:brand og:brand brand",
    "price": "product:sale_price:amount product:price:amount og:price:amount price",
    "currency": "product:price:currency og:price:currency",
    "availability": "product:availability og:availability",
    "sku": "product:retailer_item_id product:sku sku",
    "author": "author article:author dc.creator dcterms.creator citation_author parsely-author sailthru.author",
    "published": "article:published_time og:published_time date dc.date dc.date.issued dcterms.date dcterms.created "
    "citation_publication_date citation_date pubdate publishdate publish-date parsely-pub-date sailthru.date",
    "modified": "article:modified_time og:updated_time",
    "site": "og:site_name",
    "description": "description og:description",
}
_META_KEYS = [(name, key) for key, names in _META.items() for name in names.split()]
_LONGEST_VALUE = 300
_LONGEST = {"description": 600, "text": 20_000}
_THIN_BODY = 1000
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_TIME_OF_DAY = re.compile(r"(?<=^\d{4}-\d\d-\d\d)[T ]\d.*")
_NEEDS_QUOTES = re.compile(r"""^[-?:,\[\]{}#&*!|>'"%@`=<]|: | #|:$""")
_LABEL = re.compile(r"^(?:[^\d:]{2,20}:(?!//) ?|(?:written |posted )?by |sku )(?=.)", re.I)
_AUTHOR_LABEL = re.compile(r"\b(?:by|von|par|por|da|door|przez|auth?or)\W*$", re.I)
_ZERO = re.compile(r"\D*0[0.,]*\D*")


def front_matter(page: Page, content: Content, body: str) -> str:
    """Empty for a page without text, unless its data describes a product or an article."""
    facts = _facts(page, content)
    if not body and not facts.keys() & {"price", "sku", "gtin", "text"} and not _has_subject(page, facts):
        return ""
    _drop_repeats(facts, body)
    lines = [f"{key}: {_yaml(facts[key])}" for key in _ORDER.split() if key in facts]
    return "\n".join(["---", *lines, "---"]) if lines else ""


def _has_subject(page: Page, facts: dict[str, str]) -> bool:
    return bool(page.json_ld) and "name" in facts and bool(facts.keys() & {"brand", "author", "starts", "employer"})


def _facts(page: Page, content: Content) -> dict[str, str]:
    """The first value found stands, so the sources go from the most to the least reliable."""
    facts: dict[str, str] = {}

    def add(candidates: Iterable[tuple[str, str]]) -> None:
        for key, value in candidates:
            is_another_range = key == "highest_price" and next(reversed(facts), "") != "price"
            if key not in facts and not is_another_range and (value := _cleaned(key, value)):
                facts[key] = value

    add(_declared(page, content))
    add(element_facts(page, content, {"price", "sku"} - facts.keys()))
    is_product = "product" in page.meta.get("og:type", "") or bool(facts.keys() & {"price", "sku"})
    if is_product:
        add(labelled_facts(page, content, {"sku", "brand"} - facts.keys()))
        add(element_facts(page, content, {"brand"} - facts.keys(), near=True))
        add((key, script_fact(page.html, key)) for key in ("sku", "brand") if key not in facts)
    # Further down a product's page, names and dates belong to its reviews.
    add(element_facts(page, content, {"author", "published"} - facts.keys(), near=is_product))
    return facts


def _declared(page: Page, content: Content) -> Iterator[tuple[str, str]]:
    yield "title", page.title
    yield "url", page.canonical or page.meta.get("og:url", "")
    shop = Shop(page, content)
    if page.json_ld:
        heading = page.blocks[content.title].plain if content.title is not None else ""
        titles = letters(page.title + heading + page.meta.get("og:title", ""))
        yield from json_ld_facts(page.json_ld, titles, shop.facts)
    yield from microdata_facts(page, content, shop.facts)
    yield from ((key, page.meta[name]) for name, key in _META_KEYS if name in page.meta)
    if _AUTHOR_LABEL.search(page.meta.get("twitter:label1", "")):
        yield "author", page.meta.get("twitter:data1", "")


def _cleaned(key: str, value: str) -> str:
    value = squeeze(SURROGATE.sub("", _TAG.sub(" ", value) if key in _LONGEST else value))
    if key == "availability":
        value = value.rpartition("/")[2]
    elif key in ("sku", "product_id", "author"):
        value = _LABEL.sub("", value)
    elif key in ("published", "modified"):
        value = _TIME_OF_DAY.sub("", value)
    if key == "price" and _ZERO.fullmatch(value):
        return ""
    if key == "published" and value.startswith(("0000", "0001", "1970-01-01")):
        return ""
    if key in ("author", "brand") and value.startswith(("http:", "https:")):
        return ""
    if value.lower() in ("null", "none", "undefined", "n/a"):
        return ""
    longest = _LONGEST.get(key, _LONGEST_VALUE)
    return value if len(value) <= longest else value[:longest].rsplit(" ", 1)[0] + "…"


def _drop_repeats(facts: dict[str, str], body: str) -> None:
    title = letters(facts.get("title", ""))
    for key in ("name", "site"):
        if key in facts and letters(facts[key]) in title:
            del facts[key]
    for key, same in [("modified", "published"), ("highest_price", "price"), ("product_id", "sku"), ("mpn", "sku")]:
        if key in facts and facts[key] == facts.get(same):
            del facts[key]
    for key in facts.keys() & _LONGEST:
        adds_little = len(body) > _THIN_BODY and (key == "text" or "price" not in facts)
        probes = (facts[key][start : start + 25] for start in (0, 30, 60))
        if adds_little or any(probe in body or probe in facts.get("title", "") for probe in probes if probe):
            del facts[key]


def _yaml(value: str) -> str:
    return json.dumps(value, ensure_ascii=False) if _NEEDS_QUOTES.search(value) else value
