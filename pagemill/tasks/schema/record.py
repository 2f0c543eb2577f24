"""A dataset's schema: what the server is sent, how a reply is judged, and the rows that it gives."""

from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from typing import Any

import pyarrow as pa
from jsonschema import FormatChecker, ValidationError, validators
from jsonschema.exceptions import best_match
from referencing import Registry

from pagemill.status import Status
from pagemill.tasks.schema.cells import arrow_field, arrow_value, parse_date, parse_date_time
from pagemill.tasks.schema.check import analyse
from pagemill.tasks.schema.decimals import with_exact_decimals
from pagemill.tasks.schema.layout import Column
from pagemill.tasks.schema.merge import Merger
from pagemill.tasks.schema.patterns import MATCH_TIMEOUT_S, compiled
from pagemill.tasks.schema.places import Place
from pagemill.tasks.schema.reply import NotJson, parse_reply
from pagemill.tasks.schema.text import Misfit, Path

_NO_RECORD = {
    "type": "object",
    "properties": {"no_record": {"const": True}},
    "required": ["no_record"],
    "additionalProperties": False,
}
_FORMATS = FormatChecker(formats=())
_FORMATS.checks("date", ValueError)(lambda value: not isinstance(value, str) or bool(parse_date(value)))
_FORMATS.checks("date-time", ValueError)(lambda value: not isinstance(value, str) or bool(parse_date_time(value)))


@dataclass(frozen=True, slots=True)
class Judgement:
    status: Status
    value: Any = None  # only where the status is valid
    error: str | None = None


class RecordSchema:
    """Raises UsageError as `check_schema` does."""

    def __init__(
        self,
        schema: dict[str, Any],
        records_from: str | None = None,
        allow_no_record: bool = False,
        decimals: bool = True,
    ) -> None:
        analysis = analyse(schema, records_from, decimals)
        self.shape = analysis.shape
        self.layout, self._allow_no_record = analysis.layout, allow_no_record
        self._validator = _with_our_keywords(analysis.document.draft)(
            analysis.document.root, registry=Registry(), format_checker=_FORMATS
        )
        self.for_server: dict[str, Any] = _or_no_record(analysis.relaxed) if allow_no_record else analysis.relaxed
        self.fields: list[pa.Field] = [arrow_field(column.name, column.shape) for column in self.layout.columns]
        self.merge = Merger.of(analysis.shape, Place.root_of(analysis.document), records_from)

    def judge(self, text: str | None, lenient: bool = False) -> Judgement:
        """`lenient` accepts a code fence round the whole reply, for servers without constrained decoding."""
        try:
            value = parse_reply(text, lenient)
            if self._allow_no_record and value == {"no_record": True} and value["no_record"] is True:
                return Judgement(Status.NO_RECORD)
            self._validate(value)
            self.rows(value := with_exact_decimals(value, text or "", self.shape))
        except NotJson as error:
            return Judgement(Status.NOT_JSON, error=str(error))
        except Misfit as error:
            return Judgement(Status.OFF_SCHEMA, error=str(error))
        return Judgement(Status.VALID, value)

    def rows(self, value: Any) -> list[dict[str, Any]]:
        """The rows of a valid or merged value, for `pa.Table.from_pylist` with `fields`."""
        shared = _cells(self.layout.shared, value, ())
        return [_cells(self.layout.own, element, path) | shared for element, path in self.layout.elements(value)]

    def _validate(self, value: Any) -> None:
        if value is None:
            raise Misfit((), "null is not a record")
        try:
            error = best_match(self._validator.iter_errors(value))
        except (RecursionError, ArithmeticError) as failure:
            raise Misfit((), f"the value is too deep or too large to validate ({type(failure).__name__})") from None
        if error:
            raise Misfit(tuple(error.absolute_path), error.message + (f" ({error.cause})" if error.cause else ""))


def _cells(columns: list[Column], holder: Any, path: Path) -> dict[str, Any]:
    return {column.name: arrow_value(column.shape, *column.read(holder, path)) for column in columns}


def _pattern(_validator: Any, pattern: str, value: Any, _schema: Any) -> Iterator[ValidationError]:
    try:
        if isinstance(value, str) and not compiled(pattern).search(value, timeout=MATCH_TIMEOUT_S):
            yield ValidationError(f"{value!r} does not match {pattern!r}")
    except TimeoutError:
        yield ValidationError(f"matching {pattern!r} took longer than {MATCH_TIMEOUT_S:g} s")


def _multiple_of(_validator: Any, step: float, value: Any, _schema: Any) -> Iterator[ValidationError]:
    """In decimal, as both were written: in binary, 19.99 is no multiple of 0.01."""
    if type(value) in (int, float) and Fraction(repr(value)) % Fraction(repr(step)):
        yield ValidationError(f"{value!r} is not a multiple of {step!r}")


@cache
def _with_our_keywords(draft: Any) -> Any:
    return validators.extend(draft, {"pattern": _pattern, "multipleOf": _multiple_of})


def _or_no_record(relaxed: dict[str, Any]) -> dict[str, Any]:
    record = {key: value for key, value in relaxed.items() if key != "$defs"}
    return {"anyOf": [record, _NO_RECORD]} | {key: value for key, value in relaxed.items() if key == "$defs"}
