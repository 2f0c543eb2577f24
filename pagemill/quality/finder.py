"""Finds a value in a page, also in another spelling."""

import html
import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from datetime import date
from decimal import Decimal
from functools import cached_property
from itertools import islice
from typing import Any, TypeVar

from pagemill.tasks.numbers import NARROW, exact, number_readings, numbers_in
from pagemill.tasks.values.dates import date_readings, dates_in

Span = tuple[int, int]
T = TypeVar("T")

_ISO_DATE = re.compile(r"(\d{4}-\d\d-\d\d)(?:[T ]\d\d:\d\d\S*)?")
_DECIMAL = re.compile(r"(?<![\d.,])\d+[.,]\d\d?(?![.,]?\d)")
_IN_A_NUMBER = re.compile(r"[\d.,]{2}")
_DIGIT_CODE = re.compile(r"0\d+")
_SMALL_NUMBERS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine", "ten")
_CURRENCY_SIGNS = {
    **dict.fromkeys(("USD", "CAD", "AUD", "NZD", "MXN", "SGD", "HKD"), "$"),
    **dict.fromkeys(("SEK", "NOK", "DKK"), "kr"),
    **{"EUR": "€", "GBP": "£", "JPY": "¥", "CNY": "¥", "INR": "₹", "KRW": "₩", "RUB": "₽", "TRY": "₺"},
    **{"BRL": "R$", "PLN": "zł", "CZK": "Kč", "UAH": "₴", "ILS": "₪", "VND": "₫", "THB": "฿"},
}
_UNSPACED_SCRIPTS = "\u0e00"  # from Thai on, but for the extended Latin and Greek letters, words may touch
_NOT_ZERO = frozenset("123456789")
_MOST_YEARS, _DATE_LENGTH = 60, 70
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


def _may_be_in_a_decimal(text: str, place: int) -> bool:
    return _IN_A_NUMBER.match(text, max(place - 1, 0)) is not None


def _splits_a_decimal(text: str, start: int, end: int) -> bool:
    if not (_may_be_in_a_decimal(text, start) or _may_be_in_a_decimal(text, end)):
        return False
    nearby = _DECIMAL.finditer(text, max(start - 20, 0), end + 20)
    return any(number.start() < place < number.end() for number in nearby for place in (start, end))


def _decimals(text: str) -> list[str]:
    return _DECIMAL.findall(text.replace(",", "."))


def _index(found: Iterable[tuple[T, int, int]]) -> dict[T, list[Span]]:
    places: dict[T, list[Span]] = defaultdict(list)
    for value, start, end in found:
        places[value].append((start, end))
    return {value: sorted(set(spans)) for value, spans in places.items()}


