"""A WARC revisit of a page from an earlier crawl is that page again, on a new date."""

from collections import defaultdict
from collections.abc import Callable, Iterator

import pyarrow.compute as pc

from pagemill.stages.work import Row, Work
from pagemill.status import Status
from pagemill.store.plan import key_number

_COLUMNS = ["id", "source", "url", "status", "media_type", "sha256", "size_bytes", "fetched_at", "payload_digest"]
_PAGE_TYPES = ("html", "pdf", "markdown", "revisit", "application/http")


def resolve_revisits(
    work: Work, key: str, rows: list[Row], revisits: list[tuple[Row, str]], build_earlier: Callable[[str], None]
) -> None:
    """Turns each such revisit's row to `ok`. One that repeats a page of its own file and day stays skipped."""
    pages = [(row, url) for row, url in revisits if any(kind in (row["media_type"] or "html") for kind in _PAGE_TYPES)]
    if not pages:
        return
    by_digest, by_url = defaultdict(list), defaultdict(list)
    here = (row | {"partition": key} for row in rows if row["status"] == Status.OK and not row.get("revisit_of"))
    for original in (*_earlier(work, key, pages, build_earlier), *here):
        by_digest[original["payload_digest"]].append(original)
        by_url[original["url"]].append(original)
    for row, url in pages:
        digest = row["payload_digest"]
        # A "not modified" revisit has no payload, so its address is all that names the page.
        by_address = not digest or row["http_status"] == 304
        matches = (by_digest[digest] if digest else []) or (by_url[url] if by_address else [])
        matches = [match for match in matches if _time(match) <= _time(row)]
        if matches and not any(match["source"] == row["source"] and _day(match) == _day(row) for match in matches):
            best = max(matches, key=lambda match: (match["url"] == url, _time(match)))
            row |= {name: best[name] for name in ("media_type", "sha256", "size_bytes")}
            row |= {
                "status": Status.OK,
                "error": None,
                "revisit_of": best["id"],
                "revisit_partition": best["partition"],
            }


def _time(row: Row) -> float:
    return row["fetched_at"].timestamp() if row["fetched_at"] else 0


def _day(row: Row) -> float:
    return _time(row) // 86400


def _earlier(work: Work, key: str, pages: list[tuple[Row, str]], build: Callable[[str], None]) -> Iterator[Row]:
    digests = pc.field("payload_digest").isin([row["payload_digest"] or "" for row, _ in pages])
    urls = pc.field("url").isin([url for _, url in pages])
    wanted = (pc.field("status") == Status.OK.value) & pc.field("revisit_of").is_null() & (digests | urls)
    made = set(work.store.keys("captures"))
    for other in work.plan.entries():
        if key_number(other) < key_number(key):
            if other not in made:
                build(other)
            for row in work.store.read("captures", other, [*_COLUMNS, "revisit_of"]).filter(wanted).to_pylist():
                yield row | {"partition": other}
