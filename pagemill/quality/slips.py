"""Signs of the slips that a model makes with confidence: too much, too little, or a neighbour of the right value."""

import re
from functools import lru_cache
from typing import Any

from pagemill.quality.cues import Wanted, edges, labelled, wanted_by
from pagemill.quality.finder import Span
from pagemill.tasks.numbers import has_a_minus
from pagemill.tasks.values.dates import date_readings, dates_in, moment
from pagemill.tasks.values.paths import without_indexes

# What each adds to the log odds. Together they leave a value of which the model is very sure above a half.
_NO_PLAIN_DATE, _RATE_FOR_AMOUNT, _PIECE, _PASSED_OVER_LABEL, _MOST = -2.0, -1.5, -1.0, -0.75, -2.5
_LOST_SIGN = -2.0
_YEAR = re.compile(r"(?<![\d-])(1[5-9]|20)\d\d(?!\d|-\d{3})")
_SHORT_LINE = 60  # In a longer one, such as a sentence, every value is a piece.
_LOOKED_AT = 20_000  # characters in which a label is looked for


def slips(field: str, value: Any, text: str, span: Span) -> float:
    """0 or less. `span` is the value's place in `text`."""
    wanted, odds = wanted_by(without_indexes(field)), 0.0
    is_labelled = labelled(wanted, text, span[0]) > 0
    if not is_labelled and "[" not in field and _has_caption(wanted, text):  # A list's label heads its whole column.
        odds += _PASSED_OVER_LABEL
    if not isinstance(value, str):
        odds += _RATE_FOR_AMOUNT * (wanted.is_money and text.startswith(("%", " %"), span[1]))
        odds += _LOST_SIGN * (value > 0 and has_a_minus(text, *span))
    elif wanted.is_date:
        odds += _NO_PLAIN_DATE * (not _is_plain_date(value.strip()))
    elif not is_labelled and _in_a_short_line(text, span):
        odds += _PIECE * (edges(text, span) < 2)
    return max(odds, _MOST)


def _has_caption(wanted: Wanted, text: str) -> bool:
    head = _head_in_lower_case(text)
    captions = wanted.caption.finditer(head) if wanted.caption else ()
    return any(not head[found.start() - 1 : found.start()].isalnum() for found in captions)


@lru_cache(maxsize=1)  # Each of a page's fields asks for it.
def _head_in_lower_case(text: str) -> str:
    return text[:_LOOKED_AT].lower()


def _is_plain_date(value: str) -> bool:
    """A day, a month or a year, with nothing beside it."""
    if date_readings(value) or moment(value):
        return True
    return bool(_YEAR.search(value)) and len(value.split()) <= 2 and not any(dates_in(value))


def _in_a_short_line(text: str, span: Span) -> bool:
    start, end = span
    before = text[max(start - _SHORT_LINE, 0) : start].rpartition("\n")[2]
    return len(before) + len(text[end : end + _SHORT_LINE].partition("\n")[0]) < _SHORT_LINE
