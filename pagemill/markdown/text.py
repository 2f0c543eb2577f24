"""Small operations on text that the converter's parts share."""

import re

_NOT_LETTERS = re.compile(r"[\W_]+")
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x9f\xad\u200b\u2060\ufeff\ue000-\uf8ff]")
_CURRENCY = (
    r"[$€£¥￥₹₽₩₺₪₫฿₴₦₱円元]|\b(?:USD|EUR|GBP|CHF|CAD|AUD|[SDN][EKO]K|PLN|CZK|RON|INR|kr|zł|Kč|Ft|lei|руб|грн|TL|Rs)\b"
)
MONEY = re.compile(rf"(?:{_CURRENCY})[\s.]{{0,2}}\d|\d[\s,.-]{{0,3}}(?:{_CURRENCY})")


def squeeze(text: str) -> str:
    """One line with single spaces, and no control characters or icon-font glyphs."""
    text = " ".join(text.split())
    return text if text.isprintable() else " ".join(_INVISIBLE.sub("", text).split())


def letters(text: str) -> str:
    """Letters and digits in lower case: what two spellings of one value have in common."""
    return _NOT_LETTERS.sub("", text.casefold())
