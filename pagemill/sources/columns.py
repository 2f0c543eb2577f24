"""Which column of a table holds what, and its values as text."""

import base64
import json
from collections.abc import Sequence
from datetime import date, time
from functools import lru_cache
from typing import Any

from pagemill.decoding import encodable
from pagemill.errors import ItemError, UsageError
from pagemill.sources.items import skipped
from pagemill.sources.model import Capture
from pagemill.sources.settings import ReadSettings
from pagemill.sources.source import Source
from pagemill.sources.table import Table, find_column
from pagemill.sources.tabular import open_table
from pagemill.sources.times import parse_time

# The names that are tried for each role, unless its key (html_column and so on) is set.
_USUAL_NAMES = {
    "html": ("html", "raw_html", "page_html", "html_content"),
    "markdown": ("markdown", "md"),
    "image": ("image", "img", "image_bytes", "pdf", "image_path"),
    "content": ("content", "body", "text"),  # HTML or Markdown, told by each value
    "url": ("url", "uri", "page_url", "source_url", "link"),
    "time": ("fetched_at", "fetch_time", "crawled_at", "crawl_date", "captured_at", "warc_date", "timestamp"),
    "question": ("question", "query"),
    "picture": ("image", "image_path", "img", "file", "file_name", "path", "document", "pdf"),
    "question_id": ("question_id", "id"),
    "answers": ("answers", "answer"),
    "types": ("question_types", "question_type"),
    "page": ("page",),
}
CONTENT_ROLES = ("html", "markdown", "image", "content")
_find = lru_cache(maxsize=1024)(find_column)


def _json_value(value: Any) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, date | time) else str(value)


def as_text(value: Any) -> str | None:
    """Strings as they are, times in ISO 8601, bytes in base64 and the rest as JSON spells it."""
    if value is None or value != value:  # NaN is how pandas writes a missing value
        return None
    if isinstance(value, bool | int | float | list | dict):
        value = json.dumps(value, ensure_ascii=False, default=_json_value)
    return encodable(_json_value(value))


def embedded_bytes(value: Any) -> bytes | None:
    """A binary cell, or the {bytes, path} pair in which Hugging Face stores an image."""
    value = value.get("bytes") if isinstance(value, dict) else value
    return value if isinstance(value, bytes) else None


class Columns:
    def __init__(self, settings: ReadSettings) -> None:
        self._keep = settings.keep_columns
        given = {
            "html": settings.html_column,
            "markdown": settings.markdown_column,
            "image": settings.image_column,
            "picture": settings.image_column,
            "question": settings.question_column,
            "url": settings.url_column,
            "time": settings.time_column,
        }
        self.given = {role: name for role, name in given.items() if name}
        self._names = _USUAL_NAMES | {role: (name,) for role, name in self.given.items()}
        if self.given.keys() & set(CONTENT_ROLES):
            self._names |= {role: () for role in CONTENT_ROLES if role not in self.given}

    def open(self, source: Source, roles: Sequence[str]) -> Table:
        return open_table(source, [*(name for role in (*roles, "url") for name in self._names[role]), *self._keep])

    def find(self, names: Sequence[str] | dict[str, Any], role: str) -> str | None:
        return _find(tuple(names), self._names[role])

    def value(self, values: dict[str, Any], role: str) -> Any:
        return values[name] if (name := self.find(values, role)) else None

    def needed(self, names: Sequence[str], roles: Sequence[str]) -> list[str]:
        found = [self.find(names, role) for role in (*roles, "url", "time")]
        return list(dict.fromkeys(filter(None, found + [find_column(names, [name]) for name in self._keep])))

    def checked_names(self, source: Source, table: Table) -> list[str]:
        """The table's columns. One that the source names directly must have all that the settings name."""
        wanted = [*self.given.values(), *self._keep] if source.file.named else []
        names = table.columns(wanted)
        for name in wanted if names else ():
            if not find_column(names, [name]):
                raise unusable(source, names, f"no column {name}", "correct the name in the dataset")
        return names

    def describe(self, capture: Capture, values: dict[str, Any]) -> None:
        """Fills in a row's URL, time and kept columns."""
        capture.url = (as_text(self.value(values, "url")) or "").strip() or None
        found = {name: _find(tuple(values), (name,)) for name in self._keep}
        capture.kept = {name: as_text(values[key]) if key else None for name, key in found.items()}
        if text := (as_text(self.value(values, "time")) or "").strip():
            capture.fetched_at = parse_time(text)
            if capture.fetched_at is None:
                capture.error = f"the time {text[:40]!r} is ambiguous or unknown, so write it as 2026-01-31T12:00:00Z"


def unusable(source: Source, names: Sequence[str], problem: str, remedy: str) -> UsageError | ItemError:
    """A table that was asked for is a mistake to correct. One that merely lies in the folder is skipped."""
    columns = ", ".join(name[:40] for name in names[:30])
    if source.file.named:
        return UsageError(f"{source.file.name} has {problem} (its columns are {columns}): {remedy}.")
    return skipped(f"the table has {problem} (its columns are {columns})")
