"""Dates as people write them: 2025-03-04, 4.3.25, March 4th, 2025, 4 de marzo de 2025 and 2025年3月4日.

dateparser cannot do this job: it takes half a second and more for a page, gives no offsets and only one reading of
04/03/24, finds dates in "$40.00" and "may", and misses "the twenty-first day of January".
"""

import re
import unicodedata
from collections.abc import Iterator
from datetime import UTC, date, datetime
from functools import cache

from pagemill.tasks.numbers import NARROW

DAY_FIRST, MONTH_FIRST, YEAR_FIRST = "day first", "month first", "year first"

_MONTH_NAMES = (
    "january february march april may june july august september october november december",
    "januar februar märz april mai juni juli august september oktober november dezember",
    "jänner feber mrz",
    "janvier février mars avril mai juin juillet août septembre octobre novembre décembre",
    "enero febrero marzo abril mayo junio julio agosto septiembre octubre noviembre diciembre",
    "gennaio febbraio marzo aprile maggio giugno luglio agosto settembre ottobre novembre dicembre",
    "janeiro fevereiro março abril maio junho julho agosto setembro outubro novembro dezembro",
    "januari februari maart april mei juni juli augustus september oktober november december",
    "januari februari marts april maj juni juli augusti september oktober november desember",
    "stycznia lutego marca kwietnia maja czerwca lipca sierpnia września października listopada grudnia",
    "января февраля марта апреля мая июня июля августа сентября октября ноября декабря",
    "ocak şubat mart nisan mayıs haziran temmuz ağustos eylül ekim kasım aralık",
)
_ORDINALS = (
    "first second third fourth fifth sixth seventh eighth ninth tenth eleventh twelfth thirteenth fourteenth "
    "fifteenth sixteenth seventeenth eighteenth nineteenth twentieth"
)
_CARDINALS = (
    "one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen seventeen "
    "eighteen nineteen"
)
_NUMBER_WORDS = {
    **{word: number for words in (_ORDINALS, _CARDINALS) for number, word in enumerate(words.split(), 1)},
    **{
        word: 10 * tens
        for tens, word in enumerate(["twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"], 2)
    },
    "thirtieth": 30,
}
_LINKS = r"de|del|of|day\s+of|in\s+the\s+year(?:\s+of\s+our\s+lord)?|a\.d\."
_GAP = rf"(?:[\s,./*_-]{{1,4}}(?:(?:{_LINKS})[\s,*_]{{1,4}})?)"
_DAY = r"(?P<day>\d\d?)(?:st|nd|rd|th|er|º)?"
_SPELLED_DAY = rf"(?:{_DAY}|\b(?P<ordinal>(?:(?:twenty|thirty)[ -])?(?:{_ORDINALS.replace(' ', '|')}|thirtieth)))"
_CENTURY = r"nineteen\s+hundred|two\s+thousand"
_SPELLED_YEAR = rf"(?P<year>\d{{4}}|(?:{_CENTURY})(?:(?:\s+and)?[\s-]+(?:{'|'.join(_NUMBER_WORDS)})\b){{0,2}})"
_NAME = r"(?P<name>[^\W\d_]{3,12})"
_NUMERIC = (
    re.compile(r"(?<!\d)(?P<a>\d{4}|\d\d?)(?P<mark>[./-]) ?(?P<b>\d\d?)(?P=mark) ?(?P<c>\d{4}|\d\d?)(?!\d)"),
    re.compile(r"(?<!\d)(?P<a>\d{4}) ?[年년] ?(?P<b>\d\d?) ?[月월] ?(?P<c>\d\d?) ?[日일]"),
    re.compile(r"(?<!\d)(?P<a>(?:19|20)\d\d)(?P<b>\d\d)(?P<c>\d\d)(?!\d)"),
)
_NAMED = (
    re.compile(rf"(?<!\d){_DAY}{_GAP}?{_NAME}{_GAP}?(?P<year>\d{{4}}|\d\d(?![:.]\d))(?!\d)", re.IGNORECASE),
    re.compile(rf"\b{_NAME}{_GAP}{_DAY}{_GAP}(?P<year>\d{{4}})(?!\d)"),
)
_SPELLED = (  # as English contracts have them
    re.compile(rf"(?<!\d){_SPELLED_DAY}{_GAP}{_NAME}{_GAP}{_SPELLED_YEAR}(?!\d)", re.IGNORECASE),
    re.compile(rf"\b{_NAME}{_GAP}(?:the\s)?{_SPELLED_DAY}{_GAP}{_SPELLED_YEAR}(?!\d)", re.IGNORECASE),
)
_PATTERNS = (*_NUMERIC, *_NAMED, *_SPELLED)
_MIDNIGHT = re.compile(r"[ T](?:0?0:00(?::00(?:\.0+)?)?(?:Z|\+00:00)?|12:00(?::00)? AM)$")
_WEEKDAY = re.compile(r"^[^\W\d_]{3,12}, ")
_ISO_MOMENT = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d")


