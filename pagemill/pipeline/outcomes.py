"""How an outcome, an earlier row or a second model's opinion becomes a unit's row of extractions."""

from dataclasses import replace
from datetime import UTC, datetime

from pagemill.pipeline.units import Unit
from pagemill.quality.grounding import ground
from pagemill.rows import ExtractionRow
from pagemill.status import Status
from pagemill.tasks.base import ModelTask
from pagemill.tasks.items import Outcome
from pagemill.tasks.settings import TaskSettings

_OUTCOME_COLUMNS = (
    *("status", "output", "prompt_tokens", "completion_tokens", "latency_s", "attempts", "input_truncated"),
    *("model", "replica", "replayed", "confidence", "disputes"),
)


def answered(unit: Unit, outcome: Outcome) -> Unit:
    row = replace(
        unit.row,
        **{name: getattr(outcome, name) for name in _OUTCOME_COLUMNS},
        error=outcome.error or unit.row.error,
        incomplete=outcome.incomplete or unit.row.incomplete,
        extracted_at=datetime.fromtimestamp(outcome.extracted_at or 0, UTC),
        grounding=None,
        escalated=False,
    )
    return replace(unit, row=row, value=outcome.value, sent=outcome.sent)


def grounded(unit: Unit, settings: TaskSettings) -> Unit:
    if not (unit.item and settings.json_schema and unit.row.status is Status.VALID):
        return unit
    return unit.with_row(grounding=ground(unit.value, unit.item.text, settings.json_schema, settings.inferred))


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


def needs_second_opinion(unit: Unit, settings: TaskSettings) -> bool:
    row = unit.row
    if not unit.item or row.escalated or row.status in (Status.NO_RECORD, Status.CRASHED_SERVER):
        return False
    unsure = row.confidence is not None and row.confidence < settings.min_confidence
    return row.status is not Status.VALID or unsure or any(value["start"] is None for value in row.grounding or ())


def with_second_opinion(unit: Unit, outcome: Outcome) -> Unit:
    """The second model's outcome stands, unless it failed where the first did not."""
    first = unit.row
    if outcome.status in (Status.VALID, Status.NO_RECORD) or first.status is not Status.VALID:
        warning = first.error if first.status is Status.VALID or first.incomplete else None
        unit = answered(unit.with_row(error=warning), outcome)
    return unit.with_row(escalated=True, attempts=first.attempts + outcome.attempts)
