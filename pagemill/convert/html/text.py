"""Small operations on text that the converter's parts share."""

import re

SURROGATE = re.compile("[\ud800-\udfff]")
_NOT_LETTERS = re.compile(r"[\W_]+")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x9f\xad\u200b\u2060\ufeff\ue000-\uf8ff\ufffe\uffff]")
_SIGN = "[$€£¥￥₹₽₩₺₪₫฿₴₦₱₸]"
_CODE = "USD|EUR|GBP|CHF|CAD|AUD|NZD|JPY|CNY|SEK|DKK|NOK|PLN|CZK|RON|INR|AED|ZAR|kr|Rs"
_UNIT = "zł|Kč|Ft|[Ll]ei|руб|р|грн|тг|лв|TL"
_NUMBER = r"\d++(?:[.,'’]\d++| \d{3}(?!\d))*+"
CURRENCY = rf"{_SIGN}|[円元원]|(?:{_CODE}|{_UNIT})\b"
# An amount with its currency before or after it.
MONEY = re.compile(
    rf"(?:(?:\b[A-Z]{{1,2}} ?)?{_SIGN}|\b(?:{_CODE})\.?) ?{_NUMBER}"
    rf"|(?<![\d.,^]){_NUMBER}(?:[,.]-)? ?(?:{CURRENCY})"
)
_NONZERO = re.compile("[1-9]")


def has_money(text: str) -> bool:
    """An empty basket's $0.00 does not count."""
    return bool(_NONZERO.search(text)) and bool(amount := MONEY.search(text)) and bool(_NONZERO.search(amount[0]))


def word_set(words: str) -> frozenset[str]:
    return frozenset(words.split())


def squeeze(text: str) -> str:
    """One line with single spaces, and no control characters or icon-font glyphs."""
    text = text.strip()
    if text.isprintable() and "  " not in text:
        return text
    text = " ".join(text.split())
    return text if text.isprintable() else " ".join(_INVISIBLE.sub("", text).split())


def letters(text: str) -> str:
    """Letters and digits in lower case: what two spellings of one value have in common."""
    return _NOT_LETTERS.sub("", text.casefold())
