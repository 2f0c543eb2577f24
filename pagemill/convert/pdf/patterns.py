"""What kind of thing a short text is."""

import re
from functools import lru_cache

# Capitals joined to a whole number are a name, like ISO9001, unless they are a well-known currency.
_CODE = r"(?:[A-Z]{3}(?!\d+(?![\d.,'’]))|USD|EUR|GBP|CHF|JPY|CNY|INR|CAD|AUD)"
_CURRENCY = rf"(?:[A-Z]{{0,2}}[$€£¥₹₽₩₺₪¢]|{_CODE}|kr\.?|zł|Kč|Rs\.?|Fr\.|円|元)"
_SIGNS = r"[-+−–(<>≤≥~∼≈±]"
_FIGURE = re.compile(
    rf"{_SIGNS}* ?{_CURRENCY}? ?{_SIGNS}? ?[.,]?\d[\d.,'’ ]*\)? ?(?:%|{_CURRENCY}|[CD][Rr]|[kKMBSH]|bn|m|[-+])?[)*†]*"
    r"(?:\^\S+)?(?: ?\([-\d.,% ]+\))?"
)
_MONTH = r"(?:jan|f[eé][bv]|m[aä][ryi]|a[pvb]r|ju[nil]|a[uo][gû]|ago|se[pt]|o[ck]t|nov|d[eéi][cz]|ene)[^\W\d]{0,6}\.?"
_DATE = re.compile(
    rf"(?:\d{{1,4}}[-/.]\d\d?[-/.]\d{{2,4}}|\d\d?/\d\d|\d\d\.\d\d\.|\d\d?\.?[- ]?{_MONTH}(?:[-, ]*\d{{2,4}})?"
    rf"|{_MONTH} \d\d?(?:,? \d{{4}})?)(?: \d\d:\d\d\S*)?",
    re.IGNORECASE,
)
_YEAR = re.compile(r"\(?(?:19|20)\d\d\)?(?:\^\S+|\*+)?|\(\d\)|[$€£]?['’]?000s?")
_NIL = re.compile(r"[-–—−]+|n[./]?a\.?", re.IGNORECASE)
CURRENCY_SIGN = re.compile(r"[A-Z]{0,2}[$€£¥₹]")
BULLET = re.compile(r"[•●○◦▪■□‣⁃∙·➢➤►▶❖◆\uf020-\uf0ff]")
ENUMERATOR = re.compile(r"\(?(?:\d{1,3}|[a-zA-Z]|[ivx]{1,4})[.)]|\[\d+\]|\d+(?:\.\d+)+\.?")
LEADER = re.compile(r"(?:\. ?){5}")
CAPTION = re.compile(
    r"(?:table|tabelle|tableau|tabla|tab\.|figure|figura|fig\.?|abbildung|abb\.|chart|exhibit|diagram|graph)"
    r" ?[A-Z]?\.?[\dIVX:]"
    r"|(?:sources?|notes?) ?:",
    re.IGNORECASE,
)


@lru_cache(maxsize=4096)
def is_date(text: str) -> bool:
    return bool(_DATE.fullmatch(text))


@lru_cache(maxsize=4096)
def is_figure(text: str) -> bool:
    return bool(_FIGURE.fullmatch(text.replace("~~", ""))) and not is_date(text)


def is_nil(text: str) -> bool:
    return bool(_NIL.fullmatch(text))


def is_amount(text: str) -> bool:
    """A figure that would not stand at the head of a column, as a year might."""
    return is_figure(text) and not _YEAR.fullmatch(text)
