"""The page of columns, from the rows' dataclasses."""

from collections.abc import Iterator

import duckdb

from pagemill.assets.registry import TABLE_ASSETS
from pagemill.stages.registry import STAGES
from pagemill.store.columns import schema_of
from scripts.reference.markdown import table

_INTRODUCTION = "The types are DuckDB's. [Tables](tables.md) has the statuses, the views and the layout of the store."
_RECORDS = """\
After these come [the schema's properties](schemas.md#column-types) and the `keep_columns`. For task `answer` they are
`question_id`, `question`, `answer` and `confidence`."""


def columns_page() -> Iterator[str]:
    yield from ("# Columns", _INTRODUCTION)
    for name, asset in TABLE_ASSETS.items():
        schema = schema_of(STAGES[name].row_type)
        with duckdb.connect() as connection:
            types = connection.from_arrow(schema.empty_table()).types
        rows = (
            [f"`{column.name}`", f"`{kind}`", column.metadata[b"description"].decode()]
            for column, kind in zip(schema, types, strict=True)
        )
        yield from (f"## {name}", asset.__doc__, table(["column", "type", "holds"], rows))
        if name == "records":
            yield _RECORDS
