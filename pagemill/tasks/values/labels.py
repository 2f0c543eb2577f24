"""Reads a column of labels by its field's type, however a spreadsheet spelled it."""

import ast
import json
import math
import re
from collections.abc import Callable
from datetime import date, timedelta
from typing import Any

from pagemill.tasks.numbers import number_readings
from pagemill.tasks.schema.places import Place
from pagemill.tasks.values.dates import YEAR_FIRST, date_readings

Readings = dict[str, Any]  # what a cell means under each convention that can read it
Doubts = list[tuple[int, str]]  # the index of a cell, and what is wrong with it

_SPREADSHEET_EPOCH = date(1899, 12, 30)
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'(\d+)""")
_ROUNDED_CODE = re.compile(r"\d[.,]\d+E\+\d\d")
_CLOCK = re.compile(r"(.*\d),? (\d\d?):(\d\d)(?::(\d\d))? ?([AP]M)?", re.IGNORECASE)


def is_blank(cell: Any) -> bool:
    return (
        cell is None or (isinstance(cell, float) and math.isnan(cell)) or (isinstance(cell, str) and not cell.strip())
    )


def as_text(cell: Any) -> str:
    """A key or an answer. A spreadsheet may have made 17 into 17.0."""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _structure(cell: Any) -> Any:
    """The list or object that a text cell spells, as JSON or as pandas writes it; or else the cell."""
    if isinstance(cell, str) and cell.strip()[0] + cell.strip()[-1] in ("[]", "{}"):
        for parse in (json.loads, ast.literal_eval):
            try:
                if isinstance(parsed := parse(cell.strip()), list | dict):
                    return parsed
            except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
                continue
    return cell


def alternatives(cell: Any) -> list[Any]:
    """The values that a cell accepts for a field that is no list. With none, it is no label."""
    if is_blank(cell):
        return []
    parsed = _structure(cell)
    return [value for value in parsed if not is_blank(value)] if isinstance(parsed, list) else [parsed]


def _list_alternatives(cell: Any, place: Place) -> list[Any]:
    if is_blank(cell):
        return []
    parsed = _structure(cell)
    if isinstance(parsed, list):
        is_choice = parsed and all(isinstance(one, list) for one in parsed) and "array" not in place.child(0).types
        return parsed if is_choice else [parsed]
    mark = next((mark for mark in "\n|;," if isinstance(parsed, str) and mark in parsed), None)
    return [[parsed], [part for part in parsed.split(mark) if part.strip()]] if mark else [[parsed]]


def _dates(cell: str) -> Readings:
    text = cell.strip()
    if re.fullmatch(r"[1-7]\d{4}", text):
        return {YEAR_FIRST: (_SPREADSHEET_EPOCH + timedelta(int(text))).isoformat()}
    time = ""
    if not date_readings(text) and (clock := _CLOCK.fullmatch(text)):
        hour = int(clock[2]) % 12 + 12 * (clock[5].upper() == "PM") if clock[5] else int(clock[2])
        text, time = clock[1], f"T{hour:02}:{clock[3]}:{clock[4] or '00'}"
    return {order: day.isoformat() + time for order, day in date_readings(text).items()}


def _whole_numbers(cell: str) -> Readings:
    readings = number_readings(cell)
    return {mark: number for mark, number in readings.items() if number == number.to_integral_value()} or readings


def _reader(place: Place, texts: list[str]) -> Callable[[Any], Readings] | None:
    if "string" not in place.types and place.types & {"number", "integer"}:
        return number_readings if "number" in place.types else _whole_numbers
    return _dates if place.formats & {"date", "date-time"} or all(map(date_readings, texts)) else None


def read_column(cells: list[Any], place: Place) -> tuple[list[list[Any]], Doubts]:
    """The accepted values of each cell, and the cells that leave a doubt."""
    if "array" in place.types:
        return [_list_alternatives(cell, place) for cell in cells], []
    column = [[_unwrapped(value) for value in alternatives(cell)] for cell in cells]
    if "date" in place.formats:  # A spreadsheet may give a date as its number.
        column = [[as_text(value) for value in values] for values in column]
    texts = [value for values in column for value in values if isinstance(value, str)]
    read = _reader(place, texts)
    # One cell such as 7,50 or 24/12/2025 settles how its whole column is written.
    settled = {next(iter(found)) for found in map(read, texts) if len(found) == 1} if read else set()
    accepted: list[list[Any]] = [[] for _ in cells]
    doubts = []
    for index, values in enumerate(column):
        for value in values:
            meanings, doubt = _meanings(value, read, settled) if isinstance(value, str) else ([value], None)
            accepted[index] += meanings
            doubts += [(index, f"`{value[:60]}` {doubt}")] if doubt else []
    return accepted, doubts


def _meanings(text: str, read: Callable[[str], Readings] | None, settled: set[str]) -> tuple[list[Any], str | None]:
    if read is None:
        return [text], "has lost digits in a spreadsheet; save it as text" if _ROUNDED_CODE.fullmatch(text) else None
    if not (found := read(text)):
        return ([text], None) if read is _dates else ([], "is no number, so it is no label")
    chosen = list(dict.fromkeys([found[key] for key in found if key in settled] or found.values()))
    if len(chosen) > 1:
        return chosen, f"is ambiguous, so both {chosen[0]} and {chosen[1]} count; write the one you mean"
    return chosen, None


def _unwrapped(value: Any) -> Any:
    wrapped = _KEPT_AS_TEXT.fullmatch(value) if isinstance(value, str) else None
    return (wrapped[1] or wrapped[2] or value) if wrapped else value