class Finder:
    """One page. An index is built only when a plain search fails, and then once."""

    def __init__(self, text: str) -> None:
        self._text = text

    def find(self, value: str | int | float) -> Span | None:
        return next(iter(self.places(value, 1)), None)

    def places(self, value: str | int | float, most: int) -> list[Span]:
        """Its first places in the nearest spelling that the page has, in order."""
        for spans in self._searches(value):
            if found := sorted(set(islice(spans, most))):
                return found
        return []

    def plain_place(self, value: str | int | float) -> Span | None:
        """For a value that may well be absent, and so is not worth an index."""
        if not isinstance(value, str):
            return next(self._in_digits(exact(value)), None)
        spellings = dict.fromkeys((value, _CURRENCY_SIGNS.get(value, value), value.capitalize(), value.upper()))
        return next((span for one in spellings for span in self._verbatim(one.strip())), None)

    def _searches(self, value: str | int | float) -> Iterator[Iterable[Span]]:
        if not isinstance(value, str):
            yield from self._number_searches(exact(value))
            return
        value = value.strip()
        yield self._verbatim(value)
        if iso := _ISO_DATE.fullmatch(value):
            yield self._date(iso[1])
        elif _DIGIT_CODE.fullmatch(value) or not (readings := number_readings(value)):
            yield from (self._verbatim(_CURRENCY_SIGNS.get(value, "")), self._loose(value), self._date(value))
        elif re.search("[A-Z]", value) and not re.search(r"\s", value):  # a code such as ABC123
            yield self._loose(value)
        else:
            yield self._loose(value) if len(value) > 6 and value.isdigit() else ()
            for number in readings.values():
                yield from self._number_searches(number)

    def _stands_alone(self, start: int, end: int) -> bool:
        text = self._text
        return not (_splits_a_word(text, start) or _splits_a_word(text, end) or _splits_a_decimal(text, start, end))

    def _verbatim(self, value: str) -> Iterator[Span]:
        is_short_number = value.replace(".", "").replace(",", "").isdigit() and len(value) < 7
        if not value or (is_short_number and not _DIGIT_CODE.fullmatch(value)):
            return  # "299" stands in "1,299", so only a search by number can tell.
        for start in islice(_places(self._text, value), _MOST_TRIES):
            if self._stands_alone(start, start + len(value)):
                yield start, start + len(value)

    def _loose(self, value: str) -> Iterator[Span]:
        """Letters and digits alone count, so case, accents, spacing and Markdown's marks do not."""
        value = html.unescape(value)
        if not (wanted := value.translate(_FOLDED)):
            return
        for place in islice(_places(self._folded, wanted), _MOST_TRIES):
            start, end = int(self._origins[place]), int(self._origins[place + len(wanted) - 1]) + 1
            if self._stands_alone(start, end) and _decimals(self._text[start:end]) == _decimals(value):
                yield start, end

    def _number_searches(self, number: Decimal) -> Iterator[Iterable[Span]]:
        if number.is_finite():
            yield self._in_digits(number)
            yield self._numbers.get(number, ())
            if 0 <= number < len(_SMALL_NUMBERS) and number == int(number):
                yield self._loose(_SMALL_NUMBERS[int(number)])

    def _in_digits(self, number: Decimal) -> Iterator[Span]:
        """However its thousands are grouped, its last three whole digits and its fraction stand together."""
        text, (whole, _, fraction) = self._text, format(abs(number), "f").partition(".")
        tail, fraction = whole[-3:], fraction.rstrip("0")
        for spelling in (f"{tail}.{fraction}", f"{tail},{fraction}") if fraction else (tail,):
            for place in islice(_places(text, spelling), _MOST_TRIES):
                after = place + len(spelling)
                is_piece = len(whole) <= 3 and text[place - 1 : place] in _NOT_ZERO
                if is_piece or (not fraction and text[after : after + 1].isdigit()):
                    continue
                for found, start, end in numbers_in(text, *self._run_around(place)):
                    if found == number and start <= place < end:
                        yield start, end

    def _run_around(self, place: int) -> Span:
        """The stretch that any number at this place lies in, or an empty one if it is too long to be quick."""
        start = end = place
        while start > 0 and _in_number(self._text[start - 1]) and place - start < 40:
            start -= 1
        while end < len(self._text) and _in_number(self._text[end]) and end - place < 40:
            end += 1
        return (start, end) if max(place - start, end - place) < 40 else (place, place)

    def _date(self, value: str) -> Iterator[Span]:
        """Most pages write the year in full, so only the text round that is read at first."""
        days = set(date_readings(value).values())
        years = (place for year in {day.year for day in days} for place in _places(self._text, str(year)))
        near = [
            (start, end)
            for place in islice(years, _MOST_YEARS)
            for day, start, end in dates_in(self._text, max(place - _DATE_LENGTH, 0), place + 20)
            if day in days and start <= place < end
        ]
        yield from near or (span for day in days for span in self._dates.get(day, ()))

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
    def _numbers(self) -> dict[Decimal, list[Span]]:
        return _index(numbers_in(self._text.translate(NARROW)))

    @cached_property
    def _dates(self) -> dict[date, list[Span]]:
        return _index(dates_in(self._text.translate(NARROW)))


def _in_number(character: str) -> bool:
    return character.isdigit() or character in ".,'’ \u00a0\u202f\u2009"
