"""Whole pages, each built in a way that once changed or hid a fact."""

from pathlib import Path

import pytest

from tests.convert.html.support import markdown

CASES = {
    "css-struck-text": (["~~$80.00~~ $56.00"], []),
    "first-variant-price": (["price: 34.00", "availability: InStock", "sku: TT-L"], ["19.00", "TT-S"]),
    "form-state": (["- [x] Balcony\n- [ ] Lift"], []),
    "icon-cells": (["| Audit log | Not included | Included |"], []),
    "iframe-srcdoc": (["| Flow | 42 l/min |"], []),
    "katex-twice": (["takes $12^2$ tiles"], []),
    "lazy-noscript-image": (["![Risen dough](https://oven.example/dough.jpg)"], ["blank.gif"]),
    "mathml-no-annotation": (["| Pilot | 3/8 | 4×10^5 |"], []),
    "price-beside-button": (["£148.00"], []),
    "price-footnote": (["price: $249\n", "$249^1"], ["2491"]),
    "react-streamed": (["€38.50\n\nOnly 3 left"], ["Loading"]),
    "script-only-data": (["name: Quillon desk lamp", "price: 74.5"], ["Loading", "buildId"]),
    "shadow-dom": (["Price: €61.40\n\nShips in 4 days"], []),
    "split-cents": (["price: 24,95 €", "\n24,95 €"], ["2495"]),
    "subscript-digits": (["1011_2", "CO2"], []),
}


@pytest.mark.parametrize("converter", ["pagemill", "full"])
@pytest.mark.parametrize("name", CASES)
def test_case(name, converter):
    text = markdown((Path(__file__).parent / f"cases/{name}.html").read_text(), name=converter, links=True)
    wanted, unwanted = CASES[name]
    assert [text.count(piece) for piece in wanted] == [1] * len(wanted)
    assert [piece for piece in unwanted if piece in text] == []
