from datetime import date

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagemill.quality.grounding import ground


def found(value, text):
    [place] = ground({"x": value}, text, {}, [])
    return None if place["start"] is None else text[place["start"] : place["end"]]


@pytest.mark.parametrize(
    ("value", "text", "spelling"),
    [
        (7.5, "was 17.50, now 7,50 €", "7,50"),
        ("7.50", "now 7,5 €", "7,5"),
        (1299, "1.299,00 €", "1.299,00"),
        (1299.5, "1\u00a0299,50 zł", "1\u00a0299,50"),
        (1299, "CHF 1'299.-", "1'299"),
        (123456, "Rs.1,23,456", "1,23,456"),
        (200, "Qty 2 200 g", "200"),
        (19.99, "19€99", "19€99"),
        (0.5, "a gap of .5 mm", ".5"),
        (-4, "down to −4 °C", "4"),
        (-850, "| Miete | 850,00- |", "850,00"),
        (-74.2, "74,20 €- 12.03.2026", "74,20"),
        (-33.1, "-EUR 33,10", "33,10"),
        (-221.15, "221.15 DR", "221.15"),
        (24.95, "$24^95", "24^95"),
        (30, "20x30cm", "30"),
        (8.5, "sizes 7.5,8.5", "8.5"),
        (2024, "on 24.12.2024", "2024"),
        (1200, "1.2k reviews", "1.2k"),
        (0.2, "20% off", "20%"),
        (3, "Three bedrooms", "Three"),
        (125, "السعر ١٢٥", "١٢٥"),
        (1980, "価格１，９８０円", "１，９８０"),
        ("EUR", "7,50 €", "€"),
        ("$", "US$5", "$"),
        ("Karcher K3", "ß **KÄRCHER** K\\-3 washer", "KÄRCHER** K\\-3"),
        ("Tom &amp; Co's", "by Tom & Co’s", "Tom & Co’s"),
        ("STRASSE", "Die Straße", "Straße"),
        ("12345", "SKU12345", "12345"),
        ("5551234567", "call 555-123-4567", "555-123-4567"),
        ("1.5 L", "Bottle 1,5l", "1,5l"),
        ("東京", "私は東京に住む", "東京"),
        ("2024-03-04", "am 4. März 2024", "4. März 2024"),
        ("2024-03-04", "on March 4th, 2024.", "March 4th, 2024"),
        ("2024-03-04", "el 4 de marzo de 2024", "4 de marzo de 2024"),
        ("2024-03-04", "04/03/24", "04/03/24"),
        ("2024-03-04", "2024年3月4日", "2024年3月4日"),
        ("2024-03-04T10:00:00Z", "date: 2024-03-04T11:00:00+01:00", "2024-03-04"),
        ("March 4, 2024", "date: 2024-03-04", "2024-03-04"),
        ("2024-03-04", "No 12 March 4, 2024", "March 4, 2024"),
    ],
)
def test_finds_another_spelling(value, text, spelling):
    assert found(value, text) == spelling


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (7.5, "17.50"),
        (7.5, "7.55"),
        ("7.5", "17.50"),
        (7, "7.50"),
        (50, "7,50 €"),
        (750, "7.50"),
        ("750", "7.50"),
        (299, "1,299.00"),
        ("299", "1,299"),
        (299, "1 299 €"),
        (7, "B07FW264"),
        (-5, "3-5 days"),
        (-10, "10.00-12.00 and 10.00- 12.00"),
        (-12, "12,- €"),
        (1, "someone"),
        ("Cat", "Category"),
        ("AB-123", "AB-1234"),
        ("15 L", "1.5 L"),
        ("5 kg", "2.5 kg"),
        ("ABC123", "costs 123"),
        ("007", "7"),
        ("2024-03-04", "14 March 2024"),
        ("2024-03-04", "March 4, 2023"),
        ("2024-02-30", "2024-02-28"),
        ("€", "$5"),
        ("x", ""),
    ],
)
def test_is_not_fooled(value, text):
    assert found(value, text) is None


def test_exemptions_hold_through_references_and_unions():
    offer = {"properties": {"state": {"anyOf": [{"$ref": "#/$defs/state"}, {"type": "null"}]}, "price": {}}}
    schema = {
        "$defs": {"offer": offer, "state": {"enum": ["new"]}, "guess": {"x-inferred": True}},
        "properties": {
            "offers": {"items": {"$ref": "#/$defs/offer"}},
            "kind": {"const": "shop"},
            "mood": {"$ref": "#/$defs/guess"},
            "parent": {"$ref": "#"},
        },
    }
    value = {
        "offers": [{"state": "new", "price": 5, "note": "a"}, {"price": 6}],
        "kind": "shop",
        "mood": {"tone": ["warm"]},
        "parent": {"kind": "shop", "name": "b"},
        **{"sold": True, "gone": None, "blank": " ", "tags": ["c"]},
    }
    assert ground(value, "5", schema, ["offers[].note", "tags"]) == [
        {"field": "offers[0].price", "value": "5", "start": 0, "end": 1},
        {"field": "offers[1].price", "value": "6", "start": None, "end": None},
        {"field": "parent.name", "value": "b", "start": None, "end": None},
    ]


@given(st.integers(1, 10**9), st.sampled_from([",.", ".,", " ,", "'."]))
def test_any_price_is_found_and_its_neighbour_is_not(cents, marks):
    spelling = f"{cents / 100:,.2f}".translate(str.maketrans(",.", marks))
    assert found(cents / 100, f"Price: {spelling} €") == spelling
    assert found((cents + 1) / 100, f"Price: {spelling} €") is None


@given(st.dates(date(1990, 1, 1), date(2050, 1, 1)), st.sampled_from(["%d.%m.%Y", "%m/%d/%y", "%b %d, %Y", "%d %B %Y"]))
def test_any_date_is_found(day, layout):
    assert found(day.isoformat(), f"Posted {day:{layout}} here") == f"{day:{layout}}"


@given(st.text(min_size=1).filter(str.strip) | st.floats() | st.integers(), st.text() | st.text("0123456789.,' -€k%"))
def test_any_value_on_any_text_gives_a_place_inside_it(value, text):
    [place] = ground([value], text, {}, [])
    assert place["start"] is None or 0 <= place["start"] < place["end"] <= len(text)
