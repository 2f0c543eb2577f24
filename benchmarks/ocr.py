"""OCR accuracy beside plain tesseract, text layers against their expected snippets, and memory on a long PDF.

    python -m benchmarks.ocr accuracy DIR    DIR/*/gold.jsonl, each row with `file` and `text`
    python -m benchmarks.ocr rapidocr DIR    the same, for RapidOCR beside our Tesseract
    python -m benchmarks.ocr pdfs DIR        DIR/expected.jsonl, with `file`, `pages`, `must_have` and `password`
    python -m benchmarks.ocr memory

Each exits with 1 if it misses its target.
"""

import argparse
import asyncio
import contextlib
import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

from benchmarks.harness import PAGEMILL
from pagemill.blob import Blob
from pagemill.convert.page_text import Document, PageText
from pagemill.convert.settings import ScanSettings
from pagemill.cpu import usable_cores
from pagemill.pipeline.documents import read_documents
from pagemill.tasks.values.similarity import character_errors
from pagemill.workers import ONE_THREAD
from tests.support.scans import long_pdf


def _rows(path: Path) -> list[dict]:
    return [json.loads(line) for line in path.read_text().splitlines() if line.strip()]


def _read(files: list[Path], settings: ScanSettings) -> list[list[PageText]]:
    return asyncio.run(read_documents([Document(Blob.of(file), file.name) for file in files], settings))


def _text(pages: list[PageText]) -> str:
    return "\n\n".join(page.markdown or "" for page in pages)


def _plain_tesseract(file: Path) -> str:
    command = ["tesseract", str(file), "stdout"]
    return subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | ONE_THREAD).stdout


def _cpu_s() -> float:
    """Of this process, its workers, and the programs that they have run."""
    return sum(sum(process.cpu_times()[:4]) for process in [psutil.Process(), *psutil.Process().children()])


def _cer(texts: list[str], references: list[str]) -> float:
    """Upper-cased where the labels are."""
    counts = [character_errors(t.upper() if r.isupper() else t, r) for t, r in zip(texts, references, strict=True)]
    return sum(edits for edits, _ in counts) / sum(length for _, length in counts)


def _labelled_sets(folder: Path) -> Iterator[tuple[str, list[Path], list[str]]]:
    for gold in sorted(folder.glob("*/gold.jsonl")):
        rows = _rows(gold)
        yield gold.parent.name, [gold.parent / row["file"] for row in rows], [row["text"] for row in rows]


def rapidocr(folder: Path) -> bool:
    """On the receipts in DIR/sroie it must make at most two thirds of Tesseract's errors."""
    print("| set | pages | RapidOCR CER | CPU s a page | Tesseract CER | CPU s a page |\n|---|" + "---:|" * 5)
    errors = {}
    for name, files, references in _labelled_sets(folder):
        cells = []
        for reader in ("rapidocr", "tesseract"):
            start = _cpu_s()
            errors[name, reader] = _cer(list(map(_text, _read(files, ScanSettings(ocr=reader)))), references)
            cells += [f"{errors[name, reader]:.4f}", f"{(_cpu_s() - start) / len(files):.1f}"]
        print(f"| {name} | {len(files)} | {' | '.join(cells)} |", flush=True)
    return errors.get(("sroie", "rapidocr"), 1) <= 2 / 3 * errors.get(("sroie", "tesseract"), 0)


def accuracy(folder: Path) -> bool:
    print("| set | pages | Pagemill CER | plain tesseract CER | CPU time, over plain |\n|---|---:|---:|---:|---:|")
    verdicts = []
    for name, files, references in _labelled_sets(folder):
        start = _cpu_s()
        ours = _cer(list(map(_text, _read(files, ScanSettings()))), references)
        middle = _cpu_s()
        with ThreadPoolExecutor(usable_cores()) as threads:
            plain = _cer(list(threads.map(_plain_tesseract, files)), references)
        cpu_ratio = (middle - start) / (_cpu_s() - middle)
        print(f"| {name} | {len(files)} | {ours:.4f} | {plain:.4f} | {cpu_ratio:.2f} |", flush=True)
        verdicts.append(ours <= plain)
    return bool(verdicts) and all(verdicts)


def pdfs(folder: Path) -> bool:
    """Snippets that only OCR could give, or that the text layer misspells, are counted but not required."""
    print("| file | pages | read by | snippets |\n|---|---:|---|---:|")
    verdicts = []
    for row in _rows(folder / "expected.jsonl"):
        file = folder / row["file"]
        [pages] = _read([file], ScanSettings(pdf_password=row["password"]))
        text, layer = " ".join(_text(pages).split()), _letters(_raw_layer(file, row["password"]))
        found = [snippet for snippet in row["must_have"] if snippet in text]
        required = [snippet for snippet in row["must_have"] if _letters(snippet) in layer]
        readers = ", ".join(sorted({(page.converter or page.status).split()[0] for page in pages}))
        print(f"| {file.name} | {len(pages)} of {row['pages']} | {readers} | {len(found)} of {len(row['must_have'])} |")
        verdicts.append(len(pages) == row["pages"] and {*required} <= {*found} and not any(p.failed for p in pages))
    return bool(verdicts) and all(verdicts)


def _letters(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _raw_layer(file: Path, password: str | None) -> str:
    from pagemill.convert.images.pages import open_pdf

    with open_pdf(Blob.of(file), password) as document:
        return "".join(page.get_textpage().get_text_bounded() for page in document)


def _peak_mb(file: Path) -> float:
    """The sum of the peaks of `pagemill ocr` and its workers. Tesseract's own does not depend on the file's length."""
    command = [*PAGEMILL, "ocr", str(file), "--out", f"{file}.md"]
    process, peaks = psutil.Popen(command, stderr=subprocess.DEVNULL), {}
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            for member in [process, *process.children()]:
                peaks[member.pid] = max(peaks.get(member.pid, 0), member.memory_info().rss)
        time.sleep(0.02)
    if process.returncode:
        sys.exit(f"pagemill ocr failed on {file}")
    return sum(peaks.values()) / 1e6


def memory() -> bool:
    print("| pages | file MB | peak MB |\n|---:|---:|---:|")
    peaks = []
    with tempfile.TemporaryDirectory() as folder:
        for pages in (50, 500):
            file = Path(folder) / f"{pages}.pdf"
            file.write_bytes(long_pdf(pages))
            peaks.append(_peak_mb(file))
            print(f"| {pages} | {file.stat().st_size / 1e6:.0f} | {peaks[-1]:.0f} |", flush=True)
    print(f"500 pages take {peaks[1] / peaks[0]:.2f} times the memory of 50.")
    return peaks[1] <= 1.25 * peaks[0]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    for measure in (accuracy, rapidocr, pdfs, memory):
        command = commands.add_parser(measure.__name__)
        command.set_defaults(measure=measure)
        if measure is not memory:
            command.add_argument("folder", type=Path)
    arguments = vars(parser.parse_args())
    sys.exit(0 if arguments.pop("measure")(**arguments) else 1)


if __name__ == "__main__":
    main()
