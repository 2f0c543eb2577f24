"""Finds a value in a page, also in another spelling."""

import html
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from pagemill.tasks.values.dates import date_readings, dates_in
from pagemill.tasks.values.numbers import NARROW, exact, number_readings, numbers_in

Span = tuple[int, int]
T = TypeVar("T")

_ISO_DATE = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ]\d\d:\d\d\S*)?")
_DECIMAL = re.compile(r"(?<![\d.,])\d+[.,]\d\d?(?![.,]?\d)")
_DIGIT_CODE = re.compile(r"0\d+")
_SMALL_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_CURRENCY_SIGNS = {
    **dict.fromkeys(("USD", "CAD", "AUD", "NZD", "MXN", "SGD", "HKD"), "$"),
    **dict.fromkeys(("SEK", "NOK", "DKK"), "kr"),
    **{"EUR": "€", "GBP": "£", "JPY": "¥", "CNY": "¥", "INR": "₹", "KRW": "₩", "RUB": "₽", "TRY": "₺"},
    **{"BRL": "R$", "PLN": "zł", "CZK": "Kč", "UAH": "₴", "ILS": "₪", "VND": "₫", "THB": "฿"},
}
_UNSPACED_SCRIPTS = "\u0e00"  # from Thai on, but for the extended Latin and Greek letters, words may touch
_QUICK_TRIES = 8
_MOST_TRIES = 2000  # keeps a page of one repeated letter from costing its length for each value


class _Table(dict[int, str]):
    """A table for `str.translate` that fills itself."""

    def __init__(self, convert: Callable[[str], str]) -> None:
        self._convert = convert

    def __missing__(self, code: int) -> str:
        self[code] = self._convert(chr(code))
        return self[code]


def _counts(character: str) -> bool:
    """Letters and digits count, and the marks of scripts in which they are more than accents."""
    return character.isalnum() or ("\u0900" <= character < "\ufe00" and unicodedata.category(character)[0] == "M")


def _fold(character: str) -> str:
    return "".join(filter(_counts, unicodedata.normalize("NFKD", character).casefold())) if _counts(character) else ""


_FOLDED = _Table(_fold)
_FOLDED_LENGTH = _Table(lambda character: chr(len(_fold(character))))


def _places(text: str, wanted: str) -> Iterator[int]:
    place = -1
    while (place := text.find(wanted, place + 1)) >= 0:
        yield place


def _splits_a_word(text: str, place: int) -> bool:
    if not 0 < place < len(text):
        return False
    left, right = text[place - 1], text[place]
    if left.isalpha() and right.isalpha():
        spaced = right < _UNSPACED_SCRIPTS or "\u1e00" <= right < "\u2000"
        return spaced and left < "\u2000" and not (left.islower() and right.isupper())
    return left.isdigit() and right.isdigit()


def _splits_a_decimal(text: str, start: int, end: int) -> bool:
    nearby = _DECIMAL.finditer(text, max(start - 20, 0), end + 20)
    return any(number.start() < place < number.end() for number in nearby for place in (start, end))


def _decimals(text: str) -> list[str]:
    return _DECIMAL.findall(text.replace(",", "."))


def _first_places(found: Iterable[tuple[T, int, int]]) -> dict[T, Span]:
    places: dict[T, Span] = {}
    for value, start, end in found:
        places.setdefault(value, (start, end))
    return places


class Finder:
    """One page. An index is built only when a plain search fails, and then once."""

    def __init__(self, text: str) -> None:
        self._text = text

    def find(self, value: str | int | float) -> Span | None:
        if not isinstance(value, str):
            return self._number(exact(value))
        value = value.strip()
        if iso := _ISO_DATE.fullmatch(value):
            return self._verbatim(value) or self._date(iso[1])
        if not _DIGIT_CODE.fullmatch(value) and (readings := number_readings(value)):
            return self._verbatim(value) or self._numeric_text(value, readings.values())
        sign = _CURRENCY_SIGNS.get(value)
        return self._verbatim(value) or (sign and self._verbatim(sign)) or self._loose(value) or self._date(value)

    def _numeric_text(self, value: str, readings: Iterable[Decimal]) -> Span | None:
        if re.search("[A-Z]", value) and not re.search(r"\s", value):  # a code such as ABC123
            return self._loose(value)
        as_code = self._loose(value) if len(value) > 6 and value.isdigit() else None
        return as_code or next(filter(None, map(self._number, readings)), None)

    def _stands_alone(self, start: int, end: int) -> bool:
        text = self._text
        return not (_splits_a_word(text, start) or _splits_a_word(text, end) or _splits_a_decimal(text, start, end))

    def _verbatim(self, value: str) -> Span | None:
        if value.replace(".", "").replace(",", "").isdigit() and not _DIGIT_CODE.fullmatch(value) and len(value) < 7:
            return None  # "299" stands in "1,299", so only a search by number can tell.
        spans = ((start, start + len(value)) for start in islice(_places(self._text, value), _MOST_TRIES))
        return next((span for span in spans if self._stands_alone(*span)), None)

    def _loose(self, value: str) -> Span | None:
        """Letters and digits alone count, so case, accents, spacing and Markdown's marks do not."""
        value = html.unescape(value)
        if not (wanted := value.translate(_FOLDED)):
            return None
        for place in islice(_places(self._folded, wanted), _MOST_TRIES):
            start, end = int(self._origins[place]), int(self._origins[place + len(wanted) - 1]) + 1
            if self._stands_alone(start, end) and _decimals(self._text[start:end]) == _decimals(value):
                return start, end
        return None

    def _number(self, number: Decimal) -> Span | None:
        if not number.is_finite():
            return None
        digits = format(abs(number), "f").removesuffix(".0")
        for spelling in dict.fromkeys((digits, digits.replace(".", ","))):
            for place in islice(_places(self._text, spelling), _QUICK_TRIES):
                for found, start, end in numbers_in(self._text, *self._run_around(place)):
                    if found == number:
                        return start, end
        spelled = number in range(len(_SMALL_NUMBERS))
        return self._numbers.get(number) or (self._loose(_SMALL_NUMBERS[int(number)]) if spelled else None)

    def _run_around(self, place: int) -> Span:
        """The stretch that any number at this place lies in, or an empty one if it is too long to be quick."""
        start = end = place
        while start > 0 and _in_number(self._text[start - 1]) and place - start < 40:
            start -= 1
        while end < len(self._text) and _in_number(self._text[end]) and end - place < 40:
            end += 1
        return (start, end) if max(place - start, end - place) < 40 else (place, place)

    def _date(self, value: str) -> Span | None:
        return next(filter(None, (self._dates.get(day) for day in date_readings(value).values())), None)

    @cached_property
    def _folded(self) -> str:
        return self._text.translate(_FOLDED)

    @cached_property
    def _origins(self) -> Any:
        """For each folded character, the place in the text that it came from."""
        import numpy as np

        lengths = np.frombuffer(self._text.translate(_FOLDED_LENGTH).encode("ascii"), np.uint8)
        return np.repeat(np.arange(len(lengths), dtype=np.int32), lengths)

    @cached_property
    def _numbers(self) -> dict[Decimal, Span]:
        return _first_places(numbers_in(self._text.translate(NARROW)))

    @cached_property
    def _dates(self) -> dict[date, Span]:
        return _first_places(dates_in(self._text.translate(NARROW)))


def _in_number(character: str) -> bool:
    return character.isdigit() or character in ".,'’ \u00a0\u202f\u2009"
