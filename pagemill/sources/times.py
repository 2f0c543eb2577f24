"""The time of a capture, as crawlers and spreadsheets write it."""

import re
from datetime import UTC, datetime
from typing import Any

from dateutil import parser

_EPOCH = re.compile(r"(?!(?:19|20)\d\d[01]\d[0-3]\d\d{4}(?:\d\d)?$)\d{9,19}(?:\.\d+)?")  # but not 20260131093000
_MAIL_ZONES = {"EDT": -4, "EST": -5, "CDT": -5, "CST": -6, "MDT": -6, "MST": -7, "PDT": -7, "PST": -8}


def _offset(zone: str | None, seconds: int | None) -> int:
    return 3600 * _MAIL_ZONES[zone] if zone and seconds is None else seconds or 0


def _from_text(text: str) -> datetime:
    if _EPOCH.fullmatch(text):
        return datetime.fromtimestamp(float(text) / 1000 ** ((len(text.partition(".")[0]) - 9) // 3), UTC)
    text = re.sub(r"(?:GMT|UTC)(?=[+-]\d)", "", text)  # dateutil takes GMT+1 for an hour behind, as POSIX does
    # Read in two ways, which differ where a part of the date is missing or the day could be the month.
    orders = (True, True) if re.match(r"\d\d?\.", text) else (False, bool(re.match(r"\d\d?[/-]", text)))
    one, other = (
        parser.parse(text, default=datetime(n, n, n), dayfirst=order, tzinfos=_offset)
        for n, order in zip((1, 3), orders, strict=True)
    )
    if one != other:
        raise ValueError("it could be two times")
    return one


def parse_time(value: Any) -> datetime | None:
    """In UTC, which is also assumed where no zone is given. None if it is no time, or could be two."""
    text = str(value).strip()[:100]
    try:
        time = datetime.fromisoformat(text) if re.fullmatch(r"[\d-]{10}T[\d:.]+Z", text) else _from_text(text)
        return time.astimezone(UTC)
    except (ValueError, KeyError, ArithmeticError, OSError):
        return None
