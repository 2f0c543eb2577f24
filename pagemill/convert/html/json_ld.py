"""The facts in a page's JSON-LD. Any shape of JSON, and any that is broken, is read as far as it goes."""

import html
import re
from collections.abc import Callable, Iterator
from typing import Any

from pagemill.convert.html.js_values import JSON
from pagemill.convert.html.page import Offer
from pagemill.convert.html.text import letters

_MAX_OBJECTS = 2000
_MAX_OFFERS = 300
_LONGEST_TEXT = 20_000
_WRAPPING = re.compile(r"^\s*(?://|/\*)?\s*(?:<!--|<!\[CDATA\[)\s*(?:\*/)?")
_TRAILING_COMMA = re.compile(r",\s*+(?=[}\]])")
_PRODUCT = re.compile(r"product(?:group|model)?$|vehicle|^car$|^book$|application$")
_WORK = re.compile(r"article|posting|recipe|event|course|movie|question|review$|report|howto|episode")
_PAGE = re.compile(r"page$|video|creativework")

_PRODUCT_KEYS = {
    "name": "name",
    "brand": "brand",
    "manufacturer": "brand",
    "sku": "sku",
    "productid": "product_id",
    "mpn": "mpn",
    **dict.fromkeys(["gtin", "gtin8", "gtin12", "gtin13", "gtin14"], "gtin"),
    "isbn": "isbn",
    "model": "model",
    "color": "color",
}
_OFFER_KEYS = {
    "price": "price",
    "lowprice": "price",
    "highprice": "highest_price",
    "pricecurrency": "currency",
    "availability": "availability",
    "sku": "sku",
}
_WORK_KEYS = {
    "headline": "name",
    "author": "author",
    "creator": "author",
    "datepublished": "published",
    "dateposted": "published",
    "datecreated": "published",
    "uploaddate": "published",
    "datemodified": "modified",
    "description": "description",
    "articlebody": "text",
    "publisher": "site",
    "startdate": "starts",
    "enddate": "ends",
    "location": "location",
    "hiringorganization": "employer",
}
_RATING_KEYS = {"ratingvalue": "rating", "reviewcount": "reviews", "ratingcount": "reviews"}
# The same vocabulary serves microdata.
SCHEMA_ORG_KEYS = _PRODUCT_KEYS | _OFFER_KEYS | _WORK_KEYS | _RATING_KEYS

_VARIANT_KEYS = _PRODUCT_KEYS | _OFFER_KEYS | {"url": "url", "size": "size"}
_OTHER_PRICE = re.compile("list|strike|msrp|srp|minimum", re.I)

_Object = dict[str, Any]
Facts = Iterator[tuple[str, str]]


def json_ld_facts(scripts: list[str], titles: str, choose: Callable[[list[Offer]], Facts]) -> Facts:
    """Pairs of a front-matter key and a value, best first. `titles` holds the letters of the page's titles."""
    objects = [found for script in scripts for found in _objects(_parse(script))]
    by_id = {it["@id"]: it for it in objects if isinstance(it.get("@id"), str) and "name" in it}
    product = _own_product(products := [it for it in objects if _is(it, _PRODUCT)], titles)
    if product:
        # Some shops list each variant as a product of the same name.
        variants = [it for it in products if it.get("name") == product.get("name") and "offers" in it] or [product]
        offers = [offer for variant in variants for offer in _offers(variant, by_id)][:_MAX_OFFERS]
        own = dict(reversed([*_values(product, _PRODUCT_KEYS | _WORK_KEYS, by_id)]))
        if len(offers) > 1:
            yield from choose(offers)
            varying = {key for key in own if len({offer.get(key) for offer in offers}) > 1 and key != "name"}
            own = {key: value for key, value in own.items() if len(variants) == 1 or key not in varying}
        yield from own.items()
        if len(offers) == 1:
            yield from choose(offers)
        yield from _values(_first(product.get("aggregaterating")), _RATING_KEYS, by_id)
    for work in [it for it in objects if _is(it, _WORK) and not (product and "reviewrating" in it)][:1]:
        yield from _values(work, _WORK_KEYS | {"name": "name"}, by_id)
        yield from choose(_offers(work, by_id))
    for page in [it for it in objects if _is(it, _PAGE)][:2]:
        yield from _values(page, _WORK_KEYS, by_id)


