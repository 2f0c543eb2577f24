"""The ways in which a page's words become a value, and where in a page a value may have come from."""

import re
from collections.abc import Callable, Iterator
from decimal import Decimal
from functools import partial
from itertools import islice
from typing import Any, NamedTuple

from pagemill.quality.finder import Finder
from pagemill.tasks.numbers import number_readings
from pagemill.tasks.values.dates import DAY_FIRST, MONTH_FIRST, YEAR_FIRST, date_readings, dates_in

Span = tuple[int, int]

NUMBER = r"(?<!\d)(?<!\d[.,])(?>[-−]?(?:\d{1,3}(?:[ \u00a0\u202f\u2009]\d{3})+(?!\d)(?:[.,]\d+)?|\d+(?:[.,'’]\d+)*))"
_LINE, _LINES = r"[^\n]{1,4000}?", r"[\s\S]{1,20000}?"
_NUMBERS = re.compile(NUMBER)
_MARKUP = re.compile(r"\\([!-/:-@\[-`{-~])|\*\*")
_ISO_DAY_OR_MONTH = re.compile(r"(\d{4})-\d\d(?:-\d\d)?")
_MONTH_AND_YEAR = re.compile(r"[^\W\d_]{3,12}\.? \d{4}")
_CLOCK = re.compile(r"\b(1[0-2]|0?[1-9])(?:[:.]([0-5]\d))? ?([ap])(?:m\b|\.m\.)", re.I)
_MOST_PLACES = 12


class Form(NamedTuple):
    read: Callable[[str], Any]  # gives None for words that are not of this form
    pattern: str
    words: str = ""  # for a person


def _plain(words: str) -> str:
    return _MARKUP.sub(lambda mark: mark[1] or "", words).strip()


def _decimal(mark: str, words: str) -> Decimal | None:
    return number_readings(words).get(mark)


def _number(mark: str, words: str, scale: int = 0) -> int | float | None:
    if (number := _decimal(mark, words)) is None:
        return None
    number = number.scaleb(scale)
    return int(number) if number == number.to_integral_value() else float(number)


def _number_as_text(mark: str, words: str) -> str | None:
    number = _decimal(mark, words)
    return None if number is None else str(number) if mark in words else str(int(number))


def _date(order: str, words: str) -> str | None:
    readings = date_readings(_plain(words))
    day = readings.get(order) or readings.get(YEAR_FIRST)
    return day and day.isoformat()


def _month(length: int, words: str) -> str | None:
    day = _date(DAY_FIRST, f"1 {words}") if _MONTH_AND_YEAR.fullmatch(words) else None
    return day and day[:length]


def _on_24_hours(words: str) -> str | None:
    if not (clock := _CLOCK.fullmatch(words)):
        return None
    return f"{int(clock[1]) % 12 + 12 * (clock[3] in 'pP'):02}:{clock[2] or '00'}"


# The earlier of two that fit is taken.
FORMS: dict[str, Form] = {
    "text": Form(_plain, _LINE),
    "lower": Form(lambda words: _plain(words).lower(), _LINE, "in lower case"),
    "upper": Form(lambda words: _plain(words).upper(), _LINE, "in capitals"),
    "title": Form(lambda words: _plain(words).title(), _LINE, "with each word capitalised"),
    "snake": Form(lambda words: re.sub(r"\W+", "_", _plain(words).lower()), _LINE, "in lower case, with _ for spaces"),
    "code": Form(lambda words: re.sub(r"[\W_]", "", words), _LINE, "keeping only letters and digits"),
    "joined": Form(lambda words: _plain(words).replace("\n", " "), _LINES, "over any number of lines"),
    "paragraphs": Form(lambda words: _plain(words).replace("\n", "\n\n"), _LINES, "over any number of paragraphs"),
    "number.": Form(partial(_number, "."), NUMBER, "as a number like 1,234.5"),
    "number,": Form(partial(_number, ","), NUMBER, "as a number like 1.234,5"),
    "cents.": Form(partial(_number, ".", scale=2), NUMBER, "as a number like 1,234.5, times 100"),
    "cents,": Form(partial(_number, ",", scale=2), NUMBER, "as a number like 1.234,5, times 100"),
    "thousands": Form(partial(_number, ".", scale=3), NUMBER, "as a number, times 1,000"),
    "share": Form(partial(_number, ".", scale=-2), NUMBER, "as a number, divided by 100"),
    "digits.": Form(partial(_number_as_text, "."), NUMBER, "as the digits of a number like 1,234.5"),
    "digits,": Form(partial(_number_as_text, ","), NUMBER, "as the digits of a number like 1.234,5"),
    "day first": Form(partial(_date, DAY_FIRST), _LINE, "as a date, with the day before a month in digits"),
    "month first": Form(partial(_date, MONTH_FIRST), _LINE, "as a date, with a month in digits before the day"),
    "month": Form(partial(_month, 7), _LINE, "as a year and month"),
    "first of month": Form(partial(_month, 10), _LINE, "as the first day of that month"),
    "24 hours": Form(_on_24_hours, _LINE, "as a time like 19:30"),
}
MANY_LINES = ("joined", "paragraphs")
_OF_NUMBERS = [name for name, form in FORMS.items() if form.pattern == NUMBER]


