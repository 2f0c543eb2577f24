"""Typed rows as Arrow tables, and back."""

from collections.abc import Sequence
from datetime import datetime
from functools import cache
from types import NoneType, UnionType
from typing import Any, TypeVar, get_args, get_origin, get_type_hints, is_typeddict

import pyarrow as pa

from pagemill.status import Status
from pagemill.tasks.schema.fields import COUNT, FLAG, REAL, TEXT, TIME, column

R = TypeVar("R")
_PLAIN = {str: TEXT, Status: TEXT, int: COUNT, float: REAL, bool: FLAG, datetime: TIME}


def _arrow_type(kind: Any) -> pa.DataType:
    if isinstance(kind, UnionType):
        return _arrow_type(next(part for part in get_args(kind) if part is not NoneType))
    if get_origin(kind) is list:
        return pa.list_(_arrow_type(get_args(kind)[0]))
    if is_typeddict(kind):
        return pa.struct([(name, _arrow_type(part)) for name, part in get_type_hints(kind).items()])
    return _PLAIN[kind]


@cache
def schema_of(row_type: type) -> pa.Schema:
    hints = {name: get_args(hint) for name, hint in get_type_hints(row_type, include_extras=True).items()}
    return pa.schema([column(name, _arrow_type(kind), description) for name, (kind, description) in hints.items()])


def to_table(rows: Sequence[R], row_type: type[R]) -> pa.Table:
    schema = schema_of(row_type)
    return pa.table({name: [getattr(row, name) for row in rows] for name in schema.names}, schema)


def from_table(table: pa.Table, row_type: type[R]) -> list[R]:
    """A column that the table lacks has its default."""
    rows = table.to_pylist()
    for row in rows if "status" in table.column_names else ():
        row["status"] = Status(row["status"])
    return [row_type(**row) for row in rows]
