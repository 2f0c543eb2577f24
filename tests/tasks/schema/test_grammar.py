"""What a server is sent compiles under llguidance, and forbids nothing that the schema allows and lists."""

import json
import random

import pytest
from jsonschema import Draft7Validator, Draft202012Validator
from llguidance import LLMatcher, LLTokenizer

from pagemill.errors import UsageError
from pagemill.status import Status
from pagemill.tasks.schema.record import RecordSchema
from tests.support.schemas import INTEGER, NUMBER, STRING, array, obj

BYTES = LLTokenizer("byte")
KEYS = "abc"
SEEDS = 150
SCALARS = [None, True, 0, 1, 7, -3, 2.5, "", "a", "ab", "xyz"]


def grammar_takes(schema, value):
    matcher = LLMatcher(BYTES, LLMatcher.grammar_from_json_schema(json.dumps(schema)), log_level=0)
    return matcher.consume_tokens(list(json.dumps(value).encode())) and matcher.is_accepting()


@pytest.mark.parametrize(
    ("rule", "value"),
    [
        (array(STRING) | {"maxItems": 2**31 - 1}, ["a"]),
        (array(STRING) | {"maxItems": 100_000}, ["a"]),
        (array(STRING) | {"maxItems": 2.0}, ["a"]),
        (INTEGER | {"minimum": -(2**63), "maximum": 2**63 - 1}, -5),
        (NUMBER | {"minimum": 0, "maximum": 1.7e308}, 2.5),
        (STRING | {"maxLength": 2**63 - 1}, "a"),
        (INTEGER | {"const": 2**53 + 1}, 2**53 + 1),
        (STRING | {"pattern": "^(a$|b)$"}, "a"),
        (STRING | {"pattern": "^a{,3}$"}, "aa"),
        (STRING | {"pattern": "^[+--]$"}, ","),
    ],
)
def test_only_what_llguidance_cannot_keep_is_left_out(rule, value):
    kept = {"code": STRING | {"pattern": "^[A-Z]$"}, "few": array(INTEGER | {"minimum": 1}) | {"maxItems": 3}}
    full, record = obj(field=rule, **kept) | {"required": ["field"]}, {"field": value}
    schema = RecordSchema(full)
    assert grammar_takes(schema.for_server, record)
    assert schema.judge(json.dumps(record)).status is Status.VALID
    assert kept.items() <= schema.for_server["properties"].items()


def test_a_schema_that_no_grammar_can_meet_is_refused_before_a_model_loads():
    with pytest.raises(UsageError, match=r"grammar .*'n' is unsatisfiable"):
        RecordSchema(obj(n=INTEGER | {"minimum": 5, "maximum": 3}) | {"required": ["n"]})


def some_schema(pick, depth):
    def inner():
        return some_schema(pick, depth - 1)

    def names():
        return pick.sample(KEYS, pick.randint(1, 2))

    flat = [
        lambda: {"type": pick.sample(["object", "array", "string", "integer", "number", "null"], pick.randint(1, 4))},
        lambda: {"enum": pick.sample(SCALARS, 4)},
        lambda: {pick.choice(["minimum", "exclusiveMaximum", "maxLength", "minItems", "maxItems"]): pick.randint(0, 3)},
        lambda: {"pattern": pick.choice(["^a", "^a*$", "b$"])},
        lambda: {"required": names()},
        lambda: {"additionalProperties": False},
        lambda: {"minProperties": 2},
        lambda: {"dependencies": {"a": names()}, "dependentRequired": {"a": names()}},
    ]
    deep = [
        *[lambda: {"properties": {name: inner() for name in names()}}] * 4,
        lambda: {pick.choice(["items", "additionalProperties", "not"]): inner()},
        lambda: {"prefixItems": [inner()]},
        lambda: {"patternProperties": {"^b": inner()}},
        *[lambda: {pick.choice(["allOf", "anyOf", "oneOf"]): [inner(), inner()]}] * 3,
        lambda: {"if": inner(), "then": inner()},
        lambda: {"$ref": "#/$defs/shared"},
    ]
    rules = [rule() for rule in pick.sample(flat + deep if depth else flat, pick.randint(0, 3))]
    return {key: value for rule in rules for key, value in rule.items()}


def some_value(pick, depth):
    kind = pick.randrange(5) if depth else 0
    if kind < 2:
        return pick.choice(SCALARS)
    if kind == 2:
        return [some_value(pick, depth - 1) for _ in range(pick.randrange(3))]
    return {name: some_value(pick, depth - 1) for name in pick.sample(KEYS, pick.randrange(4))}


def listed_part(validator, schema, value):
    """The value less every key that no subschema which holds for its object lists."""
    holding = [schema]
    for index, node in enumerate(holding):
        if "$ref" in node and isinstance(validator, Draft7Validator):  # It hides what stands beside it.
            node = holding[index] = {}
        options = [*node.get("allOf", ()), *node.get("anyOf", ()), *node.get("oneOf", ())]
        holding += [option for option in options if validator.evolve(schema=option).is_valid(value)]
        if "if" in node and validator.evolve(schema=node["if"]).is_valid(value):
            holding += [node["if"], node["then"]]
    if isinstance(value, list):
        return [listed_part(validator, {}, item) for item in value]
    if not isinstance(value, dict):
        return value
    rules = {key: [node["properties"][key] for node in holding if key in node.get("properties", ())] for key in value}
    return {key: listed_part(validator, {"allOf": rules[key]}, value[key]) for key in value if rules[key]}


@pytest.mark.parametrize("draft", [Draft202012Validator, Draft7Validator])
def test_the_relaxed_schema_forbids_nothing_that_the_full_one_allows(draft):
    checked = 0
    for seed in range(SEEDS):
        pick = random.Random(seed)
        shared = some_schema(pick, 0)
        full = obj(field=some_schema(pick, 2)) | {"$defs": {"shared": shared}, "$schema": draft.META_SCHEMA["$id"]}
        validator, relaxed = draft(full), Draft202012Validator(RecordSchema(full).for_server)
        for _ in range(25):
            record = listed_part(validator, full, {"field": some_value(pick, 2)})
            if validator.is_valid(record) and listed_part(validator, full, record) == record:
                checked += 1
                assert relaxed.is_valid(record), (full, record, relaxed.schema)
    assert checked > 10 * SEEDS
