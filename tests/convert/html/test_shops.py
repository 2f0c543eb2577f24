"""The price that a shop's page shows, wherever it stands and whatever else its data lists."""

import json

import pytest

from tests.convert.html.support import STORY, body, facts

SMALL = {"name": "Small", "sku": "TT-S", "price": "19.00", "priceCurrency": "USD", "availability": "OutOfStock"}
LARGE = {"name": "Large", "sku": "TT-L", "price": "1034.00", "priceCurrency": "USD", "availability": "InStock"}


def ld(data):
    return f'<script type="application/ld+json">{json.dumps(data)}</script>'


def product(**keys):
    return {"@type": "Product", "name": "Tote"} | keys


def microdata(offer):
    properties = "".join(f'<meta itemprop="{key}" content="{value}">' for key, value in offer.items())
    return f'<div itemprop="offers" itemscope itemtype="https://schema.org/Offer">{properties}</div>'


SHAPES = {
    "offers": ld(product(offers=[SMALL, LARGE])),
    "the first one's sku on the product": ld(product(sku="TT-S", offers=[SMALL, LARGE])),
    "an aggregate": ld(product(offers={"lowPrice": "19.00", "highPrice": "1034.00", "offers": [SMALL, LARGE]})),
    "variants": ld(product(hasVariant=[product(sku=it["sku"], offers=it) for it in (SMALL, LARGE)])),
    "products of one name": ld([product(sku=it["sku"], offers=it) for it in (SMALL, LARGE)]),
    "microdata": f'<div itemscope itemtype="https://schema.org/Product">{microdata(SMALL)}{microdata(LARGE)}</div>',
}
KEYS = ("price", "highest_price", "availability", "sku")


@pytest.mark.parametrize("data", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize(
    "shown",
    ['<p class="price">$1,034.00</p>', "<p><s>$19.00</s> 1.034,00 $</p>", "<p>Item TT-L</p>",
     "<select><option>Small<option selected>Large</select>", '<input type="radio" value="TT-L" checked> Big'],
)  # fmt: skip
def test_the_offer_that_is_shown(data, shown):
    found = facts(f"<h1>Tote</h1>{shown}{data}")
    assert [found.get(key) for key in KEYS] == ["1034.00", None, "InStock", "TT-L"]


@pytest.mark.parametrize("data", SHAPES.values(), ids=SHAPES)
@pytest.mark.parametrize("shown", ["<p>Pick a size</p>", '<p class="price"><b>$19.00</b> – <b>$1,034.00</b></p>'])
def test_the_range_where_none_is_shown(data, shown):
    found = facts(f"<h1>Tote</h1>{shown}{data}")
    assert [found.get(key) for key in KEYS[:3]] == ["19.00", "1034.00", None]


def test_a_list_price_is_not_the_price():
    prices = [{"price": "80", "priceType": "https://schema.org/StrikethroughPrice"}, {"price": "56"}]
    assert facts(ld(product(offers={"priceSpecification": prices})))["price"] == "56"


@pytest.mark.parametrize(
    "box",
    [
        '<div><b>£148.00</b><a href="/add">Add this stool to your basket</a></div>',
        "<div><button>Buy now for £148.00</button></div>",
        '<aside><a href="/add">Buy now for £148.00</a></aside>',
        '<div class="sticky-toolbar"><p>£148.00</p><button>In den Korb</button></div>',
        "<div><p>£148.00</p></div>",
    ],
)
@pytest.mark.parametrize("order", ["{article}{box}", "{box}{article}"])
def test_a_price_in_a_small_box_stays(box, order):
    assert "£148.00" in body(order.format(article=f"<article><h1>Stool</h1>{STORY}</article>", box=box))


def test_the_baskets_total_is_no_price():
    assert "£12" not in body(f'<nav><a href="/cart">Your basket: £12.00</a></nav><article><h1>Stool</h1>{STORY}')
