"""Amounts that SQL can sum exactly."""

import json
import re
from decimal import Context, Decimal, InvalidOperation
from typing import Any

from pagemill.tasks.numbers import number_readings
from pagemill.tasks.schema.shape import JSON, Kind, Shape

DIGITS, PLACES = 38, 9  # With more places, the product of two such columns would overflow in DuckDB.
_EXACT = Context(prec=1000)
_NUMBER = re.compile(r"\s*[+-]?(\d{1,400}\.?\d{0,400}|\.\d{1,400})([eE][+-]?\d{1,3})?\s*", re.ASCII)


def parse_decimal(value: str | int | float) -> Decimal:
    if not _NUMBER.fullmatch(text := str(value)):
        raise ValueError("it is no decimal number")
    try:
        stored = Decimal(text).quantize(Decimal(10) ** -PLACES, context=Context(prec=DIGITS, traps=[InvalidOperation]))
    except InvalidOperation:
        raise ValueError(f"it has more than {DIGITS - PLACES} digits before the point") from None
    if stored != Decimal(text):
        raise ValueError(f"it has more than {PLACES} digits after the point")
    return stored


def decimal_text(value: Decimal) -> str:
    """Without the zeros that the column adds."""
    return f"{value.normalize(_EXACT):f}"


def with_exact_decimals(value: Any, reply: str, shape: Shape) -> Any:
    """`value` is what `reply` parsed to. A decimal that a float has rounded, or "1.200,00 €", becomes plain digits."""
    if not (shape.has_decimals and (start := re.search(r"[{\[]", reply))):
        return value
    return _mended(value, json.JSONDecoder(parse_float=str).raw_decode(reply, start.start())[0], shape)


def _mended(value: Any, written: Any, shape: Shape) -> Any:
    if isinstance(value, dict) and isinstance(written, dict):
        return {key: _mended(one, written.get(key, one), shape.properties.get(key, JSON)) for key, one in value.items()}
    if isinstance(value, list) and isinstance(written, list):
        return [_mended(*pair, shape.item or JSON) for pair in zip(value, written, strict=True)]
    if shape.kind is not Kind.DECIMAL:
        return value
    if isinstance(value, str):
        return _in_plain_digits(value)
    return written if isinstance(value, float) and Decimal(repr(value)) != Decimal(written) else value


def _in_plain_digits(text: str) -> str:
    """A model that may write text copies the page's spelling. One with two meanings, such as 1,200, is left to fail."""
    readings = set() if _NUMBER.fullmatch(text) else set(number_readings(text).values())
    return f"{readings.pop():f}" if len(readings) == 1 else text
