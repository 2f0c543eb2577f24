"""Of the offers that a product's data lists, the one that the page shows, or else their range."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from pagemill.convert.html.clues import shown_price
from pagemill.convert.html.content import Content
from pagemill.convert.html.page import Offer, Page
from pagemill.convert.html.text import MONEY, letters

_NUMBER = re.compile(r"\d+(?:[.,'’ ]\d+)*")
_CENTS = re.compile(r"[.,](\d\d?|\d{4,})$")
_STRUCK = re.compile("~~.*?~~")
_PARTS_OF_NAME = re.compile(r" [-–] |[/,|]")
_NEAR_TITLE = 60  # blocks


def amount(text: str) -> Decimal | None:
    """The first number in a text, however its thousands and cents are marked."""
    if not (number := _NUMBER.search(text[:60])):
        return None
    cents = _CENTS.search(number[0])
    whole = number[0][: cents.start()] if cents else number[0]
    return Decimal(re.sub(r"\D", "", whole) + (f".{cents[1]}" if cents else ""))


def _price(offer: Offer, key: str = "price") -> Decimal | None:
    """In data a point is a decimal point, even before three digits."""
    text = offer.get(key, "")
    return Decimal(text) if re.fullmatch(r"\d{1,20}\.\d{3}", text) else amount(text)


@dataclass
class Shop:
    """What a page shows of its product."""

    page: Page
    content: Content

    def facts(self, offers: list[Offer]) -> Iterator[tuple[str, str]]:
        """Only what holds for every offer that the page may be showing."""
        for is_shown in (self._has_the_price, self._is_chosen, self._has_the_address, self._is_in_the_text):
            offers = _narrowed(offers, is_shown)
        priced = [offer for offer in offers if _price(offer)]
        priced = [offer for offer in priced if offer.get("currency") == priced[0].get("currency")]
        if priced:
            yield "price", min(priced, key=lambda it: _price(it) or 0)["price"]
            dearest = max(priced, key=lambda it: _price(it, "highest_price") or _price(it) or 0)
            if "highest_price" in dearest or len({_price(it) for it in priced}) > 1:
                yield "highest_price", dearest.get("highest_price") or dearest["price"]
        for key in ("currency", "availability", "sku", "gtin", "mpn", "color"):
            values = {offer[key] for offer in priced or offers if key in offer}
            if len(values) == 1:
                yield key, values.pop()

    @cached_property
    def _shown_price(self) -> Decimal | None:
        return amount(shown_price(self.page, self.content))

    @cached_property
    def _text(self) -> str:
        """That near the title, less what is struck out."""
        title = self.page.blocks[self.content.title] if self.content.title is not None else None
        start = self.content.blocks.index(title) if title in self.content.blocks else 0
        blocks = self.content.blocks[max(start - 5, 0) : start + _NEAR_TITLE]
        return _STRUCK.sub("", "\n".join(block.plain for block in blocks))

    @cached_property
    def _amounts(self) -> set[Decimal | None]:
        return set(map(amount, MONEY.findall(self._text)))

    @cached_property
    def _chosen(self) -> set[str]:
        return {letters(part) for it in self.page.chosen for part in [it, *_PARTS_OF_NAME.split(it)]} - {""}

    def _has_the_price(self, offer: Offer) -> int:
        """Where the page shows the range, its lower end is no more shown than the others."""
        return self._shown_price is not None and _price(offer) == self._shown_price and not self._shows_range

    @cached_property
    def _shows_range(self) -> bool:
        return bool(re.search(rf"(?:{MONEY.pattern}) ?(?:[-–—]|to|bis) ?(?:{MONEY.pattern})", self._text))

    def _is_chosen(self, offer: Offer) -> int:
        names = [offer.get(key, "") for key in ("name", "sku", "color", "size")]
        names += [*_PARTS_OF_NAME.split(names[0]), offer.get("url", "").partition("?")[2].rpartition("=")[2]]
        return len(self._chosen.intersection(map(letters, names)))

    def _has_the_address(self, offer: Offer) -> int:
        return bool(self.page.canonical) and "?" in self.page.canonical and offer.get("url") == self.page.canonical

    def _is_in_the_text(self, offer: Offer) -> int:
        sku = offer.get("sku", "")
        has_sku = len(sku) > 3 and bool(re.search(rf"(?<![\w-]){re.escape(sku)}(?![\w-])", self._text))
        return has_sku + (_price(offer) in self._amounts)


def _narrowed(offers: list[Offer], score: Callable[[Offer], int]) -> list[Offer]:
    if len(offers) < 2:
        return offers
    scores = list(map(score, offers))
    best = max(scores)
    return [offer for offer, its in zip(offers, scores, strict=True) if its == best]
