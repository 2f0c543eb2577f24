"""How well the text round a place suits a field: a price of 40 is "$40.00", and not "40 reviews"."""

import re
from dataclasses import dataclass
from functools import lru_cache

from pagemill.quality.finder import Span
from pagemill.tasks.values.paths import without_indexes

SIGNS = "$€£¥₹₩₽₺₴₪₫฿"
_CURRENCY = rf"(?:[{SIGNS}]|\b(?:USD|EUR|GBP|CHF|CAD|AUD|JPY|CNY|INR|SEK|NOK|DKK|PLN|RM|Rs\.?|kr\.?|zł|Kč))"
_CURRENCY_BEFORE = re.compile(rf"{_CURRENCY}[\s*]{{0,3}}$")
_CURRENCY_AFTER = re.compile(rf"[*]{{0,2}}[^\S\n]?{_CURRENCY}(?![^\W_])")
_UNIT_AFTER = re.compile(r"[^\S\n]?(%|[^\W\d_]+)")
_CENTS = re.compile(r"[.,]\d\d$")
_MONEY = re.compile(r"price|cost|total|amount|fee\b|tax\b|vat\b|balance|salary|rent\b|revenue|preis|betrag|prix|preci")
_DATE = re.compile(r"date|\w*datum|fecha")
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_VAGUE = frozenset({"count", "number", "num", "value", "name", "the", "has", "text"})
_BEFORE, _LINE = 48, 300  # characters in which a label, and the start of a line, are looked for


@dataclass(frozen=True, slots=True)
class Wanted:
    """What a field's name says of its value."""

    label: re.Pattern[str] | None  # the words of its name
    caption: re.Pattern[str] | None  # one of them in lower case, before a colon or at the end of a cell
    is_money: bool
    is_date: bool


@lru_cache(maxsize=4096)
def wanted_by(name: str) -> Wanted:
    words = [word.lower() for word in _WORDS.findall(name.rpartition(".")[2])]
    telling = [word for word in words if word not in _VAGUE] or words
    stems = "|".join(re.escape(word.removesuffix("s") if len(word) > 3 else word) for word in telling)
    label = re.compile(rf"(?<![^\W_])(?:{stems})", re.IGNORECASE) if stems else None
    caption = re.compile(rf"(?:{stems})[\w*]{{0,8}} ?[:|]") if stems else None
    is_money, is_date = _MONEY.search(" ".join(words)), words and _DATE.fullmatch(words[-1])
    return Wanted(label, caption, bool(is_money), bool(is_date))


def fit(field: str, is_number: bool, text: str, span: Span) -> float:
    """0 where nothing speaks for or against the place. A label or a currency sign is worth about 1."""
    (start, end), wanted = span, wanted_by(without_indexes(field))
    line, score = _line_before(text, start), labelled(wanted, text, start)
    score += _as_number(wanted, text, start, end) if is_number else _edges(line, text[end : end + 8]) / 4
    is_struck, in_address = line.count("~~") % 2, "://" in line.rpartition(" ")[2]
    return score - 2 * is_struck - in_address


def _line_before(text: str, start: int) -> str:
    return text[max(start - _LINE, 0) : start].rpartition("\n")[2]


def labelled(field: Wanted, text: str, start: int) -> float:
    """A label speaks of the first number after it, on its own line or the next."""
    before = text[max(start - _BEFORE, 0) : start]
    if not (field.label and field.label.search(before)):
        return 0
    labels = list(field.label.finditer(before))
    between = before[labels[-1].end() :]
    if any(map(str.isdigit, between)) or between.replace("\n\n", "\n").count("\n") > 1:
        return 0
    return min(len({label[0].lower() for label in labels}), 2) / 2 + 0.5 - len(between) / (4 * _BEFORE)


def _as_number(field: Wanted, text: str, start: int, end: int) -> float:
    has_currency = bool(_CURRENCY_BEFORE.search(text, max(start - 7, 0), start) or _CURRENCY_AFTER.match(text, end))
    unit = None if has_currency else _UNIT_AFTER.match(text, end)
    if unit and field.label and field.label.match(unit[1]):
        return 1
    joins = text[start - 1 : start] + text[end : end + 2]
    is_piece = bool(re.search(r"^[^\W_]|^[/:#]|[/:-]\d", joins)) and start > 0 and not has_currency
    if field.is_money:
        return has_currency + bool(_CENTS.search(text, start, end)) / 2 - bool(unit) / 2 - is_piece
    return -has_currency / 2 - is_piece / 2


def edges(text: str, span: Span) -> int:
    """At how many of its two ends a text meets the edge of its line or cell. With fewer it may be a piece of a name."""
    return _edges(_line_before(text, span[0]), text[span[1] : span[1] + 8])


def _edges(line: str, after: str) -> int:
    begins = line.rstrip(" *_\"'")[-1:] in ("", "#", "|", ":", "-", ">", "[")
    return begins + (after.lstrip(" *_\"'.")[:1] in ("", "\n", "|", "]"))
