"""The valid replies as typed rows. They follow from extractions with no model."""

import json
from typing import TYPE_CHECKING

import pyarrow as pa

from pagemill.project.model import Project
from pagemill.rows import RecordHead
from pagemill.stages.base import Made, Stage
from pagemill.status import Status
from pagemill.store.redo import Redo
from pagemill.tasks.registry import model_task_of
from pagemill.tasks.schema.fields import TEXT, column
from pagemill.tasks.schema.text import storable

if TYPE_CHECKING:
    from pagemill.stages.work import Work

_FROM_EXTRACTION = [name for name in RecordHead.__dataclass_fields__ if name != "_index"]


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

    def make(self, work: "Work", key: str, redo: Redo) -> Made:
        task, captures = model_task_of(work.dataset), {row.id: row for row in work.rows("captures", key)}
        rows = []
        for row in work.rows("extractions", key, without=["grounding"]):
            if row.status is Status.VALID:
                capture = captures[row.capture_id]
                head = {name: getattr(row, name[1:]) for name in _FROM_EXTRACTION}
                head |= {name: value and storable(value) for name, value in json.loads(capture.kept or "{}").items()}
                rows += (head | {"_index": index} | cells for index, cells in enumerate(task.records(row, capture)))
        return Made(pa.Table.from_pylist(rows, self.schema(work.project, work.name)))
