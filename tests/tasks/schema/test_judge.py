import json

import pytest

from pagemill.tasks.schema import record
from pagemill.tasks.schema.record import RecordSchema
from tests.support.schemas import DATE, DATE_TIME, INTEGER, NUMBER, STRING, array, obj

TAGS = array(STRING) | {"uniqueItems": True}
SCHEMA = RecordSchema(obj(name=STRING, count=INTEGER, price=NUMBER, day=DATE, at=DATE_TIME, tags=TAGS, rest={}))


@pytest.mark.parametrize(
    "text",
    [
        *(None, "", " \n", "Sure!", '{"name": "a"', '{"name": "a"} more', '{"price": NaN}', '{"price": -Infinity}'),
        *('<think>hm</think>{"name": "a"}', '```json\n{"name": "a"}\n```', pytest.param("[" * 100_000, id="deep")),
    ],
)
def test_what_is_not_json(text):
    judgement = SCHEMA.judge(text)
    assert (judgement.status, judgement.value) == ("not_json", None)
    assert judgement.error


@pytest.mark.parametrize(
    ("field", "literal"),
    [
        ("count", "12345678901234567890"),
        ("count", str(2**63)),
        ("count", "9007199254740993.0"),
        ("count", "true"),
        pytest.param("count", "9" * 5000, id="5000 digits"),
        ("price", str(2**53 + 1)),
        pytest.param("price", "9" * 350, id="350 digits"),
        ("price", "1e999"),
        ("price", "1e-999"),
        ("rest", "[1e999]"),
        pytest.param("rest", "[" * 200 + "]" * 200, id="deep"),
        ("day", '"2024-02-30"'),
        ("day", '"20240229"'),
        ("day", '"2024-02-29\\n"'),
        ("at", '"2024-02-29T12:00:00"'),
        ("at", '"2024-02-29T12:00:00.123456789Z"'),
        ("at", '"0001-01-01T00:00:00+01:00"'),
        ("tags", '["a", "a"]'),
        ("name", '"a", "name": "b"'),
        pytest.param("count", json.dumps("\ud800\0" * 5000), id="long and unstorable"),
    ],
)
def test_a_value_that_does_not_fit_is_off_schema_and_names_its_field(field, literal):
    judgement = SCHEMA.judge(f'{{"{field}": {literal}}}')
    assert (judgement.status, judgement.value) == ("off_schema", None)
    assert f"`{field}" in judgement.error
    assert len(judgement.error.encode()) < 1000 and "\0" not in judgement.error


@pytest.mark.parametrize(
    ("field", "literal", "stored"),
    [
        ("count", str(2**63 - 1), 2**63 - 1),
        ("count", "3.0", 3),
        ("price", "6.02e23", 6.02e23),
        ("price", "-0.0e5", 0),
        ("name", '"a", "name": "a"', "a"),
        ("name", r'"\ud83d \u0000 \ud83d\ude00"', "\ufffd \ufffd 😀"),
        ("name", '"<think>a tag on the page</think>"', "<think>a tag on the page</think>"),
        ("rest", r'{"\udc00": [12345678901234567890]}', '{"\ufffd":[12345678901234567890]}'),
    ],
)
def test_values_at_the_edge_are_kept(field, literal, stored):
    [row] = SCHEMA.rows(SCHEMA.judge(f'{{"{field}": {literal}}}').value)
    assert row[field] == stored and type(row["count"]) is not float


def test_lenient_takes_a_fence_round_the_whole_reply_and_nothing_else():
    assert SCHEMA.judge(' ```json\n{"name": "```"}\n```\n', lenient=True).value == {"name": "```"}
    assert SCHEMA.judge('Here:\n```json\n{"name": "a"}\n```', lenient=True).status == "not_json"


@pytest.mark.parametrize("text", ["null", '"text"', "[]"])
def test_a_schema_that_omits_its_type_still_wants_an_object(text):
    assert RecordSchema({"properties": {"a": STRING}}).judge(text).status == "off_schema"


def test_no_record_counts_only_where_it_is_allowed():
    schema = obj(name=STRING) | {"required": ["name"]}
    allowing = RecordSchema(schema, allow_no_record=True)
    assert allowing.judge('{"no_record": true}').status == "no_record"
    assert allowing.judge('{"no_record": 1}').status == "off_schema"
    assert allowing.judge('{"name": "a"}').status == "valid"
    assert RecordSchema(schema).judge('{"no_record": true}').status == "off_schema"


def test_a_pattern_that_backtracks_for_ever_fails_the_row(monkeypatch):
    monkeypatch.setattr(record, "MATCH_TIMEOUT_S", 0.05)
    judgement = RecordSchema(obj(a={"pattern": "^(a|aa)+$"})).judge(json.dumps({"a": "a" * 200 + "!"}))
    assert judgement.status == "off_schema" and "took longer" in judgement.error


def test_a_multiple_is_judged_in_decimal():
    schema = RecordSchema(obj(prices=array(NUMBER | {"multipleOf": 0.01})))
    assert schema.judge(json.dumps({"prices": [cents / 100 for cents in range(10_000)]})).status == "valid"
    assert "19.995 is not a multiple of 0.01" in schema.judge('{"prices": [1e30, 7, 19.995]}').error
