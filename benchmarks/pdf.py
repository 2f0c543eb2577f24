"""How much of a PDF's structure reaches its Markdown, and at what cost in CPU beside liteparse.

    python -m benchmarks.pdf structure DIR [--part held-back|tuned|all] [--worst N]
    python -m benchmarks.pdf cpu DIR           needs `pip install liteparse`
    python -m benchmarks.pdf memory

DIR/*/gold.jsonl has `file` and `markdown` for each PDF. Every third file, by name, is held back: develop on the others.
Each exits with 1 if it misses its target.
"""

import argparse
import asyncio
import importlib
import json
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from statistics import fmean

import pyarrow.parquet as pq

from benchmarks.harness import watched_run
from benchmarks.tools.structure_score import measures
from pagemill.blob import Blob
from pagemill.convert.images.pages import open_pdf
from pagemill.convert.page_text import Document
from pagemill.convert.pdf.text_layer import read_text_layer, with_form_values
from pagemill.convert.settings import ScanSettings
from pagemill.pipeline.documents import read_documents
from tests.support.scans import LINES, column, pdf

AT_LEAST = {"text": 0.95, "tables": 0.85, "headings": 0.85}
AT_LEAST_WITH_TABLES_ONLY = {"tables": 0.78}
MOST_FALSE_TABLES = 0.10
MOST_CPU = 3  # times liteparse's
MOST_MEMORY = 1.25  # for ten times the pages
_ROUNDS = 3


def _labels(gold: Path, part: str) -> list[dict]:
    rows = sorted(map(json.loads, gold.read_text().splitlines()), key=lambda row: row["file"])
    return [row for at, row in enumerate(rows) if part == "all" or (at % 3 == 2) == (part == "held-back")]


def structure(folder: Path, part: str, worst: int) -> bool:
    verdicts = []
    for gold in sorted(folder.glob("*/gold.jsonl")):
        rows = _labels(gold, part)
        files = [gold.parent / row["file"] for row in rows]
        read = asyncio.run(read_documents([Document(Blob.of(file), file.name) for file in files], ScanSettings()))
        texts = ("\n\n".join(page.markdown or "" for page in pages) for pages in read)
        found = measures(rows, {file.stem: text for file, text in zip(files, texts, strict=True)})
        targets = AT_LEAST_WITH_TABLES_ONLY if rows[0].get("tables_only") else AT_LEAST
        for measure, values in sorted(found.items()):
            mean, is_fault = fmean(values.values()), measure == "false_tables"
            verdicts.append(mean <= MOST_FALSE_TABLES if is_fault else mean >= targets[measure])
            names = sorted(values, key=values.__getitem__, reverse=is_fault)[:worst]
            print(f"{gold.parent.name} {measure}: {mean:.3f} over {len(values)} files", *names, flush=True)
    return bool(verdicts) and all(verdicts)


def _read_pages(file: Path) -> int:
    with open_pdf(Blob.of(file), None) as document:
        for number in range(1, len(document) + 1):
            read_text_layer(with_form_values(document, number), number)
        return len(document)


def _cpu_ms(work: Callable[[Path], object], file: Path) -> float:
    start = time.process_time()
    work(file)
    return 1000 * (time.process_time() - start)


def cpu(folder: Path) -> bool:
    """Neither does OCR, and both give blocks and word boxes. They take turns, and each file's best round counts."""
    options = {"output_format": "markdown", "extract_blocks": True, "emit_word_boxes": True, "image_mode": "off"}
    peer = importlib.import_module("liteparse").LiteParse(ocr_enabled=False, quiet=True, num_workers=1, **options)
    print("| set | pages | Pagemill, ms a page | liteparse | ratio |\n|---|---:|---:|---:|---:|")
    ratios = []
    for gold in sorted(folder.glob("*/gold.jsonl")):
        pages = ours = theirs = 0
        for file in (gold.parent / row["file"] for row in _labels(gold, "all")):
            pages += _read_pages(file)
            rounds = [(_cpu_ms(_read_pages, file), _cpu_ms(peer.parse, file)) for _ in range(_ROUNDS)]
            ours, theirs = ours + min(own for own, _ in rounds), theirs + min(other for _, other in rounds)
        ratios.append(ours / theirs)
        print(f"| {gold.parent.name} | {pages} | {ours / pages:.1f} | {theirs / pages:.1f} | {ratios[-1]:.2f} |")
    return bool(ratios) and max(ratios) <= MOST_CPU


def _full_page(number: int) -> str:
    rows = [(f"Entry {number}.{row} for berth and water", str(row), f"{number + row}.50") for row in range(30)]
    columns = zip(("Item", "Nights", "Amount"), *rows, strict=True)
    table = [command for x, cells in zip((72, 350, 450), columns, strict=True) for command in column(x, 420, cells)]
    return "".join(column(72, 740, LINES * 5) + table)


def memory() -> bool:
    """`pagemill run` on one PDF whose every page has prose and a table."""
    peaks = []
    for pages in (50, 500):
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            (folder / "long.pdf").write_bytes(pdf(*map(_full_page, range(pages))))
            (folder / "pagemill.yaml").write_text("datasets: {pages: {task: ocr, source: long.pdf}}")
            peaks.append(watched_run(folder).peak_mb)
            stored = pq.read_table(next(folder.glob("store/*/markdown/*.parquet")), columns=["status"])
        if stored["status"].to_pylist() != ["ok"] * pages:
            sys.exit(f"The run did not read all {pages} pages.")
        print(f"{pages} pages: {peaks[-1]} MB over all processes", flush=True)
    print(f"500 pages take {peaks[1] / peaks[0]:.2f} times the memory of 50.")
    return peaks[1] <= MOST_MEMORY * peaks[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for measure in (structure, cpu, memory):
        command = commands.add_parser(measure.__name__)
        command.set_defaults(measure=measure)
        if measure is not memory:
            command.add_argument("folder", type=Path)
        if measure is structure:
            command.add_argument("--part", choices=("held-back", "tuned", "all"), default="held-back")
            command.add_argument("--worst", type=int, default=0, help="name so many of the worst files")
    arguments = vars(parser.parse_args())
    sys.exit(0 if arguments.pop("measure")(**arguments) else 1)


if __name__ == "__main__":
    main()