def alike(one: Any, other: Any) -> bool:
    """Equal but for spacing. It is strict, because a served value must be what the model would have written."""
    if isinstance(one, str) and isinstance(other, str):
        return one == other or one.split() == other.split()
    if isinstance(one, list) and isinstance(other, list):
        return len(one) == len(other) and all(map(alike, one, other))
    return one == other and isinstance(one, bool) == isinstance(other, bool)


def places(value: Any, text: str) -> dict[Span, list[str]]:
    """The spans that can be read as this value, each with the forms that do so."""
    if isinstance(value, bool) or not isinstance(value, str | int | float):
        return {}
    found = _fitting(value, text, _spans(value, text))
    if not found and isinstance(value, str) and (span := Finder(text).find(value)):
        return _fitting(value, text, iter([span]))
    return found


def _fitting(value: Any, text: str, spans: Iterator[Span]) -> dict[Span, list[str]]:
    def forms(words: str) -> list[str]:
        if "\n" in words:
            names = [MANY_LINES["\n" in str(value)]]
        else:
            names = [name for name in (FORMS if isinstance(value, str) else _OF_NUMBERS) if name not in MANY_LINES]
        return [name for name in names if alike(FORMS[name].read(words), value)]

    fitting = ((span, forms(text[slice(*span)])) for span in spans)
    return dict(islice((pair for pair in fitting if pair[1]), _MOST_PLACES))


def _spans(value: str | int | float, text: str) -> Iterator[Span]:
    if isinstance(value, str):
        yield from _spans_of_words(value.strip(), text)
        if re.fullmatch(r"\d\d:\d\d", value):
            yield from (match.span() for match in _CLOCK.finditer(text))
        if iso := _ISO_DAY_OR_MONTH.fullmatch(value):
            yield from ((start, end) for day, start, end in dates_in(text) if day.isoformat() == value)
            yield from (match.span() for match in _MONTH_AND_YEAR.finditer(text) if match[0].endswith(iso[1]))
    if not isinstance(value, str) or re.fullmatch(r"-?[\d.]+", value):
        digits = _significant(str(value))
        yield from (match.span() for match in _NUMBERS.finditer(text) if _significant(match[0]) == digits)


def _significant(number: str) -> str:
    return re.sub(r"\D", "", number).strip("0")


def _spans_of_words(value: str, text: str) -> Iterator[Span]:
    between = r"(?:[\s_]|\*\*)+"
    if value.partition(" ")[0].isalnum() and value.partition(" ")[0].lower() not in text.lower():
        return iter(())
    words = (
        re.sub(r"\\?[^\w\\]|\\\\", lambda mark: rf"\\?{mark[0]}", re.escape(word))
        for word in re.split(r"[\s_]+", value)
    )
    pattern = rf"(?<![A-Za-z\d]){between.join(words)}(?![A-Za-z\d])"
    return (match.span() for match in re.finditer(pattern, text, re.IGNORECASE) if match[0])
