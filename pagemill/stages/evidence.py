"""Each value of each record, with its place in the page and its confidence. It needs no model."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from pagemill.digest import digest
from pagemill.project.dataset import DatasetSettings
from pagemill.quality.calibration import group_of
from pagemill.quality.corrections.log import with_log
from pagemill.quality.corrections.partition import corrected_items
from pagemill.quality.evidence import Standard, evidence_rows, grounded_in, with_verdicts
from pagemill.rows import EvidenceRow, ExtractionRow, PageRow
from pagemill.stages.base import Made, Stage
from pagemill.stages.items import stamps, with_pages
from pagemill.stages.salvage import with_rows_kept
from pagemill.status import Status
from pagemill.steps.evidence import followed
from pagemill.store.columns import to_table
from pagemill.store.redo import Redo
from pagemill.store.summary import Summary
from pagemill.tasks.registry import model_task_of
from pagemill.tasks.schema.cells import json_value
from pagemill.tasks.values.paths import without_indexes

if TYPE_CHECKING:
    from pagemill.stages.work import Work
    from pagemill.steps.finishing import Finisher


class Evidence(Stage):
    name, row_type = "evidence", EvidenceRow
    other_keys = ("min_confidence",)

    def belongs_to(self, dataset: DatasetSettings) -> bool:
        return "records" in dataset.chain

    def upstream(self, dataset: DatasetSettings) -> str:
        return "records"

    def inputs(self, work: "Work", key: str, upstream: str, provisional: bool) -> str:
        read = stamps(work, key, "markdown", "extractions")
        return digest(with_log(upstream, work.store, key), read, work.dataset.min_confidence, work.calibration.stamp)

    def make(self, work: "Work", key: str, redo: Redo) -> Made:
        task = model_task_of(work.dataset)
        valid = [row for row in work.rows("extractions", key) if row.status is Status.VALID]
        corrections, rows, unmeasured = corrected_items(task, work.store, key), [], 0
        finisher = work.steps.finisher
        finished = _finished_records(work, key, finisher) if finisher else {}
        for row, pages, found in evidence_as_said(work, key, valid):
            if corrected := corrections.get(row.id):
                found = with_verdicts(row, found, task.values(corrected.value), pages, corrected)
            if finisher:
                given = finisher.columns(corrected.value if corrected else task.value_of(row.output or ""))
                found = followed(row, found, given, finished.get(row.id, {}))
            rows += found
            unmeasured += bool(found) and row.logprobs is None and row.confidence is None
        table = with_rows_kept(work, "evidence", key, to_table(rows, EvidenceRow), made_from="markdown")
        return Made(table, {"without_probabilities": unmeasured})

    def summarize(self, rows: pa.Table) -> Summary:
        """For each group and field, its values, those that were found, and those accepted with no person's word."""
        groups: Summary = defaultdict(lambda: defaultdict(lambda: {"values": 0, "found": 0, "accepted": 0}))
        columns = (rows[name].to_pylist() for name in ("model", "field", "start", "doubt", "verdict"))
        for model, field, start, doubt, verdict in zip(*columns, strict=True):
            counts = groups[group_of(model)][without_indexes(field)]
            counts["values"] += 1
            counts["found"] += start is not None
            counts["accepted"] += not (doubt or verdict)
        return {"groups": {group: dict(fields) for group, fields in groups.items()}}


def evidence_as_said(
    work: "Work", key: str, valid: Sequence[ExtractionRow]
) -> Iterator[tuple[ExtractionRow, Sequence[PageRow], list[EvidenceRow]]]:
    """Each row with its pages and the evidence of the model's own values, before any verdict or step."""
    task, standard = model_task_of(work.dataset), Standard(work.dataset.min_confidence, work.calibration)
    for row, pages in with_pages(valid, work.page_batches(key) if "markdown" in work.tables else []):
        value = task.value_of(row.output or "")
        if row.scores is None:  # An earlier release took each value's first place.
            row = replace(row, grounding=grounded_in(pages, value, work.dataset))
        yield row, pages, evidence_rows(row, task.values(value), pages, standard)


def _finished_records(work: "Work", key: str, finisher: "Finisher") -> dict[str, dict[int, Any]]:
    """By item and index. They are read, so that no step runs twice."""
    shapes = {one.name if one.key else finisher.value_name: one.shape for one in finisher.layout.columns}
    records: dict[str, dict[int, Any]] = defaultdict(dict)
    for row in work.store.read("records", key).to_pylist():
        records[row["_id"]][row["_index"]] = {name: json_value(shape, row[name]) for name, shape in shapes.items()}
    return records
