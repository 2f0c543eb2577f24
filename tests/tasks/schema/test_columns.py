import datetime
import json

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from jsonschema import Draft202012Validator

from pagemill.tasks.schema.merge import Found
from pagemill.tasks.schema.record import RecordSchema
from tests.support.schemas import DATE, DATE_TIME, INTEGER, NULL, NUMBER, STRING, array, obj, ref

TEXT = pa.string()
DEFINITIONS = {"$defs": {"money": obj(amount=NUMBER), "tree": obj(name=STRING, children=array(ref("tree")))}}


@pytest.mark.parametrize(
    ("rule", "kind"),
    [
        ({"type": ["integer", "null"]}, pa.int64()),
        ({"anyOf": [NULL, DATE]}, pa.date32()),
        (DATE_TIME, pa.timestamp("us", "UTC")),
        ({"anyOf": [DATE, STRING]}, TEXT),
        ({"oneOf": [INTEGER, NUMBER]}, pa.float64()),
        ({"enum": ["a", None]}, TEXT),
        ({"enum": [1, 2]}, pa.int64()),
        ({"const": True}, pa.bool_()),
        (array(array(NUMBER)), pa.list_(pa.list_(pa.float64()))),
        ({"type": "array", "prefixItems": [NUMBER, INTEGER], "maxItems": 2}, pa.list_(pa.float64())),
        ({"anyOf": [ref("money"), NULL]}, pa.struct([("amount", pa.float64())])),
        ({"allOf": [ref("money"), obj(unit=STRING)]}, pa.struct([("amount", pa.float64()), ("unit", TEXT)])),
        ({"oneOf": [obj(a=STRING), obj(b=INTEGER)]}, pa.struct([("a", TEXT), ("b", pa.int64())])),
        (ref("tree"), pa.struct([("name", TEXT), ("children", pa.list_(TEXT))])),
    ],
)
def test_types(rule, kind):
    assert RecordSchema(obj(a=rule) | DEFINITIONS).fields[0].type == kind


@pytest.mark.parametrize(
    ("rule", "value"),
    [
        ({}, "text"),
        (True, [1]),
        ({"type": ["string", "number"]}, "1"),
        ({"type": "object"}, {"k": "é"}),
        (obj() | {"additionalProperties": False}, {}),
        (obj(a=STRING) | {"additionalProperties": INTEGER}, {"a": "x", "b": 2}),
        ({"anyOf": [obj(a=STRING), {"type": "object"}]}, {"b": 2}),
    ],
)
def test_what_has_no_fixed_shape_is_json_text(rule, value):
    schema = RecordSchema(obj(a=rule))
    assert schema.fields[0].type == TEXT
    assert json.loads(schema.rows({"a": value})[0]["a"]) == value


def test_descriptions_reach_the_columns():
    schema = obj(a=ref("n") | {"description": "Own."}, b=ref("n")) | {"$defs": {"n": NUMBER | {"description": "N."}}}
    assert [field.metadata[b"description"] for field in RecordSchema(schema).fields] == [b"Own.", b"N."]


def test_a_date_time_is_stored_in_utc():
    [row] = RecordSchema(obj(at=DATE_TIME)).rows({"at": "2024-03-01T01:30:00.500000000+02:00"})
    assert row["at"] == datetime.datetime(2024, 2, 29, 23, 30, 0, 500_000, datetime.UTC)


@pytest.mark.parametrize(("root", "value"), [(array(INTEGER), [1, 2]), (STRING, "a")])
def test_a_root_that_is_no_object_is_one_column(root, value):
    assert RecordSchema(root).rows(value) == [{"value": value}]


