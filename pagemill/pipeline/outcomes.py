"""How an outcome, an earlier row or a second model's opinion becomes a unit's row of extractions."""

from dataclasses import replace
from datetime import UTC, datetime

from pagemill.pipeline.units import Unit
from pagemill.quality.confidence import scores_of
from pagemill.quality.evidence import Standard, evidence_rows, grounded_in
from pagemill.rows import ExtractionRow
from pagemill.status import Status
from pagemill.tasks.base import ModelTask
from pagemill.tasks.items import Outcome
from pagemill.tasks.values.likelihood import merged_logprobs
from pagemill.text import join_pages

_OUTCOME_COLUMNS = (
    *("status", "output", "prompt_tokens", "completion_tokens", "latency_s", "attempts", "input_truncated"),
    *("model", "replica", "replayed", "confidence", "disputes", "second_read"),
)


def answered(unit: Unit, outcome: Outcome) -> Unit:
    parts = [(part.value, part.logprobs) for part in outcome.parts]
    row = replace(
        unit.row,
        **{name: getattr(outcome, name) for name in _OUTCOME_COLUMNS},
        error=outcome.error or unit.row.error,
        incomplete=outcome.incomplete or unit.row.incomplete,
        extracted_at=datetime.fromtimestamp(outcome.extracted_at or 0, UTC),
        logprobs=merged_logprobs(outcome.value, parts) if parts else outcome.logprobs,
        grounding=None,
        scores=None,
        escalated=False,
    )
    return replace(unit, row=row, value=outcome.value, sent=outcome.sent, evidence=())


def assessed(unit: Unit, task: ModelTask) -> Unit:
    """With each value's place, score and evidence. No label has a part in them."""
    if not (unit.item and unit.row.status is Status.VALID):
        return unit
    values, text = task.values(unit.value), join_pages(page.markdown or "" for page in unit.pages)
    row = replace(unit.row, grounding=grounded_in(unit.pages, unit.value, task.settings))
    row = replace(row, scores=scores_of(row, values, text, task.value_of(row.second_read) if row.second_read else None))
    evidence = evidence_rows(row, values, unit.pages, Standard(task.settings.min_confidence))
    return replace(unit, row=row, evidence=evidence)


def reused(unit: Unit, earlier: ExtractionRow | None, task: ModelTask) -> Unit:
    """With the earlier row, if that answered the same input."""
    row = unit.row
    if not (unit.item and earlier and earlier.input_digest == row.input_digest):
        return unit
    # A template may hold the address. A saved page that has only come to name its own is not paid for again.
    if earlier.url not in (None, row.url) and task.settings.prompt_template:
        return unit
    value = task.value_of(earlier.output or "") if earlier.status is Status.VALID else None
    return replace(unit, row=replace(earlier, source=row.source, url=row.url, fetched_at=row.fetched_at), value=value)


def needs_second_opinion(unit: Unit) -> bool:
    row = unit.row
    if not unit.item or row.escalated or row.status in (Status.NO_RECORD, Status.CRASHED_SERVER):
        return False
    return row.status is not Status.VALID or any(value.doubt for value in unit.evidence)


def with_second_opinion(unit: Unit, outcome: Outcome) -> Unit:
    """The second model's outcome stands, unless it failed where the first did not."""
    first = unit.row
    if outcome.status in (Status.VALID, Status.NO_RECORD) or first.status is not Status.VALID:
        warning = first.error if first.status is Status.VALID or first.incomplete else None
        unit = answered(unit.with_row(error=warning), outcome)
    return unit.with_row(escalated=True, attempts=first.attempts + outcome.attempts)
