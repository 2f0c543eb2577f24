from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagemill.tasks.values.similarity import anls, cer, exact_match, same_value, wilson_interval

json_values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text("0123456789.,-/ aT€", max_size=10),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from("ab"), inner),
    max_leaves=5,
)


@pytest.mark.parametrize(
    ("prediction", "references", "score"),
    [
        ("  New\n YORK ", ["new york"], 1),
        ("kitten", ["sitting"], 4 / 7),
        ("abcd", ["abxy"], 0.5),
        ("abcde", ["abxyz"], 0),
        ("ab", ["abcd"], 0.5),
        ("ab", ["abcde"], 0),
        ("1998", ["1990s", "1999", "x"], 0.75),
        ("", ["a"], 0),
        (None, [""], 0),
        ("a", [], 0),
    ],
)
def test_anls_worked_out_by_hand(prediction, references, score):
    assert anls(prediction, references) == pytest.approx(score)


def test_exact_match_ignores_case_and_whitespace_alone():
    assert exact_match(" $ 100 Total", ["x", "$100 total"]) == 1
    assert exact_match("100.", ["100"]) == 0
    assert exact_match(None, [""]) == 0


@pytest.mark.parametrize(
    ("text", "reference", "rate"),
    [
        ("a  b\nc", "a b c", 0),
        ("Hallo", "hello", 0.4),
        (None, "abc", 1),
        ("abcdef", "ab", 2),
        ("", "", 0),
        ("x", " ", 1),
    ],
)
def test_cer_worked_out_by_hand(text, reference, rate):
    assert cer(text, reference) == pytest.approx(rate)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (7.5, "7,50 €"),
        (1299, "1.299,00"),
        (1299.0, "$1,299.00"),
        (123456, "1,23,456"),
        (7.5, "７．５"),
        (-3, "(3.00)"),
        ("7.50", "7.5"),
        ("2800395267", 2800395267.0),
        (True, "TRUE"),
        (False, 0),
        ("Kärcher  GmbH", "KÄRCHER GMBH"),
        ("2024-03-24", "24.03.2024"),
        (date(2024, 3, 24), "3/24/2024 0:00"),
        ("2024-03-24", "Sunday, March 24, 2024"),
        ("2024-03-24", "24-Mar-24"),
        (datetime(2024, 3, 24, 9, tzinfo=UTC), "2024-03-24T10:00:00+01:00"),
        (["a", 2], [2.0, "A"]),
        ({"a": 1, "b": None}, {"a": "1"}),
    ],
)
def test_the_same(a, b):
    assert same_value(a, b)


@pytest.mark.parametrize(
    ("a", "b"),
    [
        (7.5, "17.50"),
        (7.5, 75),
        (0, None),
        ("", None),
        (True, "maybe"),
        (True, 2),
        ("007", "7"),
        ("1.2.24", "2.1.24"),
        ("ABC7", "7"),
        ("$7", "€7"),
        (10**20 + 1, 10**20),
        ("2024-03-04", "2024-04-03"),
        ("2024-03-04T10:00:00", "2024-03-04T11:00:00"),
        (["a", "a"], ["a", "b"]),
        (["a"], "a"),
        ({"a": 1}, {"a": 1, "b": 2}),
    ],
)
def test_not_the_same(a, b):
    assert not same_value(a, b)


@given(json_values, json_values)
def test_sameness_is_reflexive_and_symmetric(a, b):
    assert same_value(a, a)
    assert same_value(a, b) == same_value(b, a)


def test_wilson_interval_matches_published_values():
    assert wilson_interval(8, 10) == pytest.approx((0.4902, 0.9433), abs=1e-4)
    assert wilson_interval(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)
