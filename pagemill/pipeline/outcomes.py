"""How an outcome, an earlier row or a second model's opinion becomes a unit's row of extractions."""

from datetime import UTC, datetime

from pagemill.pipeline.units import Unit
from pagemill.project.dataset import DatasetSettings
from pagemill.quality.grounding import ground
from pagemill.stages.work import Row
from pagemill.status import Status
from pagemill.tasks.items import Item, Outcome
from pagemill.tasks.schema.reply import parse_reply

_OUTCOME_COLUMNS = (
    *("status", "output", "prompt_tokens", "completion_tokens", "latency_s", "attempts", "input_truncated"),
    *("model", "replica", "replayed", "confidence"),
)


def _grounding(value: object, item: Item, dataset: DatasetSettings) -> list[Row] | None:
    return ground(value, item.text, dataset.json_schema, dataset.inferred) if dataset.json_schema else None


def answered(unit: Unit, outcome: Outcome, dataset: DatasetSettings) -> Row:
    """The unit's row of extractions."""
    row = unit.row | {name: getattr(outcome, name) for name in _OUTCOME_COLUMNS}
    row["error"] = outcome.error or unit.row.get("error")
    row["incomplete"] = outcome.incomplete or unit.row["incomplete"]
    row["extracted_at"] = datetime.fromtimestamp(outcome.extracted_at or 0, UTC)
    row["grounding"] = (
        _grounding(outcome.value, unit.item, dataset) if unit.item and outcome.status is Status.VALID else None
    )
    row["escalated"] = False
    return row


def reuse(unit: Unit, earlier: Row | None, dataset: DatasetSettings) -> bool:
    """Takes the earlier row if it answered the same input."""
    row = unit.row
    if not (unit.item and earlier and earlier["input_digest"] == row["input_digest"]):
        return False
    if earlier["url"] != row["url"] and dataset.prompt_template:  # A template may hold the address.
        return False
    unit.row = earlier | {name: row[name] for name in ("source", "url", "fetched_at")}
    if earlier["status"] == Status.VALID and dataset.task == "extract":
        unit.row["grounding"] = _grounding(parse_reply(earlier["output"], False), unit.item, dataset)
    return True


def needs_second_opinion(unit: Unit, dataset: DatasetSettings) -> bool:
    row = unit.row
    if not unit.item or row["escalated"] or row["status"] in (Status.NO_RECORD, Status.CRASHED_SERVER):
        return False
    unsure = row["confidence"] is not None and row["confidence"] < dataset.min_confidence
    return row["status"] != Status.VALID or unsure or any(value["start"] is None for value in row["grounding"] or ())


def take_second_opinion(unit: Unit, outcome: Outcome, dataset: DatasetSettings) -> None:
    """The second model's outcome stands, unless it failed where the first did not."""
    attempts = unit.row["attempts"] + outcome.attempts
    if outcome.status in (Status.VALID, Status.NO_RECORD) or unit.row["status"] != Status.VALID:
        unit.row["error"] = unit.row["error"] if unit.row["status"] == Status.VALID or unit.row["incomplete"] else None
        unit.row = answered(unit, outcome, dataset)
    unit.row |= {"escalated": True, "attempts": attempts}
