"""A WARC revisit of a page from an earlier crawl is that page again, on a new date."""

import sqlite3
from contextlib import closing
from dataclasses import replace
from typing import TYPE_CHECKING

from pagemill.digest import digest
from pagemill.rows import CaptureRow
from pagemill.sources.revisits import likenesses_sought
from pagemill.status import Status
from pagemill.store.locks import lock
from pagemill.store.plan import key_number

if TYPE_CHECKING:
    from pagemill.stages.work import Work

_PAGE_TYPES = ("html", "pdf", "markdown", "document", "msword", "revisit", "application/http")
# An index of the captures tables, which is made again if it is deleted. Without it each partition would read them all.
_INDEX = """
    PRAGMA journal_mode = WAL;
    PRAGMA cache_size = -64000;
    PRAGMA synchronous = NORMAL;
    CREATE TABLE IF NOT EXISTS partitions (key TEXT PRIMARY KEY, version TEXT);
    CREATE TABLE IF NOT EXISTS originals (id, key, number, digest, url, time, media_type, sha256, size_bytes);
    CREATE INDEX IF NOT EXISTS by_key ON originals (key);
    CREATE INDEX IF NOT EXISTS by_digest ON originals (digest, time);
    CREATE INDEX IF NOT EXISTS by_url ON originals (url, time);
    CREATE INDEX IF NOT EXISTS by_both ON originals (digest, url, time);
"""
_NEWEST = """
    SELECT id, key, media_type, sha256, size_bytes FROM originals
    WHERE {} AND time <= :time AND +number <= :number ORDER BY time DESC LIMIT 1
"""


def resolve_revisits(work: "Work", key: str, rows: list[CaptureRow], revisits: dict[str, str]) -> list[CaptureRow]:
    """`revisits` has the address that each refers to."""
    pages = {row.id for row in rows if row.id in revisits and any(map((row.media_type or "html").count, _PAGE_TYPES))}
    file = work.project.state_dir / "revisits" / f"{work.name}.sqlite"
    if not (pages or file.exists()):
        return rows
    file.parent.mkdir(parents=True, exist_ok=True)
    entries = work.plan.entries()
    versions = {other: digest(work.definition.tables["captures"], entry.digest) for other, entry in entries.items()}
    with closing(sqlite3.connect(file)) as index:
        with lock(work.project, work.name, "revisits"):
            index.executescript(_INDEX)
            indexed = dict(index.execute("SELECT key, version FROM partitions"))
        earlier = [other for other in entries if pages and key_number(other) < key_number(key)]
        missing = [other for other in earlier if indexed.get(other) != versions[other]]
        for other in missing:
            work.build("captures", other)
        with lock(work.project, work.name, "revisits"), index:  # One transaction writes each page of the index once.
            for other in missing:
                _add(index, other, versions[other], work.rows("captures", other))
            _add(index, key, versions[key], rows)
            return [
                _resolved(index, row, revisits[row.id], key_number(key)) if row.id in pages else row for row in rows
            ]


def _add(index: sqlite3.Connection, key: str, version: str, rows: list[CaptureRow]) -> None:
    originals = [
        (
            row.id,
            key,
            key_number(key),
            row.payload_digest,
            row.url,
            _time(row),
            row.media_type,
            row.sha256,
            row.size_bytes,
        )
        for row in rows
        if row.status is Status.OK and not row.revisit_of
    ]
    index.execute("DELETE FROM originals WHERE key = ?", [key])
    index.executemany("INSERT INTO originals VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?)", originals)
    index.execute("REPLACE INTO partitions VALUES (?, ?)", [key, version])


def _resolved(index: sqlite3.Connection, row: CaptureRow, url: str, number: int) -> CaptureRow:
    for sought in likenesses_sought(row.payload_digest, url, row.http_status):
        condition = " AND ".join(f"{name} = :{name}" for name, value in sought._asdict().items() if value)
        values = sought._asdict() | {"time": _time(row), "number": number}
        if found := index.execute(_NEWEST.format(condition), values).fetchone():
            names = ("revisit_of", "revisit_partition", "media_type", "sha256", "size_bytes")
            return replace(row, status=Status.OK, error=None, **dict(zip(names, found, strict=True)))
    return row


def _time(row: CaptureRow) -> float:
    return row.fetched_at.timestamp() if row.fetched_at else 0
