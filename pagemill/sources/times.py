"""The time of a capture, as crawlers and spreadsheets write it."""

import re
from datetime import UTC, date, datetime
from email.utils import parsedate_to_datetime
from typing import Any

_STAMP = re.compile(r"(?:19|20)\d\d[01]\d[0-3]\d(?:\d{4}|\d{6})?")
_EPOCH = re.compile(r"\d{9,19}(?:\.\d+)?")
_YEAR_LAST = re.compile(r"(\d\d?)([./-])(\d\d?)\2(\d{4})\b(.*)")
_YEAR_FIRST = re.compile(r"(\d{4})[./-](\d\d?)[./-](\d\d?)(?!\d)(.*)")


def _from_epoch(number: float) -> datetime:
    while number > 1e11:  # milliseconds and finer
        number /= 1000
    return datetime.fromtimestamp(number, UTC)


def _from_text(text: str) -> datetime:
    if _STAMP.fullmatch(text):
        return datetime.fromisoformat(f"{text[:8]}T{text[8:]:0<6}")
    if _EPOCH.fullmatch(text):
        return _from_epoch(float(text))
    if match := _YEAR_LAST.fullmatch(text):
        day, month = int(match[1]), int(match[3])
        if match[2] != "." and day != month and max(day, month) <= 12:
            raise ValueError("its day and month could be either way round")
        day, month = (month, day) if month > 12 else (day, month)
        text = f"{match[4]}-{month}-{day}{match[5]}"
    if match := _YEAR_FIRST.fullmatch(text):
        clock = re.sub(r"^[ T]+(\d):", r" 0\1:", match[4]).removesuffix(" UTC")
        return datetime.fromisoformat(f"{match[1]}-{match[2]:0>2}-{match[3]:0>2}{clock}")
    return parsedate_to_datetime(text)


def parse_time(value: Any) -> datetime | None:
    """In UTC, which is also assumed where no zone is given. None if it is no time, or could be two."""
    try:
        if not isinstance(value, datetime):
            value = _from_text(value.isoformat() if isinstance(value, date) else str(value).strip())
        return value.astimezone(UTC) if value.tzinfo else value.replace(tzinfo=UTC)
    except (ValueError, OverflowError, OSError):
        return None
