"""`extract`, `ask` and `to_markdown`."""

import tempfile
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, overload

import pyarrow as pa
from pydantic import BaseModel

from pagemill.api.items import Answer, Item, Page, excerpt_of
from pagemill.api.results import Results
from pagemill.api.settings import NAME, Source, project_of
from pagemill.api.stream import stream
from pagemill.pipeline.pipeline import Bodies, Pipeline, Sending
from pagemill.pipeline.records import finished_cells, record_head
from pagemill.pipeline.units import Unit
from pagemill.rows import CaptureRow
from pagemill.stages.registry import STAGES
from pagemill.status import Status
from pagemill.store.columns import to_table
from pagemill.tasks.base import ModelTask

M = TypeVar("M", bound=BaseModel)
# As a backfill's, its requests wait in no bounded queue, and a loop that was left replays what it had been sent.
_SENDING = Sending(partition="0")


@overload
def extract(source: Source, schema: type[M], *, progress: bool | None = True, **keys: Any) -> Results[Item[M]]: ...
@overload
def extract(
    source: Source, schema: Mapping[str, Any] | str | Path, *, progress: bool | None = True, **keys: Any
) -> Results[Item[Any]]: ...
def extract(source: Source, schema: Any, *, progress: bool | None = True, **keys: Any) -> Results[Item[Any]]:
    """A record from each page or document of a file, folder, glob or URL, or of a list of them.

    `schema` is a Pydantic class, a JSON Schema, or a file that holds one. `keys` are a dataset's, such as
    `instruction`, `before` and `after`, and the server's `model`, `engine`, `url` and `api_key`.
    """
    return _asking("extract", source, keys | {"schema": schema}, progress, _record)


def ask(
    source: Source, question: str | Sequence[str], *, progress: bool | None = True, **keys: Any
) -> Results[Item[Answer]]:
    """A vision model's answer to each question, about each image and each page of a PDF."""
    return _asking("answer", source, keys | {"questions": question}, progress, _answer)


def to_markdown(source: Source, *, progress: bool | None = True, **keys: Any) -> Results[Page]:
    """Each page as the text that a model would be given. It needs no model, unless `ocr` is one."""
    state = _state_dir()
    project = project_of(None, source, keys, Path(state.name))

    async def take(pipeline: Pipeline, capture: CaptureRow, bodies: Bodies) -> list[Page]:
        return await pipeline.pages([capture], bodies, _SENDING)

    return Results(partial(stream, project, take, progress), partial(to_table, row_type=Page), state)


def _state_dir() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="pagemill-", ignore_cleanup_errors=True)


def _record(unit: Unit) -> Any:
    return unit.finished.instance if unit.finished and unit.finished.instance is not None else unit.value


def _answer(unit: Unit) -> Answer:
    return Answer(answer=unit.value, confidence=unit.row.confidence)


def _asking(
    task: str, source: Source, keys: dict[str, Any], progress: bool | None, record_of: Callable[[Unit], Any]
) -> Results[Item[Any]]:
    state = _state_dir()
    project = project_of(task, source, keys, Path(state.name))

    async def take(pipeline: Pipeline, capture: CaptureRow, bodies: Bodies) -> list[Item[Any]]:
        pages = await pipeline.pages([capture], bodies, _SENDING)
        units = await pipeline.finish(await pipeline.units_of(capture, pages), bodies, _SENDING)
        return [_item(unit, capture, pipeline.task, record_of) for unit in units]

    def as_table(items: list[Item[Any]]) -> pa.Table:
        rows = [row for item in items for row in item._rows]
        return pa.Table.from_pylist(rows, STAGES["records"].schema(project, NAME)).drop_columns("_corrected")

    return Results(partial(stream, project, take, progress), as_table, state)


def _item(unit: Unit, capture: CaptureRow, task: ModelTask, record_of: Callable[[Unit], Any]) -> Item[Any]:
    row, is_valid, cells = unit.row, unit.row.status is Status.VALID, {}
    if is_valid:
        done = unit.finished
        cells = finished_cells(task, done, row, capture) if done else dict(enumerate(task.records(row, capture)))
    pages = {page.page: page.markdown or "" for page in unit.pages}
    return Item(
        **{name: getattr(row, name) for name in ("id", "source", "url", "page", "status", "error", "output")},
        question=capture.question,
        input_truncated=bool(row.input_truncated),
        record=record_of(unit) if is_valid else None,
        evidence=list(unit.evidence),
        _excerpts=[excerpt_of(one, pages) for one in unit.evidence],
        _rows=[record_head(row, capture) | {"_index": index} | own for index, own in cells.items()],
    )
