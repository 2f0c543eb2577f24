"""The valid replies as typed rows. They follow from extractions and people's corrections, with no model."""

import json
from dataclasses import replace
from typing import TYPE_CHECKING

import pyarrow as pa

from pagemill.project.model import Project
from pagemill.quality.corrections.log import with_log
from pagemill.quality.corrections.partition import corrected_items
from pagemill.rows import RecordHead
from pagemill.stages.base import Made, Stage
from pagemill.stages.salvage import with_rows_kept
from pagemill.status import Status
from pagemill.store.redo import Redo
from pagemill.tasks.registry import model_task_of
from pagemill.tasks.schema.fields import TEXT, column
from pagemill.tasks.schema.text import storable

if TYPE_CHECKING:
    from pagemill.stages.work import Work

_FROM_EXTRACTION = [name for name in RecordHead.__dataclass_fields__ if name not in ("_index", "_corrected")]


class Records(Stage):
    name, row_type = "records", RecordHead
    keys = ("records_from",)

    def schema(self, project: Project, name: str) -> pa.Schema:
        kept = project.dataset(project.origin(name)).keep_columns
        return pa.schema(
            [
                *super().schema(project, name),
                *model_task_of(project.dataset(name)).record_columns(),
                *(column(key, TEXT, "Kept from the source's row.") for key in kept),
            ]
        )

    def inputs(self, work: "Work", key: str, upstream: str, provisional: bool) -> str:
        return with_log(upstream, work.store, key)

    def make(self, work: "Work", key: str, redo: Redo) -> Made:
        task, captures = model_task_of(work.dataset), {row.id: row for row in work.rows("captures", key)}
        corrections, rows = corrected_items(task, work.store, key), []
        for row in work.rows("extractions", key, without=["grounding"]):
            if row.status is Status.VALID:
                capture = captures[row.capture_id]
                head = {name: getattr(row, name[1:]) for name in _FROM_EXTRACTION}
                head |= {name: value and storable(value) for name, value in json.loads(capture.kept or "{}").items()}
                if corrected := corrections.get(row.id):
                    row = replace(row, output=task.output_of(corrected.value))
                for index, cells in enumerate(task.records(row, capture)):
                    changed = corrected and corrected.changed(index)
                    rows.append(head | {"_index": index, "_corrected": changed or None} | cells)
        table = pa.Table.from_pylist(rows, self.schema(work.project, work.name))
        return Made(with_rows_kept(work, "records", key, table, made_from="extractions"))
