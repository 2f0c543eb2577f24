import pickle
import random

import pytest

from pagemill.tasks.schema.merge import Found
from pagemill.tasks.schema.record import RecordSchema
from tests.support.schemas import NUMBER, array, obj

SCHEMA = RecordSchema(
    obj(
        a={},
        point=array(NUMBER) | {"maxItems": 2},
        codes=array(NUMBER) | {"uniqueItems": True},
        stops=array({"type": "string"}),
        risk={"enum": ["low", "high"]},
    ),
    "stops",
)
FARE = {"what": "Fare", "amount": 2.4}


def merged(key, *parts):
    """A part is its value, or that and its text."""
    pairs = [part if isinstance(part, tuple) else (part, "") for part in parts]
    found = [Found({key: value}, text, lambda value, text=text: str(value) in text) for value, text in pairs]
    value, disputes = SCHEMA.merge(found)
    return value[key], disputes.get((key,))


@pytest.mark.parametrize(
    ("parts", "value"),
    [
        ([None, "", " ", "first", "First."], "first"),
        ([None, 0, 5, 5.0], 5),
        ([0, None], 0),
        ([False, True, False], True),
        ([False, None], False),
        (["N/A", "not specified", "-", "Leeds"], "Leeds"),
        (["unknown", "$"], "$"),
        ([None, ""], ""),
        ([None, None], None),
        ([[], None], []),
        ([[FARE], [FARE, FARE]], [FARE] * 3),
        ([[2.4], [2.4]], [2.4, 2.4]),
        ([["Fare 2.40"], ["Fare 2.40"]], ["Fare 2.40"] * 2),
        ([["x", "x"], ["y", "x"], None], ["x", "x", "y", "x"]),
        ([["Acme", "Birch"], ["Cole", "Acme"]], ["Acme", "Birch", "Cole"]),
        ([{"p": None, "q": [1]}, {}, {"p": "late", "q": [2], "r": 3}], {"p": "late", "q": [1, 2], "r": 3}),
        ([("Paris", "Nothing here."), ("Leeds", "Made in Leeds.")], "Leeds"),
    ],
)
def test_parts_that_do_not_disagree(parts, value):
    assert repr(merged("a", *parts)) == repr((value, None))


@pytest.mark.parametrize(
    ("key", "parts", "value", "rivals"),
    [
        ("law", [("Leeds", "Leeds"), "", ("York", "York"), ("leeds", "leeds")], "Leeds", ["Leeds", "York"]),
        ("law", ["Leeds", "York"], "Leeds", ["Leeds", "York"]),
        ("due", [(5, "Due: 5"), (6, "The sum due is a half-dozen.")], 5, [5, 6]),
        ("due", [(0, "Due: 0"), (5, "Due: 5")], 5, [5, 0]),
        ("due", [(0, "0 cats"), (0, "It is due soon."), (5, "Due: 5")], 5, None),
        ("auto_renews", [(False, "It shall not renew."), True], True, [True, False]),
        ("hasPenalty", [True, (False, "Penalties are waived.")], True, [True, False]),
        ("contract_renews", [(False, "This contract is about fish. It is not long."), True], True, None),
        ("risk", [("low", "Calm."), ("high", "A high wall.")], "low", ["low", "high"]),
        ("point", [[1, 2], [3, 4]], [1, 2], [[1, 2], [3, 4]]),
        ("point", [[1, 2], [1, 2]], [1, 2], None),
        ("codes", [[1, 2], [2.0, 3]], [1, 2, 3], None),
        ("stops", [["Leeds"], ["Leeds"]], ["Leeds", "Leeds"], None),
    ],
)
def test_what_the_schema_and_the_text_settle(key, parts, value, rivals):
    assert merged(key, *parts) == (value, rivals)


def test_line_items_come_out_whole_wherever_they_are_cut():
    pick, merge = random.Random(1), pickle.loads(pickle.dumps(SCHEMA.merge))
    for _ in range(200):
        lines = [{"what": pick.choice("ab"), "amount": pick.randrange(2)} for _ in range(pick.randrange(1, 12))]
        cuts = sorted(pick.choices(range(len(lines)), k=3))
        parts = [Found({"a": lines[start:end]}) for start, end in zip([0, *cuts], [*cuts, None], strict=True)]
        assert merge(parts) == ({"a": lines}, {})