def _parse(script: str) -> Any:
    text = _WRAPPING.sub("", script.strip(), count=1).strip()
    for mend in (str, lambda broken: _TRAILING_COMMA.sub("", broken), html.unescape):
        try:
            return JSON.raw_decode(mend(text))[0]
        except (ValueError, RecursionError):
            continue
    return None


def _objects(data: Any) -> list[_Object]:
    """The things that the page says it is about. Those inside lists of other things are not."""
    found, pending = [], [data]
    for value in pending:
        if len(pending) > _MAX_OBJECTS:
            break
        if isinstance(value, list):
            pending.extend(value[: _MAX_OBJECTS // 4])
        elif thing := _first(value):
            found.append(thing)
            pending.extend(thing[key] for key in ("@graph", "mainentity") if key in thing)
    return found


def _first(value: Any) -> _Object:
    value = value[0] if isinstance(value, list) and value else value
    return {key.lower(): item for key, item in value.items()} if isinstance(value, dict) else {}


def _is(thing: _Object, kind: re.Pattern[str]) -> bool:
    types = thing.get("@type")
    return any(
        isinstance(it, str) and kind.search(it.lower()) for it in (types if isinstance(types, list) else [types])
    )


def _own_product(products: list[_Object], titles: str) -> _Object | None:
    """Of several products, the one that the title names. A page that lists many has none of its own."""
    names = [letters(_text(product.get("name"), {})) for product in products]
    named = [product for product, name in zip(products, names, strict=True) if name and name in titles]
    if named:
        return max(named, key=lambda it: ("offers" in it, len(_text(it.get("name"), {}))))
    return products[0] if products and len(set(names)) <= 2 else None


def _each(value: Any) -> list[_Object]:
    return [thing for it in (value[:_MAX_OFFERS] if isinstance(value, list) else [value]) if (thing := _first(it))]


def _offers(thing: _Object, by_id: dict[str, _Object], depth: int = 3) -> list[Offer]:
    """One for each variant and seller. What an offer does not state, it has from the thing that holds it."""
    prices = [it for it in _each(thing.get("pricespecification")) if not _OTHER_PRICE.search(str(it.get("pricetype")))]
    stated = [
        pair
        for part in (thing, *prices[:1], _first(thing.get("itemoffered")))
        for pair in _values(part, _VARIANT_KEYS, by_id)
    ]
    own = dict(reversed(stated))
    variants = [it for it in _each(thing.get("hasvariant")) if "offers" in it]
    parts = variants or _each(thing.get("offers")) if depth else []
    offers = [offer for part in parts for offer in _offers(part, by_id, depth - 1)][:_MAX_OFFERS]
    if not any("price" in offer for offer in offers):
        offers = offers or [{}]
    elif "highest_price" in own and len(offers) == 1:
        return [offers[0] | own]
    else:
        own = {key: value for key, value in own.items() if key not in ("price", "highest_price")}
    return [own | offer for offer in offers]


def _values(thing: _Object, keys: dict[str, str], by_id: dict[str, _Object]) -> Facts:
    for name, key in keys.items():
        if name in thing and (text := _text(thing[name], by_id)):
            yield key, text


def _text(value: Any, by_id: dict[str, _Object]) -> str:
    texts = []
    for item in value[:10] if isinstance(value, list) else [value]:
        if isinstance(item, dict):
            thing = item if "name" in item else by_id.get(str(item.get("@id")), item)
            item = thing.get("name") or thing.get("@value")
        if isinstance(item, str):
            texts.append(html.unescape(item[:_LONGEST_TEXT]))
    return ", ".join(dict.fromkeys(texts))
