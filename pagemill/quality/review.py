"""The rows of the review table: what a person should look at, and why."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

import pyarrow as pa
from rapidfuzz import fuzz

from pagemill.project.dataset import DatasetSettings
from pagemill.quality.grounding import join_pages, without_indexes
from pagemill.status import Status

Row = dict[str, Any]

NOT_IN_PAGE = "not found in the page"
LOW_CONFIDENCE = "low confidence"
INCOMPLETE = "incomplete document"
FLAGGED_PAGE = "flagged page"

_MARGIN = 80
_SEARCHED = 50_000  # characters of a page, and of a value below, so that a huge page stays quick
_COMPARED = 64
_SHORTEST = 5  # A shorter value is similar to something on any page.
_NEAR_ENOUGH = 70


def review_rows(dataset: DatasetSettings, extractions: pa.Table | None, markdown: pa.Table | None) -> list[Row]:
    """The review table of one partition."""
    pages = _rows(markdown, "id", "capture_id", "source", "url", "status", "page", "flags")
    texts = _Texts(pages, markdown)
    doubts = [
        _doubt(page, "markdown", None, f"{FLAGGED_PAGE}: {', '.join(page['flags'])}", texts.of_row(row)[: 2 * _MARGIN])
        for row, page in enumerate(pages)
        if page["flags"]
    ]
    columns = (
        "id",
        "capture_id",
        "source",
        "url",
        "status",
        "error",
        "output",
        "confidence",
        "grounding",
        "incomplete",
    )
    for item in _rows(extractions, *columns):
        if item["status"] in (Status.VALID, Status.NO_RECORD):
            doubts += _item_doubts(dataset, item, texts)
    return doubts


def _rows(table: pa.Table | None, *columns: str) -> list[Row]:
    return [] if table is None else table.select(columns).to_pylist()


class _Texts:
    """The text of an item, taken out of Arrow only when it is needed."""

    def __init__(self, pages: list[Row], markdown: pa.Table | None) -> None:
        self._markdown = [] if markdown is None else markdown["markdown"]
        self._row_of_page = {page["id"]: row for row, page in enumerate(pages)}
        self._rows_of_document: dict[str, list[int]] = defaultdict(list)
        for row, page in sorted(enumerate(pages), key=lambda pair: pair[1]["page"] or 0):
            if page["status"] == Status.OK:
                self._rows_of_document[page["capture_id"]].append(row)

    def of_row(self, row: int) -> str:
        return self._markdown[row].as_py() or ""

    def of_item(self, item: Row) -> str:
        if item["id"] in self._row_of_page:
            return self.of_row(self._row_of_page[item["id"]])
        return join_pages(map(self.of_row, self._rows_of_document[item["capture_id"]]))


def _item_doubts(dataset: DatasetSettings, item: Row, texts: _Texts) -> Iterator[Row]:
    if absent := [value for value in item["grounding"] or () if value["start"] is None]:
        text = texts.of_item(item)
        for value in absent:
            context = _nearest_text(value["field"], value["value"], text)
            yield _doubt(item, value["field"], value["value"], NOT_IN_PAGE, context)
    confidence = item["confidence"]
    if dataset.task == "answer" and confidence is not None and confidence < dataset.min_confidence:
        reason = f"{LOW_CONFIDENCE}: {confidence:.3f} is under {dataset.min_confidence:g}"
        yield _doubt(item, "answer", item["output"], reason, None)
    if item["incomplete"]:
        yield _doubt(item, None, None, f"{INCOMPLETE}: {item['error'] or 'a page or part of it failed'}", None)


def _doubt(item: Row, field: str | None, value: str | None, reason: str, context: str | None) -> Row:
    where = {key: item[key] for key in ("id", "source", "url")}
    return where | {"field": field, "value": value, "reason": reason, "context": context}


def _nearest_text(field: str, value: str, text: str) -> str:
    """Around the most similar text; failing that, where the page names the field; failing that, its start."""
    text = text[:_SEARCHED]
    lowered = text.lower()
    wanted = value[:_COMPARED].lower()
    near = len(wanted) >= _SHORTEST and fuzz.partial_ratio_alignment(wanted, lowered, score_cutoff=_NEAR_ENOUGH)
    name = without_indexes(field).rpartition(".")[2].replace("_", " ").lower()
    if near:
        start, end = near.dest_start, near.dest_end
    elif named := re.search(rf"\b{re.escape(name)}\b", lowered):
        start, end = named.span()
    else:
        start, end = 0, _MARGIN
    return " ".join(text[max(start - _MARGIN, 0) : end + _MARGIN].split())
