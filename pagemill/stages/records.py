"""The tables that follow from extractions with no model: typed records, and values to review."""

import json

from pagemill.quality.review import review_rows
from pagemill.stages.work import Made, Work
from pagemill.status import Status
from pagemill.tasks.schema.reply import parse_reply
from pagemill.tasks.schema.text import storable

_HEAD = (
    "id",
    "capture_id",
    "page",
    "source",
    "url",
    "fetched_at",
    "extracted_at",
    "model",
    "input_truncated",
    "incomplete",
)


def make_records(work: Work, key: str) -> Made:
    extractions = work.store.read("extractions", key, [*_HEAD, "status", "output", "confidence"]).to_pylist()
    captures = {
        row["id"]: row
        for row in work.store.read("captures", key, ["id", "kept", "question_id", "question"]).to_pylist()
    }
    schema = work.dataset.record_schema() if work.dataset.task == "extract" else None
    rows = []
    for row in extractions:
        if row["status"] != Status.VALID:
            continue
        capture = captures[row["capture_id"]]
        kept = {name: value and storable(value) for name, value in json.loads(capture["kept"] or "{}").items()}
        head = {f"_{name}": row[name] for name in _HEAD} | kept
        if schema:
            values = schema.rows(parse_reply(row["output"], False))
        else:
            asked = {name: capture[name] for name in ("question_id", "question")}
            values = [asked | {"answer": row["output"], "confidence": row["confidence"]}]
        rows += (head | {"_index": index} | value for index, value in enumerate(values))
    return Made(rows)


def make_review(work: Work, key: str) -> Made:
    extractions, markdown = (
        work.store.read(table, key) if table in work.tables else None for table in ("extractions", "markdown")
    )
    return Made(review_rows(work.dataset, extractions, markdown))
