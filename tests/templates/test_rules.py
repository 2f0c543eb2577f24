import random

import pytest

from pagemill.templates.learning import learn_field
from pagemill.templates.page import Page
from pagemill.templates.records import assembled, blanks_in, differing, fields_of
from pagemill.templates.rules import Found, Rule, first_found
from pagemill.templates.wording import rule_in_words


@pytest.mark.parametrize(
    ("line", "taught", "words", "value"),
    [
        ("Preis: {} €", {"1.299,00": 1299, "7,50": 7.5}, "12.345,60", 12345.6),
        ("| Cost | ${} |", {"1,299.00": 129900, "7.50": 750}, "0.99", 99),
        ("Seen {}.", {"13/02/2024": "2024-02-13", "30/11/2023": "2023-11-30"}, "01/02/2025", "2025-02-01"),
        ("Seen {}.", {"02/13/2024": "2024-02-13", "11/30/2023": "2023-11-30"}, "01/02/2025", "2025-01-02"),
        ("Pay: £{}k", {"45": 45000, "52.5": 52500}, "61", 61000),
        ("Doors: {}", {"7:30 PM": "19:30", "11am": "11:00"}, "12.15 a.m.", "00:15"),
        ("Out {}", {"June 2010": "2010-06", "May 1999": "1999-05"}, "March 2001", "2001-03"),
        ("ISBN {}", {"978-0-316": "9780316", "979-1-555": "9791555"}, "978-3-16", "978316"),
        ("Tags: {}", {"oak, ash": ["oak", "ash"], "elm": ["elm"]}, "fir, yew, box", ["fir", "yew", "box"]),
        ("By {} (.*[", {"a\\*b": "a*b", "Zoë": "Zoë"}, "(.+)+", "(.+)+"),
        ("価格：{}円", {"1,200": 1200, "980": 980}, "45,000", 45000),
        ("{}", {"Sold out": False, "In stock": True}, "Sold out", False),
    ],
)
def test_a_rule_reads_a_page_that_it_was_not_learned_from(line, taught, words, value):
    def page(words):
        return Page(f"# A thing\n\n{line.format(words)}\n\nWeighs 3 kg")

    fit = learn_field(("field",), [*map(page, taught)] * 2, [*taught.values()] * 2)
    assert first_found(fit.rules.rules, page(words))[1].value == value


def test_a_rule_that_matches_twice_gives_no_value():
    rule = Rule("\nPrice: $", "\n", "number.")
    assert rule.read(Page("Price: $5\nPrice: $5.00")).value == 5
    assert rule.read(Page("Price: $5\nPrice: $6")).is_ambiguous
    assert rule._replace(under="## This").read(Page("## This\nPrice: $5\n## Others\nPrice: $6")).value == 5
    assert rule.read(Page("Price: on request")) is None
    assert rule_in_words(rule).startswith("the text after “Price: $” at the start of a line, to the end of the line")


def test_any_record_is_the_same_after_it_is_taken_apart():
    pick = random.Random(0)

    def made(depth):
        kinds = [lambda: pick.choice([None, "", [], "a", 1, 2.5, True, False, ["x", "y"]])]
        kinds += [lambda: {key: made(depth - 1) for key in pick.sample("abc", pick.randint(1, 3))}] * depth
        return pick.choice(kinds)()

    for _ in range(300):
        record = {"a": made(2), "b": made(2)}
        again = assembled({path: Found(value) for path, value in fields_of(record).items()}, blanks_in([record]))
        assert again == record
    assert differing({"a": 1, "b": None}, {"a": True}) == [("a",)]


def read_by(rules, text):
    found = first_found(rules, Page(text))
    return found and found[1].value


def test_free_is_a_price_of_0_and_other_words_are_none():
    taught = {"Free": 0, "£5.50": 5.5, "£7.00": 7, "£12.00": 12, "£9.50": 9.5}
    pages = [Page(f"# Gig\nTickets: {words}") for words in ["Free", *taught]]
    rules = learn_field(("price",), pages, [0, *taught.values()]).rules.rules
    assert [read_by(rules, f"# Gig\nTickets: {words}") for words in ("Free", "£3.00", "Sold out")] == [0, 3, None]


@pytest.mark.parametrize("name", ["vegan", "suits_all"])
def test_a_line_that_fits_by_chance_loses_to_a_named_cue_or_has_it_as_a_witness(name):
    texts = ["Vegan\noats", "Vegan\ntofu", "rice\noats", "rice\nmilk", "rice\ntofu"]
    learned = learn_field((name,), [*map(Page, texts)], [True, True, False, False, False]).rules
    if name == "vegan":
        assert [read_by(learned.rules, text) for text in ("Vegan\nrice", "milk")] == [True, False]
    else:
        assert any("Vegan" in rule.before for rule in (*learned.rules, *learned.witnesses))
