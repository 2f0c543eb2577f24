import datetime
import socket
import subprocess
import sys

import pytest

from pagemill.errors import UsageError
from pagemill.rows import RecordHead
from pagemill.store.columns import schema_of
from pagemill.tasks.schema.check import check_schema
from pagemill.tasks.schema.layout import RESERVED
from pagemill.tasks.schema.record import RecordSchema
from tests.support.schemas import INTEGER, STRING, array, obj, ref


def nested(levels):
    return obj(a=nested(levels - 1)) if levels else STRING


def holds_itself():
    schema = obj()
    schema["properties"]["a"] = schema
    return schema


@pytest.mark.parametrize(
    ("schema", "said"),
    [
        ([], "must be a JSON object"),
        (obj(price={"type": "money"}), "`properties.price.type`"),
        (obj(a=STRING) | {"required": "a"}, "`required`"),
        (obj(a={"items": [STRING]}) | {"$schema": "https://json-schema.org/draft/2020-12/schema"}, "a.items"),
        (obj(a=ref("gone")), "`#/$defs/gone` at `properties.a` points at no schema"),
        (obj(a={"$ref": "#/required/0"}) | {"required": ["a"]}, "points at no schema"),
        (obj(a={"$ref": "#/extra"}) | {"extra": {"type": 3}}, "`extra.type`"),
        (obj(a={"$ref": "other.json"}), "nothing is fetched"),
        ({"$ref": "#"}, "circle"),
        (obj(a=ref("x")) | {"$defs": {"x": {"anyOf": [ref("y")]}, "y": {"allOf": [ref("x")]}}}, "circle"),
        (obj(sku={"pattern": "[a-"}), "pattern at `properties.sku`"),
        (obj(sku={"pattern": "((a{999}){999}){999}"}), "repeats more than"),
        ({"patternProperties": {"(": STRING}}, "regular expression"),
        (obj(_URL=STRING), "`_URL` has the name of a column"),
        (obj(name=STRING, Name=STRING), "`name` and `Name`"),
        (obj(a=array(obj(x=STRING, X=STRING))), "`a.x` and `a.X`"),
        (obj(**{"": STRING}), "no column can have"),
        ({"properties": {True: STRING}}, "put it in quotes"),
        (obj(a={"maximum": float("nan")}), "not JSON"),
        (nested(40), "deeper than 64"),
        (holds_itself(), "deeper than 64"),
        (obj(a={"enum": list(range(30_000))}), "more than 20,000"),
        ({"allOf": [STRING, INTEGER]}, "No value can meet"),
    ],
)
def test_a_bad_schema_is_one_sentence_that_names_the_place(schema, said):
    with pytest.raises(UsageError) as raised:
        check_schema(schema)
    assert said in str(raised.value)
    assert "\n" not in str(raised.value) and len(str(raised.value)) < 400


@pytest.mark.parametrize("name", ["title", "missing"])
def test_records_from_must_be_an_array_property(name):
    with pytest.raises(UsageError, match=f"`{name}`.*choose from `items`"):
        check_schema(obj(title=STRING, items=array(STRING)), name)


def test_a_remote_reference_is_never_fetched():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        base = f"http://127.0.0.1:{listener.getsockname()[1]}"
        for schema in (obj(a={"$ref": f"{base}/a.json"}), obj(a={"$ref": "a.json"}) | {"$id": f"{base}/root.json"}):
            with pytest.raises(UsageError, match="nothing is fetched"):
                check_schema(schema)
        check_schema(obj(a=STRING) | {"$schema": f"{base}/meta"})
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.mark.parametrize(
    ("rule", "extra", "good", "bad"),
    [
        ({"minimum": 0, "exclusiveMinimum": True}, {"$schema": "http://json-schema.org/draft-04/schema#"}, "1", "0"),
        ({"minimum": 0, "exclusiveMinimum": True}, {}, "1", "0"),
        ({"items": [INTEGER]}, {"$schema": "https://json-schema.org/draft-07/schema"}, "[1]", '["x"]'),
        ({"$ref": "#/definitions/a~1b"}, {"definitions": {"a/b": INTEGER}}, "1", "true"),
        ({"$ref": "#count"}, {"$defs": {"n": INTEGER | {"$anchor": "count"}}}, "1", "1.5"),
        ({"$ref": "urn:n"}, {"$defs": {"n": INTEGER | {"$id": "urn:n"}}}, "1", "1.5"),
        ({"pattern": r"^(?<word>\p{L}+)$"}, {}, '"né"', '"1"'),
        ({"enum": [datetime.date(2024, 1, 2)]}, {}, '"2024-01-02"', '"x"'),
    ],
)
def test_common_dialects_are_understood(rule, extra, good, bad):
    schema = RecordSchema(obj(a=rule) | extra)
    assert schema.judge(f'{{"a": {good}}}').status == "valid"
    assert schema.judge(f'{{"a": {bad}}}').status == "off_schema"


def test_the_reserved_names_are_the_columns_that_records_add():
    assert set(RESERVED) == set(schema_of(RecordHead).names)


def test_importing_the_check_loads_no_heavy_library():
    code = "import sys, pagemill.tasks.schema.check; print({'pyarrow', 'jsonschema'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
