"""What a person typed, as a value of its field's type. Where it could mean two things, it is refused."""

import json
import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from pagemill.decoding import plain_newlines
from pagemill.quality.corrections.fields import Fields, Refused
from pagemill.tasks.numbers import number_readings
from pagemill.tasks.schema.places import Place
from pagemill.tasks.schema.reply import NotJson, parse_reply
from pagemill.tasks.schema.shape import Kind
from pagemill.tasks.schema.text import Misfit, Path, brief, storable
from pagemill.tasks.values.labels import as_text, is_blank, read_column

_YES = ("true", "yes", "y", "1", "wahr", "ja", "vrai", "oui", "verdadero", "sí", "si", "vero", "waar")
_NO = ("false", "no", "n", "0", "falsch", "nein", "faux", "non", "falso", "onwaar", "nee")
_BY_CONVENTION = {
    Kind.NUMBER: {"type": "number"},
    Kind.INTEGER: {"type": "integer"},
    Kind.DATE: {"type": "string", "format": "date"},
    Kind.DATE_TIME: {"type": "string", "format": "date-time"},
}
_PLAIN_NUMBER = re.compile(r"-?\d{1,19}(\.\d{1,30})?", re.ASCII)


@dataclass(frozen=True, slots=True)
class Cell:
    given: Any  # text, or a value that has its type from JSON or a workbook
    path: Path
    standing: Any  # the value that is there now


def spelled(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def read_typed(fields: Fields, cell: Cell) -> Any:
    """From the review pages, which show every number with a decimal point. There 1.234 has one meaning."""
    if _kind(fields, cell) is Kind.NUMBER and _PLAIN_NUMBER.fullmatch(text := str(cell.given).strip()):
        return _number(Decimal(text), _is_decimal(fields, cell))
    [value] = read_cells(fields, [cell])
    if isinstance(value, Refused):
        raise value
    return value


def read_cells(fields: Fields, cells: Sequence[Cell]) -> list[Any]:
    """A value or a `Refused` for each. One cell such as 7,50 or 24/12/2025 settles how the others are written."""
    values: list[Any] = [None] * len(cells)
    together = defaultdict(list)
    for at, cell in enumerate(cells):
        kind = _kind(fields, cell)
        if is_blank(cell.given) or (kind is not Kind.STRING and cell.given in ("null", "NULL")):
            continue
        is_text = isinstance(cell.given, str) and cell.given.strip()[0] not in "[{"
        if kind in _BY_CONVENTION and (is_text or (kind is Kind.DATE and type(cell.given) in (int, float))):
            together[kind].append(at)
        else:
            try:
                values[at] = _alone(fields, kind, cell)
            except Refused as refusal:
                values[at] = refusal
    for kind, places in together.items():
        readings, _ = read_column([cells[at].given for at in places], Place.of(_BY_CONVENTION[kind]))
        for at, found in zip(places, readings, strict=True):
            values[at] = _one_of(found, cells[at], _is_decimal(fields, cells[at]))
    return values


def _kind(fields: Fields, cell: Cell) -> Kind:
    shape = fields.shape(cell.path)
    kind = shape.kind if shape else Kind.JSON
    if kind is Kind.DECIMAL:
        return Kind.NUMBER
    if kind is Kind.JSON and isinstance(cell.given, str):  # A union, or no type at all.
        types = fields.place(cell.path).types
        if number_readings(cell.given) and (types & {"number", "integer"} or type(cell.standing) in (int, float)):
            return Kind.NUMBER
        if isinstance(cell.standing, str):
            return Kind.STRING
    return kind


def _is_decimal(fields: Fields, cell: Cell) -> bool:
    return (shape := fields.shape(cell.path)) is not None and shape.kind is Kind.DECIMAL


def _number(number: Decimal, is_decimal: bool) -> int | float | str:
    """A decimal that a float would round stays text, as it does in a reply."""
    if number == number.to_integral_value():
        return int(number)
    return f"{number:f}" if is_decimal and Decimal(repr(float(number))) != number else float(number)


def _one_of(readings: list[Any], cell: Cell, is_decimal: bool) -> Any:
    text = as_text(cell.given)
    found = [_number(one, is_decimal) if isinstance(one, Decimal) else one for one in readings]
    if text == spelled(cell.standing):
        return cell.standing
    if len(found) == 1:
        return found[0]
    if not found:
        return Refused(f"`{brief(text, 60)}` is no number")
    # A fourth decimal cannot be taken for a group of thousands.
    first, second = (f"{one:.4f}" if isinstance(one, float) else one for one in found[:2])
    return Refused(f"`{brief(text, 60)}` can be read in two ways, so write {first} or {second}")


def _alone(fields: Fields, kind: Kind, cell: Cell) -> Any:
    given = cell.given
    if kind is Kind.BOOLEAN:
        if (word := as_text(given).casefold()) not in (*_YES, *_NO):
            raise Refused(f"`{brief(word, 60)}` is neither true nor false")
        return word in _YES
    if kind is Kind.STRING and not isinstance(given, list | dict):
        text = storable(plain_newlines(spelled(given) if isinstance(given, bool) else as_text(given)))
        if isinstance(cell.standing, str) and text == cell.standing.strip():
            return cell.standing
        alike = [one for one in fields.choices(cell.path) if str(one).casefold() == text.casefold()]
        return alike[0] if len(alike) == 1 else text
    if not isinstance(given, str):
        return int(given) if isinstance(given, float) and given.is_integer() and abs(given) < 2**53 else given
    return _structure(fields, kind, cell.path, given.strip())


def _structure(fields: Fields, kind: Kind, path: Path, text: str) -> Any:
    element = fields.shape((*path, 0)) if kind is Kind.LIST else None
    if element and element.kind is Kind.STRING and not text.startswith("["):
        mark = next((mark for mark in "\n|;," if mark in text), "\n")
        return [storable(part.strip()) for part in text.split(mark) if part.strip()]
    try:
        return parse_reply(text, False)
    except (NotJson, Misfit):
        if kind is Kind.JSON and text[0] not in "[{":
            return storable(text)
        raise Refused(f"`{brief(text, 60)}` is not JSON, as a list or an object must be") from None
