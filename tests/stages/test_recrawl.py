import gzip
import hashlib
import json
import os

from benchmarks.tools.make_corpus import synthetic_page
from tests.support import sources
from tests.support.projects import Sandbox

PAGES = 20


def record(day, number, page=None, status="200 OK", revisit=False):
    head = f"HTTP/1.1 {status}\r\nContent-Type: text/html\r\n\r\n".encode()
    block = head + (b"" if revisit else page or b"")
    fields = {
        "WARC-Type": "revisit" if revisit else "response",
        "WARC-Record-ID": f"<urn:test:{day}-{number}>",
        "WARC-Date": f"2026-01-{day:02}T08:00:00Z",
        "WARC-Target-URI": f"https://shop.example/{number}",
        "WARC-Payload-Digest": f"sha256:{hashlib.sha256(page or b'').hexdigest()}",
        "Content-Type": "application/http; msgtype=response",
        "Content-Length": len(block),
    }
    lines = "".join(f"{name}: {value}\r\n" for name, value in fields.items())
    return gzip.compress(f"WARC/1.1\r\n{lines}\r\n".encode() + block + b"\r\n\r\n")


def save(sandbox, day, records):
    (sandbox.root / f"crawl/day-{day:02}.warc.gz").write_bytes(b"".join(records))


def test_thirty_daily_crawls_cost_only_the_changed_pages(sandbox):
    versions = {number: number for number in range(PAGES)}
    for day in range(1, 31):
        changed = {2 * day % PAGES, (2 * day + 1) % PAGES} if day > 1 else set(versions)
        versions |= {number: 1000 * day + number for number in changed}
        # Odd pages come as revisits when they have not changed, and even ones whole.
        unchanged_odd = {number for number in versions if number % 2 and number not in changed}
        save(sandbox, day, (record(day, n, synthetic_page(v), revisit=n in unchanged_odd) for n, v in versions.items()))
        (sandbox.root / f"crawl/day-{day - 3:02}.warc.gz").unlink(missing_ok=True)
        sandbox.build()
    assert len(sandbox.asked()) == PAGES + 29 * 2
    assert len(sandbox.rows("records")) == 30 * PAGES
    latest = sandbox.sql("SELECT _url, title, day(_fetched_at) AS day, _stale FROM pages.latest")
    assert {row["_url"]: row["title"] for row in latest} == {
        f"https://shop.example/{n}": f"PAGE{v}X" for n, v in versions.items()
    }
    assert {(row["day"], row["_stale"]) for row in latest} == {(30, False)}
    changes = json.loads(sandbox.cli("report", "pages", "--json"))["pages"]
    assert (changes["new"], changes["changed"], changes["reused"]) == (PAGES, 58, 29 * 18)


def test_latest_says_when_a_later_capture_failed_or_was_gone(sandbox):
    save(sandbox, 1, (record(1, number, synthetic_page(number)) for number in range(3)))
    save(sandbox, 2, [record(2, 0, b"gone", "404 Not Found"), record(2, 1, synthetic_page(9, "SIMFAULT400"))])
    sandbox.build()
    latest = sandbox.sql("SELECT title, _stale, _last_status, _last_http_status FROM pages.latest ORDER BY _url")
    assert [tuple(row.values()) for row in latest] == [
        ("PAGE0X", True, "skipped", 404),
        ("PAGE1X", True, "rejected", 200),
        ("PAGE2X", False, "valid", 200),
    ]


def test_a_revisit_within_one_file_resolves_and_one_of_nothing_is_skipped(sandbox):
    page = synthetic_page(1)
    save(sandbox, 1, [record(1, 1, page), record(1, 2, page, revisit=True), record(1, 3, b"other", revisit=True)])
    sandbox.build()
    assert [row["status"] for row in sandbox.rows("extractions")] == ["valid", "valid", "skipped"]
    assert len(sandbox.asked()) == 1


def test_a_page_that_was_not_modified_resolves_and_a_revisit_of_a_404_does_not(sandbox):
    page, profile = synthetic_page(1), "WARC-Profile: http://netpreserve.org/warc/1.0/revisit/server-not-modified"
    save(sandbox, 1, [record(1, 1, page)])
    heritrix = sources.record(b"", "https://shop.example/1", "revisit", profile, "WARC-Payload-Digest: sha1:3I42")
    save(sandbox, 2, [gzip.compress(heritrix), record(3, 1, page, "404 Not Found", revisit=True)])
    sandbox.build()
    assert [row["status"] for row in sandbox.rows("extractions")] == ["valid", "valid", "skipped"]


def test_rows_stay_when_their_file_is_deleted(sandbox):
    sandbox.add_pages(range(3))
    sandbox.build()
    (sandbox.root / "crawl/00000.html").unlink()
    sandbox.add_pages([1], {1: "changed"})
    sandbox.build()
    assert sorted(row["title"] for row in sandbox.rows("records")) == ["PAGE0X", "PAGE1X", "PAGE2X"]
    sandbox.dataset["converter"] = "full"
    sandbox.build()
    assert sorted(row["title"] for row in sandbox.rows("records")) == ["PAGE0X", "PAGE1X", "PAGE2X"]


def test_rows_of_deleted_files_stay_when_the_project_moves(sandbox):
    sandbox.add_pages(range(4))
    (sandbox.root / "crawl/00003.html").rename(sandbox.root / os.fsdecode(b"crawl/caf\xe9.html"))
    sandbox.build()
    sandbox.stop()
    moved = Sandbox(sandbox.root / "elsewhere")
    (sandbox.root / "store").rename(moved.root / "store")
    moved.add_pages([1, 2])
    moved.build()
    rows = moved.rows("records")
    assert sorted(row["title"] for row in rows) == ["PAGE0X", "PAGE1X", "PAGE2X", "PAGE3X"]
    assert all(row["_source"].startswith(str(moved.root)) for row in rows)