def test_records_from_gives_a_row_for_each_element_with_its_siblings():
    schema = RecordSchema(obj(name=STRING, page=INTEGER, items=array(obj(Name=STRING))), "items")
    assert [field.name for field in schema.fields] == ["Name", "parent_name", "page"]
    rows = schema.rows({"name": "Shop", "items": [{"Name": "a"}, {"Name": "b"}]})
    assert rows == [{"Name": name, "parent_name": "Shop", "page": None} for name in "ab"]
    assert schema.rows(schema.judge('{"items": []}').value) == []
    assert schema.judge(json.dumps({"page": 2**64, "items": []})).status == "off_schema"
    assert RecordSchema(obj(tags=array(STRING)), "tags").rows({"tags": ["a"]}) == [{"value": "a"}]


def test_definitions_that_multiply_become_json_lower_down():
    levels = {f"d{level}": obj(**{name: ref(f"d{level + 1}") for name in "abcdef"}) for level in range(20)}
    fields = RecordSchema(ref("d0") | {"$defs": levels | {"d20": STRING}}).fields
    assert pa.types.is_struct(fields[0].type) and len(str(fields[0].type)) < 50_000


any_text = st.text(st.characters(exclude_categories=()) | st.sampled_from("\0\ud800\udfff"), max_size=5)
numbers = st.integers(-(2**65), 2**65) | st.integers(-9, 9) | st.floats()
anything = st.recursive(
    st.none() | st.booleans() | numbers | any_text,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(any_text, inner, max_size=2),
    max_leaves=4,
)
moments = st.builds("{}{}".format, st.datetimes().map(datetime.datetime.isoformat), st.sampled_from(["Z", "-09:30"]))
# Each is a schema, with a strategy for values that nearly always meet it.
leaves = st.sampled_from(
    [
        *[(STRING, any_text), (INTEGER, st.integers(-(2**63), 2**63)), (NUMBER, numbers), (NULL, st.none())],
        *[(DATE, st.dates().map(str)), (DATE_TIME, moments), ({}, anything), (obj(), st.just({}))],
    ]
)


def objects(inner):
    return st.dictionaries(st.sampled_from(["a", "b c", "é", 'q"', "type", "x.y"]), inner, min_size=1, max_size=3).map(
        lambda named: (
            obj(**{name: schema for name, (schema, _) in named.items()}),
            st.fixed_dictionaries({}, optional={name: values for name, (_, values) in named.items()}),
        )
    )


def arrays(inner):
    return inner.map(lambda pair: (array(pair[0]), st.lists(pair[1], max_size=3)))


def unions(inner):
    return st.tuples(inner, inner).map(lambda two: ({"anyOf": [two[0][0], two[1][0]]}, two[0][1] | two[1][1]))


cases = st.recursive(leaves, lambda inner: objects(inner) | arrays(inner) | unions(inner), max_leaves=8)


@pytest.mark.parametrize("records_from", [None, "listed"])
@given(first=cases, second=cases, data=st.data())
def test_every_valid_value_is_written_and_read_back(tmp_path_factory, records_from, first, second, data):
    schema = RecordSchema(obj(listed=array(first[0]), other=second[0]), records_from)
    replies = st.fixed_dictionaries({"listed": st.lists(first[1], max_size=2), "other": second[1]})
    judged = [schema.judge(json.dumps(reply)) for reply in data.draw(st.lists(replies, min_size=3, max_size=5))]
    values = [judgement.value for judgement in judged if judgement.status == "valid"]
    assert all(Draft202012Validator(schema.for_server).is_valid(value) for value in values)
    pa.array([judgement.error for judgement in judged], TEXT).validate(full=True)

    rows = [
        row
        for value in [*values, *([schema.merge([*map(Found, values)])[0]] if values else [])]
        for row in schema.rows(value)
    ]
    path = tmp_path_factory.getbasetemp() / "records.parquet"
    pq.write_table(pa.Table.from_pylist(rows, pa.schema(schema.fields)), path)
    with duckdb.connect(config={"threads": 1}) as database:
        database.execute("set timezone = 'UTC'")
        assert database.read_parquet(str(path)).to_arrow_table().to_pylist() == rows
