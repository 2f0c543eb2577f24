"""How memory and time grow: `large-pages` gives the peak of a run, and `revisits` the time for ten times as many."""

import argparse
import gzip
import json
import random
import tempfile
import time
from pathlib import Path

from benchmarks.harness import SCHEMA, SIMULATOR, pagemill, watched_run, write_project
from pagemill.project.loader import load_project
from pagemill.stages.work import Work
from pagemill.store.planner import extend_plan

_SERVER = {"model": "m", "command": SIMULATOR, "args": ["--sim-speed", "50"]}


def _large_page(number: int, size: int) -> str:
    """All of it is text that the converter keeps, and no two paragraphs are alike."""
    pick = random.Random(number)
    words = ["".join(pick.choices("abcdefghijklmnoprstu", k=pick.randint(2, 9))) for _ in range(2000)]
    paragraphs = (f"<p>{' '.join(pick.choices(words, k=150))}.</p>" for _ in range(size // 985))
    return f"<html><body><h1>PAGE{number}X</h1><article>{''.join(paragraphs)}</article></body></html>"


def large_pages(folder: Path, pages: int) -> dict[str, float]:
    (folder / "crawl").mkdir()
    for number in range(pages):
        (folder / f"crawl/{number}.html").write_text(_large_page(number, 2_000_000))
    watched = watched_run(write_project(folder, _SERVER, {"source": "crawl", "schema": SCHEMA}))
    [counts] = json.loads(pagemill(folder, "sql", "SELECT count(*) AS records FROM pages.records", "--format", "json"))
    pagemill(folder, "server", "stop")
    return {"pages": pages, **counts, "seconds": watched.seconds, "peak_mb": watched.peak_mb}


def _record(number: int, kind: str, day: int) -> bytes:
    body = f"<p>PAGE{number}X</p>" if kind == "response" else ""
    block = f"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\n\r\n{body}"
    return gzip.compress(
        f"WARC/1.1\r\nWARC-Type: {kind}\r\nWARC-Date: 2026-01-{day:02}T00:00:00Z\r\n"
        f"WARC-Target-URI: https://shop.example/{number}\r\nWARC-Payload-Digest: sha1:{number}\r\n"
        "Content-Type: application/http; msgtype=response\r\n"
        f"Content-Length: {len(block)}\r\n\r\n{block}\r\n\r\n".encode()
    )


def _capture_revisits(folder: Path, count: int) -> float:
    """The CPU seconds for the captures of a crawl, and of its revisit in another order."""
    (folder / "crawl").mkdir(parents=True)
    for day, kind in enumerate(("response", "revisit"), 1):
        numbers = random.Random(day).sample(range(count), count)
        (folder / f"crawl/{day}.warc.gz").write_bytes(b"".join(_record(number, kind, day) for number in numbers))
    project = load_project(write_project(folder, _SERVER, {"source": "crawl", "schema": SCHEMA}))
    entries, work, started = list(extend_plan(project, "pages")), Work(project, "pages"), time.process_time()
    usable = sum(work.build("captures", entry.key).footer.summary["statuses"].get("ok", 0) for entry in entries)
    if usable != 2 * count:
        raise RuntimeError(f"Only {usable} of {2 * count} captures are pages.")
    return time.process_time() - started


def revisits(folder: Path, count: int) -> dict[str, float]:
    _, few, many = (_capture_revisits(folder / str(size), size) for size in (100, count, 10 * count))
    return {
        "revisits": count,
        "cpu_s": round(few, 2),
        "cpu_s_for_ten_times": round(many, 2),
        "ratio": round(many / few, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("what", choices=["large-pages", "revisits"])
    parser.add_argument("--count", type=int, help="300 pages, or 5,000 revisits")
    given = parser.parse_args()
    measure, usual = (large_pages, 300) if given.what == "large-pages" else (revisits, 5000)
    with tempfile.TemporaryDirectory(prefix="pagemill-size-") as folder:
        print(json.dumps(measure(Path(folder), given.count or usual)))


if __name__ == "__main__":
    main()
