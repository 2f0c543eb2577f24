"""CPU a page to split and to read a source, beside warcio's and FastWARC's plain read of the same archives.

python -m benchmarks.sources [--pages 20000] [--from WEB_DIR]
"""

import argparse
import gzip
import json
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq
from fastwarc import warc as fastwarc
from warcio.archiveiterator import ArchiveIterator

from benchmarks.tools import make_corpus
from pagemill.sources.listing import list_files
from pagemill.sources.reading import read_spans
from pagemill.sources.settings import ReadSettings
from pagemill.sources.splitting import split


def _timed(pages: int, work: Callable[[], Any]) -> tuple[Any, float]:
    start = time.process_time()
    return work(), (time.process_time() - start) * 1000 / pages


def _warcio_bodies(folder: Path) -> list[bytes]:
    bodies = []
    for path in sorted(folder.iterdir()):
        with path.open("rb") as file:
            bodies += [record.content_stream().read() for record in ArchiveIterator(file)]
    return bodies


def _fastwarc_bodies(folder: Path) -> list[bytes]:
    return [record.reader.read() for path in sorted(folder.iterdir()) for record in fastwarc.ArchiveIterator(str(path))]


def _write_other_forms(root: Path, bodies: list[bytes]) -> None:
    plain = gzip.decompress(b"".join(path.read_bytes() for path in sorted((root / "warc").iterdir())))
    (root / "one-stream.warc.gz").write_bytes(gzip.compress(plain, 1))
    (root / "loose").mkdir()
    for number, body in enumerate(bodies):
        (root / f"loose/{number}.html").write_bytes(body)
    texts = [body.decode(errors="replace") for body in bodies]
    (root / "pages.jsonl").write_text("".join(json.dumps({"html": text}) + "\n" for text in texts))
    (root / "pages.csv").write_text("html\n" + "".join('"{}"\n'.format(text.replace('"', '""')) for text in texts))
    pq.write_table(pa.table({"html": texts}), root / "pages.parquet")


def _measure(root: Path, spec: str, pages: int) -> tuple[float, float]:
    settings, state = ReadSettings(), root / ".pagemill"
    files = list_files([spec], root)
    spans, splitting = _timed(pages, lambda: [s for file in files for s in split(file, root, settings, 1000, state)])
    good, reading = _timed(pages, lambda: sum(c.status == "ok" for c in read_spans(spans, root, settings, state)))
    if good != pages:
        raise SystemExit(f"{spec} gave {good} of {pages} pages")
    return splitting, reading


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--pages", type=int, default=20_000)
    parser.add_argument("--from", dest="web", type=Path)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        root = Path(scratch)
        make_corpus.write(root / "warc", options.pages, options.web)
        bodies, baseline = _timed(options.pages, lambda: _warcio_bodies(root / "warc"))
        _write_other_forms(root, bodies)
        print(f"{'CPU ms a page':20} {'split':>7} {'read':>7} {'both / warcio':>14}\n{'warcio':28} {baseline:7.3f}")
        print(f"{'FastWARC':28} {_timed(options.pages, lambda: _fastwarc_bodies(root / 'warc'))[1]:7.3f}")
        for spec in ("warc", "one-stream.warc.gz", "loose", "pages.jsonl", "pages.csv", "pages.parquet"):
            splitting, reading = _measure(root, spec, options.pages)
            print(f"{spec:20} {splitting:7.3f} {reading:7.3f} {(splitting + reading) / baseline:14.2f}")


if __name__ == "__main__":
    main()
