"""A WARC revisit of a page from an earlier crawl is that page again, on a new date."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

import pyarrow.compute as pc

from pagemill.rows import CaptureRow
from pagemill.status import Status
from pagemill.store.columns import from_table
from pagemill.store.plan import key_number

if TYPE_CHECKING:
    from pagemill.stages.work import Work

_PAGE_TYPES = ("html", "pdf", "markdown", "document", "msword", "revisit", "application/http")
_Original = tuple[CaptureRow, str]  # with its partition


def resolve_revisits(work: "Work", key: str, rows: list[CaptureRow], revisits: dict[str, str]) -> list[CaptureRow]:
    """`revisits` has the address that each refers to."""
    pages = [
        row for row in rows if row.id in revisits and any(kind in (row.media_type or "html") for kind in _PAGE_TYPES)
    ]
    if not pages:
        return rows
    by_digest, by_url = defaultdict(list), defaultdict(list)
    here = ((row, key) for row in rows if row.status is Status.OK and not row.revisit_of)
    for original in (*_earlier(work, key, pages, revisits), *here):
        by_digest[original[0].payload_digest].append(original)
        by_url[original[0].url].append(original)
    resolved = {}
    for row in pages:
        digest, url = row.payload_digest, revisits[row.id]
        # A "not modified" revisit has no payload, so its address is all that names the page.
        by_address = not digest or row.http_status == 304
        matches = (by_digest[digest] if digest else []) or (by_url[url] if by_address else [])
        resolved[row.id] = _resolved(row, url, [match for match in matches if _time(match[0]) <= _time(row)])
    return [resolved.get(row.id, row) for row in rows]


def _resolved(row: CaptureRow, url: str, matches: list[_Original]) -> CaptureRow:
    if not matches:
        return row
    best, partition = max(matches, key=lambda match: (match[0].url == url, _time(match[0])))
    row = replace(row, media_type=best.media_type, sha256=best.sha256, size_bytes=best.size_bytes)
    return replace(row, status=Status.OK, error=None, revisit_of=best.id, revisit_partition=partition)


def _time(row: CaptureRow) -> float:
    return row.fetched_at.timestamp() if row.fetched_at else 0


def _earlier(work: "Work", key: str, pages: list[CaptureRow], revisits: dict[str, str]) -> Iterator[_Original]:
    digests = pc.field("payload_digest").isin([row.payload_digest or "" for row in pages])
    urls = pc.field("url").isin([revisits[row.id] for row in pages])
    wanted = (pc.field("status") == Status.OK.value) & pc.field("revisit_of").is_null() & (digests | urls)
    made = set(work.store.keys("captures"))
    for other in work.plan.entries():
        if key_number(other) < key_number(key):
            if other not in made:
                work.build("captures", other)
            for row in from_table(work.store.read("captures", other).filter(wanted), CaptureRow):
                yield row, other
