"""What `pagemill ocr` writes."""

import json
import re
from collections import Counter
from dataclasses import asdict
from pathlib import Path

from pagemill.convert.page_text import PageText

SUFFIXES = {"markdown": ".md", "text": ".txt", "json": ".json"}
_HEADING = re.compile(r"^#{1,6} ", re.M)
_TABLE_RULE = re.compile(r"^\|(?: ?:?-+:? ?\|)+\n", re.M)
_BLANK_HEADER = re.compile(r"\A[| ]+\n")
_TABLE_ROW = re.compile(r"^\| ?(.*?) ?\|$", re.M)
_EMPHASIS = re.compile(r"(?<![\w*])(\*{1,3})(?=[^\s*])(.+?)(?<=[^\s*])\1(?![\w*])")

Results = list[tuple[str, list[PageText]]]  # each file's name and pages


def form_of(out: Path | None) -> str:
    return next((form for form, suffix in SUFFIXES.items() if out and out.suffix.lower() == suffix), "markdown")


def formatted(results: Results, form: str) -> str:
    if form == "json":
        pages = [{"file": name, **_without_words(asdict(page))} for name, pages in results for page in pages]
        return json.dumps(pages, ensure_ascii=False, indent=2) + "\n"
    parts = []
    for name, pages in results:
        if len(results) > 1:
            parts.append(f"<!-- {name.replace('-->', '-- >')} -->" if form == "markdown" else f"==> {name} <==")
        parts += [page.markdown if form == "markdown" else plain_text(page) for page in pages if page.markdown]
    return "\n\n".join(parts) + "\n" if parts else ""


def plain_text(page: PageText) -> str:
    """Without the marks that we added. A # or * that is printed on the page stays."""
    if (page.converter or "").startswith(("surya", "markdown")):
        return _with_tabs(_EMPHASIS.sub(r"\2", _HEADING.sub("", page.markdown or "")))
    return "\n\n".join(_plain_block(block["label"], block["text"]) for block in page.blocks)


def _plain_block(label: str, text: str) -> str:
    if label == "Table":
        return _with_tabs(_BLANK_HEADER.sub("", text))
    return _HEADING.sub("", text) if label == "SectionHeader" else text


def _with_tabs(markdown: str) -> str:
    rows = _TABLE_RULE.sub("", markdown)
    return _TABLE_ROW.sub(lambda row: re.sub(r" ?(?<!\\)\| ?", "\t", row[1]).replace("\\|", "|"), rows)


def distinct_stems(files: list[Path]) -> list[str]:
    """Names for the files' outputs, so that a/scan.png and b/scan.pdf do not overwrite each other's."""
    taken, stems = Counter[str](), []
    for file in files:
        stem = file.stem
        while taken[stem.lower()]:
            taken[file.stem.lower()] += 1
            stem = f"{file.stem}-{taken[file.stem.lower()]}"
        taken[stem.lower()] = 1
        stems.append(stem)
    return stems


def _without_words(page: dict[str, object]) -> dict[str, object]:
    return {key: value for key, value in page.items() if key != "words"}
