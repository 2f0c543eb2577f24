"""The verdicts of a stored partition, applied to its extractions."""

import pyarrow.compute as pc

from pagemill.quality.corrections.applying import Corrected, corrected
from pagemill.quality.corrections.fields import Fields
from pagemill.quality.corrections.log import by_item, standing_verdicts
from pagemill.rows import CaptureRow, ExtractionRow
from pagemill.store.columns import from_table
from pagemill.store.dataset import DatasetStore
from pagemill.tasks.base import ModelTask

_EXTRACTION = ["id", "source", "url", "capture_id", "page", "status", "error", "output", "input_digest", "incomplete"]


def stored_items(store: DatasetStore, key: str, ids: list[str]) -> dict[str, tuple[ExtractionRow, CaptureRow | None]]:
    """With the columns that a verdict needs."""
    try:
        found = store.read("extractions", key, _EXTRACTION).filter(pc.field("id").isin(ids))
        captures = store.read("captures", key).filter(pc.field("id").isin(found["capture_id"].combine_chunks()))
    except FileNotFoundError:  # A new generation has not come so far.
        return {}
    by_id = {capture.id: capture for capture in from_table(captures, CaptureRow)}
    return {row.id: (row, by_id.get(row.capture_id)) for row in from_table(found, ExtractionRow)}


def corrected_items(task: ModelTask, store: DatasetStore, key: str) -> dict[str, Corrected]:
    """By id, each item that has a standing verdict. With none, this costs one listing."""
    if not (verdicts := by_item(standing_verdicts(store, key))):
        return {}
    fields, items = Fields(task), stored_items(store, key, [*verdicts])
    return {id_: corrected(fields, *items.get(id_, (None, None)), own) for id_, own in verdicts.items()}
