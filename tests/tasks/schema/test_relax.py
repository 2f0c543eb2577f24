import copy

import pytest
from jsonschema import Draft202012Validator

from pagemill.tasks.schema.record import RecordSchema
from tests.support.schemas import DATE, INTEGER, NULL, NUMBER, STRING, array, obj, ref

TAGGED = [obj(kind={"const": "cat"}, lives=INTEGER), obj(kind={"const": "dog"}, breed=STRING)]


def closed(schema):
    """A model is never left free to invent keys."""
    if isinstance(schema, list):
        return list(map(closed, schema))
    if not isinstance(schema, dict):
        return schema
    return {key: closed(value) for key, value in schema.items()} | (
        {"additionalProperties": False} if "properties" in schema else {}
    )


@pytest.mark.parametrize(
    ("rule", "sent"),
    [
        (array(STRING) | {"uniqueItems": True, "contains": {"const": "a"}, "minContains": 1}, array(STRING)),
        (STRING | {"format": "currency"}, STRING),
        (DATE, DATE),
        (NUMBER | {"multipleOf": 0.5, "minimum": 0}, NUMBER | {"minimum": 0}),
        (STRING | {"pattern": "^[A-Z]{3}$"}, STRING | {"pattern": "^[A-Z]{3}$"}),
        (STRING | {"pattern": "^(?!x).*$"}, STRING),
        (STRING | {"pattern": "^https"}, STRING),
        ({"oneOf": [STRING, NULL]}, {"anyOf": [STRING, NULL]}),
        ({"allOf": [NUMBER | {"maximum": 9}, INTEGER | {"maximum": 5}]}, INTEGER | {"maximum": 5}),
        ({"allOf": [obj(z=STRING), obj(a=INTEGER)]}, obj(z=STRING, a=INTEGER)),
        (obj(a=STRING) | {"not": {"required": ["b"]}, "propertyNames": {"maxLength": 3}}, obj(a=STRING)),
        (obj(a=STRING, b=False), obj(a=STRING)),
        (obj(a=STRING) | {"if": {"required": ["a"]}, "then": obj(b=DATE)}, obj(a=STRING, b={})),
        ({"properties": {"a": STRING}}, {"properties": {"a": STRING}}),
        ({"anyOf": [obj(a=STRING), obj(b=DATE)]}, {"anyOf": [obj(a=STRING, b={}), obj(b=DATE, a={})]}),
        ({"anyOf": TAGGED}, {"anyOf": TAGGED}),
        ({"type": "object", "patternProperties": {"^x": STRING}}, {"type": "object", "additionalProperties": {}}),
        (
            obj(a=STRING, b=STRING) | {"anyOf": [{"required": ["a"]}, {"required": ["b"]}]},
            {"anyOf": [obj(a=STRING, b=STRING) | {"required": [name]} for name in "ab"]},
        ),
        (
            {"type": "array", "items": [STRING], "additionalItems": False},
            {"type": "array", "prefixItems": [STRING], "items": False},
        ),
    ],
)
def test_the_server_is_sent_what_it_can_enforce(rule, sent):
    assert RecordSchema(obj(field=rule)).for_server == closed(obj(field=sent))


def test_order_and_properties_named_like_keywords_are_kept():
    names = ["uniqueItems", "format", "contains", "$ref", "not", "allOf", "pattern", "type", "properties"]
    schema = obj(**dict.fromkeys(names, STRING), data={"const": {"uniqueItems": True, "$ref": "x"}})
    before = copy.deepcopy(schema)
    sent = RecordSchema(schema).for_server
    assert schema == before
    assert sent == schema | {"additionalProperties": False}
    assert list(sent["properties"]) == [*names, "data"]


def test_a_reference_with_rules_beside_it_is_merged():
    schema = obj(a=ref("n") | {"minimum": 3}, b=ref("n")) | {"$defs": {"n": INTEGER, "unused": STRING}}
    sent = RecordSchema(schema).for_server
    assert list(sent["$defs"].values()) == [INTEGER | {"minimum": 3}, INTEGER]


def test_no_record_is_the_second_alternative_and_references_still_hold():
    tree = obj(name=STRING, children=array({"$ref": "#"})) | {"required": ["name"]}
    sent = RecordSchema(tree, allow_no_record=True).for_server
    assert list(sent["anyOf"][0]["properties"]) == ["name", "children"]
    accepts = Draft202012Validator(sent).is_valid
    assert accepts({"no_record": True}) and accepts({"name": "a", "children": [{"name": "b"}]})
    assert not accepts({"no_record": False}) and not accepts({"name": "a", "children": [{"no_record": True}]})
