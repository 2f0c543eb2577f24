"""The rows of the review table: what a person should look at, and why."""

import re
from collections import defaultdict
from collections.abc import Iterator

from rapidfuzz import fuzz

from pagemill.project.dataset import DatasetSettings
from pagemill.quality.grounding import without_indexes
from pagemill.rows import ExtractionRow, PageRow, ReviewRow
from pagemill.status import Status
from pagemill.text import join_pages

NOT_IN_PAGE = "not found in the page"
LOW_CONFIDENCE = "low confidence"
INCOMPLETE = "incomplete document"
FLAGGED_PAGE = "flagged page"

_MARGIN = 80
_SEARCHED = 50_000  # characters of a page, and of a value below, so that a huge page stays quick
_COMPARED = 64
_SHORTEST = 5  # A shorter value is similar to something on any page.
_NEAR_ENOUGH = 70


def review_rows(dataset: DatasetSettings, extractions: list[ExtractionRow], pages: list[PageRow]) -> list[ReviewRow]:
    """The review table of one partition."""
    doubts = [
        _doubt(page, "markdown", None, f"{FLAGGED_PAGE}: {', '.join(page.flags)}", (page.markdown or "")[: 2 * _MARGIN])
        for page in pages
        if page.flags
    ]
    texts = defaultdict(list)  # of each page, and of each document
    for page in sorted(pages, key=lambda page: page.page or 0):
        for id_ in {page.id, page.capture_id} if page.status == Status.OK else ():
            texts[id_].append(page.markdown or "")
    for item in extractions:
        if item.status in (Status.VALID, Status.NO_RECORD):
            doubts += _item_doubts(dataset, item, texts[item.id])
    return doubts


def _item_doubts(dataset: DatasetSettings, item: ExtractionRow, texts: list[str]) -> Iterator[ReviewRow]:
    if absent := [value for value in item.grounding or () if value["start"] is None]:
        text = join_pages(texts)
        for value in absent:
            context = _nearest_text(value["field"], value["value"], text)
            yield _doubt(item, value["field"], value["value"], NOT_IN_PAGE, context)
    if item.confidence is not None and item.confidence < dataset.min_confidence:
        reason = f"{LOW_CONFIDENCE}: {item.confidence:.3f} is under {dataset.min_confidence:g}"
        yield _doubt(item, "answer", item.output, reason, None)
    if item.incomplete:
        yield _doubt(item, None, None, f"{INCOMPLETE}: {item.error or 'a page or part of it failed'}", None)


def _doubt(
    item: ExtractionRow | PageRow, field: str | None, value: str | None, reason: str, context: str | None
) -> ReviewRow:
    return ReviewRow(
        id=item.id, source=item.source, url=item.url, field=field, value=value, reason=reason, context=context
    )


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