def _plain(name: str) -> str:
    return "".join(letter for letter in unicodedata.normalize("NFKD", name.casefold()) if letter.isalpha())


@cache
def _months() -> dict[str, int]:
    """Every name, and every abbreviation of three letters or more."""
    return {
        _plain(name)[:length]: month
        for names in reversed(_MONTH_NAMES)
        for month, name in enumerate(names.split(), 1)
        for length in range(3, len(name) + 1)
    }


def _date(year: str, month: str | int, day: str) -> date | None:
    century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
    try:
        return date(century + int(year), int(month), int(day)) if len(year) > 1 else None
    except ValueError:
        return None


def _in_digits(number: str) -> str:
    total = 0
    for word in re.findall(r"\w+", number.lower()):
        total = total * {"hundred": 100, "thousand": 1000}.get(word, 1) + _NUMBER_WORDS.get(word, 0)
    return number if number.isdigit() else str(total)


def _readings(match: re.Match[str]) -> dict[str, date]:
    if "name" in match.re.groupindex:
        year, day = _in_digits(match["year"]), _in_digits(match["day"] or match["ordinal"])
        found = {YEAR_FIRST: _date(year, _months().get(_plain(match["name"]), 0), day)}
    elif len(match["a"]) == 4:
        found = {YEAR_FIRST: _date(match["a"], match["b"], match["c"])}
    else:
        a, b, year = match["a"], match["b"], match["c"]
        found = {DAY_FIRST: _date(year, b, a), MONTH_FIRST: _date(year, a, b)}
    return {order: day for order, day in found.items() if day}


def date_readings(cell: str) -> dict[str, date]:
    """What a text that is one date can mean, by order. One that leaves no doubt is filed under year first."""
    cell = _WEEKDAY.sub("", _MIDNIGHT.sub("", cell.translate(NARROW).strip()))
    matches = (pattern.fullmatch(cell) for pattern in _PATTERNS)
    return next((_readings(match) for match in matches if match), {})


def moment(text: str) -> datetime | None:
    """An ISO date and time. One without a zone is taken as UTC."""
    try:
        found = datetime.fromisoformat(text) if _ISO_MOMENT.match(text) else None
    except ValueError:
        return None
    return found and (found if found.tzinfo else found.replace(tzinfo=UTC))


def dates_in(text: str, start: int = 0, end: int | None = None) -> Iterator[tuple[date, int, int]]:
    """Every reading of every date, with its start and end."""
    # On a whole page the spelled forms are slow, and are worth it only where a year may be spelled too.
    is_worth_it = end is not None or any(word in text.lower() for word in ("hundred", "thousand"))
    for pattern in _PATTERNS if is_worth_it else (*_NUMERIC, *_NAMED):
        for match in pattern.finditer(text, start, len(text) if end is None else end):
            for day in _readings(match).values():
                yield day, *match.span()
