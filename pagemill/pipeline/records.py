"""A valid row of extractions as the cells of its records."""

import json
from dataclasses import replace
from typing import Any

from pagemill.quality.corrections.applying import Corrected
from pagemill.quality.corrections.fields import value_at
from pagemill.rows import CaptureRow, ExtractionRow, RecordHead
from pagemill.steps.finishing import Finished, Finisher
from pagemill.tasks.base import ModelTask
from pagemill.tasks.schema.text import Misfit, storable

_FROM_EXTRACTION = [name for name in RecordHead.__dataclass_fields__ if name not in ("_index", "_corrected")]
Cells = dict[int, dict[str, Any]]  # by each record's index
Doubts = list[tuple[int | None, str]]  # an index, or None for the whole item, and a reason for review


def record_head(row: ExtractionRow, capture: CaptureRow) -> dict[str, Any]:
    """The cells that all the records of an item share."""
    kept = {name: value and storable(value) for name, value in json.loads(capture.kept or "{}").items()}
    return {name: getattr(row, name[1:]) for name in _FROM_EXTRACTION} | kept


def records_of(
    task: ModelTask, finisher: Finisher | None, row: ExtractionRow, capture: CaptureRow, corrected: Corrected | None
) -> tuple[Cells, Doubts]:
    if corrected:
        row = replace(row, output=task.output_of(corrected.value))
    if finisher:
        row, doubts = _storable(task, row, capture)
        done = finisher.finish(row, task.value_of(row.output or ""), corrected.applied if corrected else ())
        doubts += [(None, done.failure)] if done.failure else [(o.index, o.doubt) for o in done.records if o.doubt]
        return finished_cells(task, done, row, capture), doubts
    try:
        return dict(enumerate(task.records(row, capture))), []
    except Misfit:
        row, doubts = _storable(task, row, capture)
        return dict(enumerate(task.records(row, capture))), doubts


def finished_cells(task: ModelTask, done: Finished, row: ExtractionRow, capture: CaptureRow) -> Cells:
    return {one.index: task.records(replace(row, output=task.output_of(one.reply)), capture)[0] for one in done.records}


def _storable(task: ModelTask, row: ExtractionRow, capture: CaptureRow) -> tuple[ExtractionRow, Doubts]:
    """A reply that was valid while its decimals were stored as text may have words in one. That cell is left empty."""
    doubts: Doubts = []
    while True:
        try:
            task.records(row, capture)
            return row, doubts
        except Misfit as misfit:
            root, path = {"": task.value_of(row.output or "")}, ("", *misfit.path)
            value_at(root, path[:-1])[path[-1]] = None
            row = replace(row, output=task.output_of(root[""]))
            index = path[2] if path[1:2] == (task.settings.records_from,) and path[2:] else 0
            doubts.append((int(index), f"left empty: {misfit}; `decimals: false` keeps such a column as text"))
