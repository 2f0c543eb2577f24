import json
from decimal import Context, Decimal

import duckdb
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pydantic import BaseModel, create_model

from pagemill.stages.work import Work
from pagemill.store.planner import extend_plan
from pagemill.tasks.schema.record import RecordSchema
from tests.support.stepped import by_page, echoing, write_pages


class Jug(BaseModel):
    price: Decimal


SCHEMA = RecordSchema(Jug.model_json_schema())


@given(
    st.lists(st.tuples(st.decimals(-(10**20), 10**20, places=9), st.sampled_from(["", '"'])), min_size=1, max_size=5)
)
def test_sql_sums_every_digit_of_numbers_and_of_text(amounts):
    replies = (f'{{"price": {quote}{amount:f}{quote}}}' for amount, quote in amounts)
    rows = [row for reply in replies for row in SCHEMA.rows(SCHEMA.judge(reply).value)]
    table = pa.Table.from_pylist(rows, pa.schema(SCHEMA.fields))
    total = sum(int(amount.scaleb(9, Context(prec=60))) for amount, _ in amounts)
    assert duckdb.from_arrow(table).sum("price").fetchall() == [(Decimal(f"{total}e-9"),)]


@pytest.mark.parametrize("price", ['"about 20"', '"1,299"', '"NaN"', '"1e40"', "0.0000000001", '"1_0"'])
def test_what_the_column_cannot_hold_exactly_is_off_schema(price):
    assert SCHEMA.judge(f'{{"price": {price}}}').status == "off_schema"


@pytest.mark.parametrize(
    ("said", "stored"),
    [
        *[("1.200,00 €", "1200"), ("$1,234.50", "1234.5"), ("7,5", "7.5"), ("EUR 1 299", "1299"), ("(12.00)", "-12")],
        *[("1.200", "1.2"), ("1,200", None), ("1.200 €", None), ("12 or 14", None), ("12k", None), ("", None)],
    ],
)
def test_a_pages_spelling_is_read_only_where_it_has_one_meaning(said, stored):
    judged = SCHEMA.judge(json.dumps({"price": said}))
    assert judged.status == ("valid" if stored else "off_schema")
    assert not stored or SCHEMA.rows(judged.value)[0]["price"] == Decimal(stored)


def test_only_what_pydantic_writes_for_a_decimal_gets_the_column():
    kinds = {"a": Decimal | None, "b": list[Decimal], "c": str | float, "d": int | str}
    written = create_model("Kinds", **{name: (kind, ...) for name, kind in kinds.items()}).model_json_schema()
    decimal = pa.decimal128(38, 9)
    assert [field.type for field in RecordSchema(written).fields] == [decimal, pa.list_(decimal), *[pa.string()] * 2]
    by_hand = {"title": "Jug", "properties": {"a": {"anyOf": [{"type": "number"}, {"type": "string"}]}}}
    assert RecordSchema(by_hand).fields[0].type == pa.string()


def test_a_table_that_holds_them_as_text_changes_as_a_whole_and_with_no_request(sandbox):
    def column_types():
        return [type(row["price"]) for row in sandbox.rows("records")]

    with echoing(sandbox) as asked:
        # This gives the fingerprints and files of a release that had no decimal column.
        sandbox.dataset |= {"schema": Jug.model_json_schema(), "decimals": False}
        write_pages(sandbox, a={"price": "19.99"}, b={"price": "on request"})
        sandbox.build()
        del sandbox.dataset["decimals"]
        write_pages(sandbox, c={"price": 0.01})
        scheduled = Work(sandbox.project, "pages")
        for entry in list(extend_plan(sandbox.project, "pages")):
            scheduled.build("review", entry.key)
        assert column_types() == [str] * 3
        sandbox.build()
    prices = {name: row["price"] for name, row in by_page(sandbox.rows("records"), "_source").items()}
    assert prices == {"a": Decimal("19.99"), "b": None, "c": Decimal("0.01")}
    assert "'on request' cannot be stored" in by_page(sandbox.rows("review"))["b"]["reason"]
    assert len(asked) == 3
