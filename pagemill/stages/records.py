"""The valid replies as typed rows. They follow from extractions, corrections and the user's steps, with no model."""

import logging
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from pagemill.pipeline.records import record_head, records_of
from pagemill.project.model import Project
from pagemill.quality.corrections.log import with_log
from pagemill.quality.corrections.partition import corrected_items
from pagemill.rows import RecordHead
from pagemill.stages.base import Made, Stage
from pagemill.stages.salvage import with_rows_kept
from pagemill.status import Status
from pagemill.store.footer import Footer
from pagemill.store.redo import Redo
from pagemill.tasks.registry import model_task_of
from pagemill.tasks.schema.fields import TEXT, column
from pagemill.text import counted

if TYPE_CHECKING:
    from pagemill.stages.work import Work

DECIMALS, _DOUBTS = "decimals", "doubts"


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

    def fingerprint(self, project: Project, name: str) -> dict[str, Any]:
        """An earlier release stored decimals as text, and one table cannot have files of both kinds."""
        columns = model_task_of(project.dataset(name)).record_columns()
        return super().fingerprint(project, name) | {DECIMALS: any(_is_decimal(one.type) for one in columns) or None}

    def inputs(self, work: "Work", key: str, upstream: str, provisional: bool) -> str:
        return work.steps.stamped(with_log(upstream, work.store, key), "after")

    def make(self, work: "Work", key: str, redo: Redo) -> Made:
        task, captures = model_task_of(work.dataset), {row.id: row for row in work.rows("captures", key)}
        corrections, rows, doubts = corrected_items(task, work.store, key), [], []
        finisher = work.steps.finisher
        for row in work.rows("extractions", key, without=["grounding"]):
            if row.status is Status.VALID:
                capture = captures[row.capture_id]
                head = record_head(row, capture)
                corrected = corrections.get(row.id)
                records, reasons = records_of(task, finisher, row, capture, corrected)
                doubts += ([row.id, *reason] for reason in reasons)
                for index, cells in records.items():
                    changed = corrected and corrected.changed(index)
                    rows.append(head | {"_index": index, "_corrected": changed or None} | cells)
        table = pa.Table.from_pylist(rows, self.schema(work.project, work.name))
        if failures := _failures(doubts):
            lost = f"{counted(len(failures), 'item')} of {key} gave no record"
            logging.getLogger("pagemill").warning(f"{work.name}: {lost}, and `review` lists them; {failures[0]}")
        table = with_rows_kept(work, "records", key, table, made_from="extractions")
        return Made(table, {_DOUBTS: doubts} if doubts else {})


def doubts_in_records(work: "Work", key: str) -> list[list[Any]]:
    """The id, index and reason of each record that a step or a column has something against."""
    footer = work.store.footer("records", key) if "records" in work.tables else None
    return footer.provenance.get(_DOUBTS, []) if footer else []


def step_failures(footers: Iterable[Footer]) -> list[str]:
    """Of files of records: for each valid item that a step failed on, the cause."""
    return [cause for footer in footers for cause in _failures(footer.provenance.get(_DOUBTS, []))]


def _failures(doubts: list[list[Any]]) -> list[str]:
    return [reason for _, index, reason in doubts if index is None]


def _is_decimal(kind: pa.DataType) -> bool:
    return pa.types.is_decimal(kind) or any(_is_decimal(kind.field(at).type) for at in range(kind.num_fields))
