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
_WORDS = re.compile(r"[A-Z]+(?![a-z])|[^\W\d_][^\W\d_A-Z]*")
_VAGUE = frozenset({"count", "number", "num", "value", "name", "the", "has", "text"})
_BEFORE, _LINE = 48, 300  # characters in which a label, and the start of a line, are looked for


@dataclass(frozen=True, slots=True)
class _Field:
    label: re.Pattern[str] | None  # the words of its name
    is_money: bool


@lru_cache(maxsize=4096)
def _field(name: str) -> _Field:
    words = [word.lower() for word in _WORDS.findall(name.rpartition(".")[2])]
    telling = [word for word in words if word not in _VAGUE] or words
    stems = "|".join(re.escape(word.removesuffix("s") if len(word) > 3 else word) for word in telling)
    label = re.compile(rf"(?<![^\W_])(?:{stems})", re.IGNORECASE) if stems else None
    return _Field(label, bool(_MONEY.search(" ".join(words))))


def fit(field: str, is_number: bool, text: str, span: Span) -> float:
    """0 where nothing speaks for or against the place. A label or a currency sign is worth about 1."""
    (start, end), wanted = span, _field(without_indexes(field))
    line = text[max(start - _LINE, 0) : start].rpartition("\n")[2]
    score = _labelled(wanted, text[max(start - _BEFORE, 0) : start])
    score += _as_number(wanted, text, start, end) if is_number else _as_text(line, text[end : end + 8])
    is_struck, in_address = line.count("~~") % 2, "://" in line.rpartition(" ")[2]
    return score - 2 * is_struck - in_address


def _labelled(field: _Field, before: str) -> float:
    """A label speaks of the first number after it, on its own line or the next."""
    labels = list(field.label.finditer(before)) if field.label else []
    if not labels:
        return 0
    between = before[labels[-1].end() :]
    if any(map(str.isdigit, between)) or between.replace("\n\n", "\n").count("\n") > 1:
        return 0
    return min(len({label[0].lower() for label in labels}), 2) / 2 + 0.5 - len(between) / (4 * _BEFORE)


def _as_number(field: _Field, text: str, start: int, end: int) -> float:
    has_currency = bool(_CURRENCY_BEFORE.search(text, max(start - 7, 0), start) or _CURRENCY_AFTER.match(text, end))
    unit = None if has_currency else _UNIT_AFTER.match(text, end)
    if unit and field.label and field.label.match(unit[1]):
        return 1
    joins = text[start - 1 : start] + text[end : end + 2]
    is_piece = bool(re.search(r"^[^\W_]|^[/:#]|[/:-]\d", joins)) and start > 0 and not has_currency
    if field.is_money:
        return has_currency + bool(_CENTS.search(text, start, end)) / 2 - bool(unit) / 2 - is_piece
    return -has_currency / 2 - is_piece / 2


def _as_text(line: str, after: str) -> float:
    """A text that fills its line or cell was not cut short, and is no piece of a longer name."""
    begins = line.rstrip(" *_\"'")[-1:] in ("", "#", "|", ":", "-", ">", "[")
    ends = after.lstrip(" *_\"'.")[:1] in ("", "\n", "|", "]")
    return (begins + ends) / 4
