"""The facts that stand outside a page's main text: prices, stock lines and specifications."""

import re
from itertools import compress

from pagemill.convert.html import hints as hint
from pagemill.convert.html.page import SENTENCE, Block
from pagemill.convert.html.text import MONEY, has_money

_LABELLED = re.compile(r"[^:：]{2,30}[:：]\W*\w")
_BUY = re.compile(
    r"\b(?:cart|basket|bag|buy|order|book|reserve|stock|warenkorb|kaufen|panier|acheter|carrello|carrito|cesta|comprar"
    r"|koszyka|winkelwagen|корзину|купить)\b",
    re.I,
)
_NOT_A_PRICE = re.compile(r"\b(?:items?|(?:sub)?total|off|over|above|ab|dès|your|my|view)\b", re.I)
_ELSEWHERE = hint.OVERLAY | hint.HIDDEN | hint.RELATED | hint.COMMENTS
_LISTING = 5  # prices


def keep_facts_beside(blocks: list[Block], keep: list[bool], junk: list[int], title: int) -> None:
    """A price or a table of specifications often sits in a sidebar, with its stock line and its heading."""
    beside = {
        index
        for index, block in enumerate(blocks)
        if not keep[index] and not junk[index] & ~hint.ASIDE and (block.linked * 2 <= block.size or _has_price(block))
    }
    for index in beside:
        block = blocks[index]
        is_short = block.size < 2 * SENTENCE and index > title - 15
        is_pair = (
            is_short and index + 1 in beside and all(_LABELLED.match(it.plain) for it in blocks[index : index + 2])
        )
        if block.kind in ("table", "term") or is_pair or (is_short and has_money(block.plain)):
            keep[index] = True
            for near in beside.intersection(range(index - 2, index + 4)):
                keep[near] = keep[near] or blocks[near].size < SENTENCE or blocks[near].nest is not None


def _has_price(block: Block) -> bool:
    """Of its own: a price in a link is that of another page, though one on a button is not."""
    return block.size - len(block.anchors) > 1 and has_money(block.plain) and not MONEY.search(block.anchors)


def keep_buy_box(blocks: list[Block], keep: list[bool], junk: list[int]) -> None:
    """Where the content has no price, one beside an offer to buy is the page's, whatever its box is named."""
    left_out = (index for index, block in enumerate(blocks) if not keep[index] and block.size < 2 * SENTENCE)
    priced = [index for index in left_out if not junk[index] & _ELSEWHERE and has_money(blocks[index].plain)]
    if not 0 < len(priced) < _LISTING:
        return
    if any(block.size < SENTENCE and has_money(block.plain) for block in compress(blocks, keep)):
        return
    for index in priced:
        box = [near for near in range(max(index - 1, 0), min(index + 3, len(blocks))) if junk[near] == junk[index]]
        if any(_offers_to_sell(blocks[near]) for near in box) and not _NOT_A_PRICE.search(blocks[index].plain):
            for near in box:
                keep[near] |= near == index or (blocks[near].size < SENTENCE and not blocks[near].linked)


def _offers_to_sell(block: Block) -> bool:
    has_button = block.linked > len(block.anchors)
    return has_button or (block.size < SENTENCE and bool(_BUY.search(block.plain)))
