"""The rows of the evidence table: where each value stands, how sure it is, and whether it is in doubt."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from pagemill.quality.boxes import box_of
from pagemill.quality.calibration import Calibration, group_of
from pagemill.quality.confidence import Signals
from pagemill.quality.corrections.applying import Corrected
from pagemill.quality.cues import SIGNS
from pagemill.quality.finder import Finder, Span
from pagemill.quality.grounding import ground
from pagemill.rows import EvidenceRow, ExtractionRow, GroundingCell, PageRow
from pagemill.tasks.settings import TaskSettings
from pagemill.tasks.values.paths import Value, value_text, without_indexes
from pagemill.text import join_pages

NOT_IN_PAGE = "not found in the page"
LOW_CONFIDENCE = "low confidence"
PARTS_DISAGREE = "parts disagree"
UNDER_TARGET = "not shown to meet the target"
ACCEPTED, CORRECTED = "accepted", "corrected"
_GAP = len(join_pages(("", "")))


@dataclass(frozen=True)
class Standard:
    """What a value must meet to be accepted unseen."""

    min_confidence: float
    calibration: Calibration = field(default_factory=Calibration)

    def judge(self, field: str, path: str, signals: Signals) -> tuple[float, str | None]:
        """A value's confidence, and the reason to doubt it."""
        name = without_indexes(field)
        rule, target = self.calibration.rule(group_of(signals.row.model), name), self.calibration.target(name)
        confidence = rule.confidence(signals.score(path))
        if (given := signals.dispute(path)) is not None:
            return confidence, f"{PARTS_DISAGREE}: {' | '.join(given)[:200]}"
        if target is not None and rule.threshold is not None and confidence >= rule.threshold:
            return confidence, None
        if signals.is_absent(path):
            return confidence, NOT_IN_PAGE
        if target is not None:
            short = f"{confidence:.4f} is under {rule.threshold:.4f}" if rule.threshold else f"{target:g} not yet shown"
            return confidence, f"{UNDER_TARGET}: {short}"
        own = signals.probability(path)
        if own is None and not rule.is_fitted:  # Its score is a guess, and no ground for a doubt.
            return confidence, None
        # Only labels or a second read overrule the model's doubt, and not where it is a column that users filter on.
        is_overruled = (rule.is_fitted or signals.row.second_read) and signals.row.confidence is None
        least = confidence if own is None or is_overruled else min(confidence, own)
        is_low = least < self.min_confidence
        return confidence, f"{LOW_CONFIDENCE}: {least:.3f} is under {self.min_confidence:g}" if is_low else None


def grounded_in(pages: Sequence[PageRow], value: Any, settings: TaskSettings) -> list[GroundingCell] | None:
    """A row's `grounding`. A task with no schema has none."""
    if not settings.json_schema:
        return None
    return ground(value, _text(pages), settings.json_schema, settings.inferred)


def evidence_rows(
    row: ExtractionRow, values: Sequence[Value], pages: Sequence[PageRow], standard: Standard
) -> list[EvidenceRow]:
    """`row` is grounded in `pages`, which are those that were read, in order."""
    signals, rows = Signals(row), []
    finder = Finder(_text(pages) if any(value.path not in signals.places for value in values) else "")
    for value in values:
        if cell := signals.places.get(value.path):
            span = None if cell["start"] is None or cell["end"] is None else (cell["start"], cell["end"])
        else:  # It need not stand in the page, but it may.
            span = None if isinstance(value.value, bool) else finder.plain_place(value.value)
        confidence, doubt = standard.judge(value.field, value.path, signals)
        rows.append(_row(row, value, _quote(pages, value, span), confidence=confidence, doubt=doubt))
    return rows


def with_verdicts(
    row: ExtractionRow, said: list[EvidenceRow], values: Sequence[Value], pages: Sequence[PageRow], corrected: Corrected
) -> list[EvidenceRow]:
    """From the evidence of what the model `said` to that of the `values` which people have left."""
    changes = [one for one in corrected.applied if one.changes]
    kept = defaultdict(list)  # An element that is taken out of a list moves those after it, so paths do not pair them.
    for one in said:
        if not any(change.covers(one.index, one.field) for change in changes):
            kept[one.index, without_indexes(one.field), one.value].append(one)
    rows, text = [], _text(pages)
    for value in values:
        same = kept[value.index, without_indexes(value.field), value_text(value.value)]
        if same and (same[0].field == value.field or any(change.verdict.value is None for change in changes)):
            one = same.pop(0)
            if corrected.is_settled(one.index, one.field):
                one = replace(one, confidence=1.0, doubt=None, verdict=ACCEPTED)
            rows.append(replace(one, field=value.field))
        else:
            found = ground({without_indexes(value.field): value.value}, text, {})
            span = next(((cell["start"], cell["end"] or 0) for cell in found if cell["start"] is not None), None)
            rows.append(_row(row, value, _quote(pages, value, span), confidence=1.0, verdict=CORRECTED))
    return rows


def _text(pages: Sequence[PageRow]) -> str:
    return join_pages(page.markdown or "" for page in pages)


def _row(row: ExtractionRow, value: Value, quote: dict[str, Any], **judged: Any) -> EvidenceRow:
    named = {"index": value.index, "field": value.field, "value": value_text(value.value)}
    return EvidenceRow(id=row.id, source=row.source, url=row.url, model=row.model, **named, **quote, **judged)


def _quote(pages: Sequence[PageRow], value: Value, span: Span | None) -> dict[str, Any]:
    """`span` is in the text of all the pages. One that runs on to the next page is cut at the end of its own."""
    if span is None:
        return {}
    start, end = span
    for page in pages:
        markdown = page.markdown or ""
        if start < len(markdown):
            start, end = _with_sign(value, markdown, max(start, 0), min(end, len(markdown)))
            box = box_of(page, start, end)
            return {"page": page.page, "start": start, "end": end, "quote": markdown[start:end], "box": box}
        start, end = start - len(markdown) - _GAP, end - len(markdown) - _GAP
    return {}


def _with_sign(value: Value, markdown: str, start: int, end: int) -> Span:
    """A currency sign that touches a number is part of its word."""
    if isinstance(value.value, str):
        return start, end
    before, after = markdown[start - 1 : start], markdown[end : end + 1]
    return (start - 1, end) if before and before in SIGNS else (start, end + bool(after and after in SIGNS))
