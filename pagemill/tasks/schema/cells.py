"""JSON values as Arrow values: exactly, or not at all."""

import json
import re
from datetime import UTC, date, datetime
from typing import Any

import pyarrow as pa

from pagemill.tasks.schema.decimals import DIGITS, PLACES, decimal_text, parse_decimal
from pagemill.tasks.schema.fields import COUNT, FLAG, REAL, TEXT, TIME, column
from pagemill.tasks.schema.shape import Kind, Shape, is_struct
from pagemill.tasks.schema.text import Misfit, Path, storable

_DATE = re.compile(r"\d{4}-\d\d-\d\d", re.ASCII)
_DATE_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(\.\d{1,6}0*)?(Z|[+-]\d\d:[0-5]\d)", re.ASCII)


def parse_date(text: str) -> date:
    if not _DATE.fullmatch(text):
        raise ValueError("it is not YYYY-MM-DD")
    return date.fromisoformat(text)


def parse_date_time(text: str) -> datetime:
    if not _DATE_TIME.fullmatch(text.upper()):
        raise ValueError("it is not RFC 3339 with an offset and at most microseconds")
    try:
        return datetime.fromisoformat(text.upper()).astimezone(UTC)
    except OverflowError as error:
        raise ValueError("it is outside the years 1 to 9999") from error


def _integer(value: int | float) -> int:
    # From 2^53 on, a number written with a point or an exponent was rounded when it was parsed.
    fits = -(2**63) <= value < 2**63 if isinstance(value, int) else value.is_integer() and abs(value) < 2**53
    if not fits:
        raise ValueError("a 64-bit integer cannot hold it exactly")
    return int(value)


def _number(value: int | float) -> float:
    if float(value) != value:
        raise ValueError("a 64-bit float cannot hold it exactly")
    return float(value)


_SCALARS: dict[Kind, tuple[pa.DataType, tuple[type, ...], Any]] = {
    Kind.BOOLEAN: (FLAG, (bool,), bool),
    Kind.INTEGER: (COUNT, (int, float), _integer),
    Kind.NUMBER: (REAL, (int, float), _number),
    Kind.DECIMAL: (pa.decimal128(DIGITS, PLACES), (int, float, str), parse_decimal),
    Kind.STRING: (TEXT, (str,), str),
    Kind.DATE: (pa.date32(), (str,), parse_date),
    Kind.DATE_TIME: (TIME, (str,), parse_date_time),
}


def arrow_field(name: str, shape: Shape) -> pa.Field:
    return column(name, _arrow_type(shape), storable(shape.description or f"The schema's {name}."))


def _arrow_type(shape: Shape) -> pa.DataType:
    if shape.item:
        return pa.list_(_arrow_type(shape.item))
    if is_struct(shape):
        return pa.struct([arrow_field(name, inner) for name, inner in shape.properties.items()])
    return _SCALARS[shape.kind][0] if shape.kind in _SCALARS else TEXT


def arrow_value(shape: Shape, value: Any, path: Path) -> Any:
    """Raises Misfit for a value that its column cannot hold."""
    if value is None:
        return None
    if shape.kind in _SCALARS:
        _, types, convert = _SCALARS[shape.kind]
        if type(value) in types:
            try:
                return convert(value)
            except (ValueError, OverflowError) as error:
                raise Misfit(path, f"{value!r} cannot be stored, as {error}") from None
    elif shape.item:
        if isinstance(value, list):
            return [arrow_value(shape.item, item, (*path, index)) for index, item in enumerate(value)]
    elif not is_struct(shape):
        return json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    elif isinstance(value, dict):
        return {name: arrow_value(inner, value.get(name), (*path, name)) for name, inner in shape.properties.items()}
    raise Misfit(path, f"{value!r} does not fit a column of type {shape.kind.name.lower()}")


def json_value(shape: Shape, cell: Any) -> Any:
    """The way back from `arrow_value`."""
    if cell is None:
        return None
    if shape.kind is Kind.DECIMAL:
        return decimal_text(cell)
    if shape.kind in _SCALARS:
        return cell.isoformat() if isinstance(cell, date) else cell
    if shape.item:
        return [json_value(shape.item, item) for item in cell]
    if is_struct(shape):
        return {name: json_value(inner, cell[name]) for name, inner in shape.properties.items()}
    return json.loads(cell)
