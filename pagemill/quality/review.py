"""The rows of the review table: what a person should look at, and why."""

import json
import re
from collections.abc import Iterator, Sequence

from rapidfuzz import fuzz

from pagemill.quality.corrections.applying import Corrected
from pagemill.rows import EvidenceRow, ExtractionRow, PageRow, ReviewRow
from pagemill.status import Status
from pagemill.tasks.values.paths import value_text, without_indexes
from pagemill.text import join_pages

INCOMPLETE = "incomplete document"
FLAGGED_PAGE = "flagged page"
LAPSED = "correction no longer applies"

_MARGIN = 80
_SEARCHED = 50_000  # characters of a page, and of a value below, so that a huge page stays quick
_COMPARED = 64
_SHORTEST = 5  # A shorter value is similar to something on any page.
_NEAR_ENOUGH = 70


def page_doubts(pages: Sequence[PageRow]) -> Iterator[ReviewRow]:
    for page in pages:
        if page.flags:
            reason, start = f"{FLAGGED_PAGE}: {', '.join(page.flags)}", (page.markdown or "")[: 2 * _MARGIN]
            yield ReviewRow(
                id=page.id, source=page.source, url=page.url, field="markdown", reason=reason, context=start
            )


def item_doubts(row: ExtractionRow, evidence: Sequence[EvidenceRow], pages: Sequence[PageRow]) -> Iterator[ReviewRow]:
    """`pages` are those of the item that were read."""
    item = {"id": row.id, "source": row.source, "url": row.url}
    for one in evidence:
        if one.doubt:
            value = {"index": one.index, "field": one.field, "value": one.value, "confidence": one.confidence}
            yield ReviewRow(**item, **value, reason=one.doubt, context=_context(one, pages))
    if row.incomplete and row.status in (Status.VALID, Status.NO_RECORD):
        yield ReviewRow(**item, reason=f"{INCOMPLETE}: {row.error or 'a page or part of it failed'}")


def lapsed_corrections(corrected: Corrected, evidence: Sequence[EvidenceRow]) -> Iterator[ReviewRow]:
    """Each stands beside what its field holds now."""
    now = {(one.index, one.field): one for one in evidence}
    for verdict, lapse in corrected.sent_back:
        held, given = now.get((verdict.index, verdict.field)), verdict.value
        spelled = json.dumps(given, ensure_ascii=False) if isinstance(given, list | dict) else value_text(given)
        yield ReviewRow(
            id=verdict.id,
            source=verdict.source,
            url=verdict.url,
            index=verdict.index,
            field=verdict.field,
            value=held and held.value,
            confidence=held and held.confidence,
            reason=f"{LAPSED}: {lapse}; it was {'marked absent' if given is None else f'set to {spelled[:200]}'}",
        )


def _context(value: EvidenceRow, pages: Sequence[PageRow]) -> str | None:
    if not pages:
        return None
    if value.start is None or value.end is None:
        return _nearest_text(value.field, value.value, join_pages(page.markdown or "" for page in pages))
    text = next(page.markdown or "" for page in pages if page.page == value.page)
    return _around(text, value.start, value.end)


def _nearest_text(field: str, value: str, text: str) -> str:
    """Around the most similar text; failing that, where the page names the field; failing that, its start."""
    text = text[:_SEARCHED]
    lowered = text.lower()
    wanted = value[:_COMPARED].lower()
    near = len(wanted) >= _SHORTEST and fuzz.partial_ratio_alignment(wanted, lowered, score_cutoff=_NEAR_ENOUGH)
    name = without_indexes(field).rpartition(".")[2].replace("_", " ").lower()
    if near:
        return _around(text, near.dest_start, near.dest_end)
    named = re.search(rf"\b{re.escape(name)}\b", lowered)
    return _around(text, *(named.span() if named else (0, _MARGIN)))


def _around(text: str, start: int, end: int) -> str:
    return " ".join(text[max(start - _MARGIN, 0) : min(end, start + 4 * _MARGIN) + _MARGIN].split())
