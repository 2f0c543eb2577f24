"""What outlives a source file that has gone. A table that cannot be made again keeps its rows."""

import json
import logging
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from pagemill.decoding import encodable
from pagemill.grouping import grouped
from pagemill.rows import CaptureRow, ExtractionRow
from pagemill.sources.describing import exists
from pagemill.sources.locations import locate
from pagemill.sources.model import SourceFile, Span
from pagemill.status import GONE, Status
from pagemill.store.redo import Redo
from pagemill.text import counted

if TYPE_CHECKING:
    from pagemill.stages.work import Work

_PLACE = ("source", "url", "fetched_at")


def earlier_captures(work: "Work", key: str) -> list[CaptureRow]:
    """Those of the file that is being replaced, of an earlier generation, or else as the later tables tell of them."""
    if found := work.previous("captures", key)[1] or work.retired("captures", key):
        return found
    rows: dict[str, CaptureRow] = {}
    for table in ("markdown", "extractions"):
        for row in work.previous(table, key, ["markdown", "blocks", "words"])[1] if table in work.tables else ():
            was_read = getattr(row, "sha256", None) or getattr(row, "input_digest", None) or row.error == GONE
            told = {"sha256": getattr(row, "sha256", None)} if was_read else {"status": row.status, "error": row.error}
            cells: dict[str, Any] = {name: getattr(row, name) for name in _PLACE} | told
            rows.setdefault(row.capture_id, CaptureRow(id=row.capture_id, **cells))
    if "records" in work.tables and work.store.footer("records", key):
        for record in work.store.read("records", key).to_pylist():
            place = {name: record[f"_{name}"] for name in _PLACE}
            row = rows.get(record["_capture_id"]) or CaptureRow(id=record["_capture_id"], **place)
            kept = {name: record.get(name) for name in work.dataset.keep_columns}
            asked = {} if "markdown" in work.tables else {name: record[name] for name in ("question_id", "question")}
            rows[row.id] = replace(row, kept=json.dumps(kept) if kept else None, **asked)
    return list(rows.values())


def outliving(work: "Work", earlier: list[CaptureRow], spans: list[Span]) -> tuple[list[CaptureRow], list[Span]]:
    """The earlier rows of the files that have been deleted or have expired, and the spans that are left to read."""
    root = work.project.root
    gone = {name: encodable(locate(name, root)) for name in _gone(spans, root, work.dataset.source)} if earlier else {}
    places, tables = set(gone.values()), {span.file.name for span in spans if "images" in span.detail}
    kept = [(place, row) for place, row in _rehomed(earlier, spans, root) if place in places] if gone else []
    if tables & gone.keys():  # A question's source is its image, which does not tell its table.
        kept += ((gone[name], row) for name in tables & gone.keys() for row in earlier)
    kept_places = {place for place, _ in kept}
    rows = list({row.id: row for _, row in kept}.values())
    return rows, [span for span in spans if gone.get(span.file.name) not in kept_places]


def with_history(
    work: "Work", rows: list[CaptureRow], earlier: list[CaptureRow], spans: list[Span]
) -> list[CaptureRow]:
    """A file that was only touched keeps its date, and a question whose image has gone keeps its row."""
    before = {row.id: row for row in earlier if row.status is Status.OK}
    file_times = {round(span.file.modified_at, 3) for span in spans}

    def one(row: CaptureRow) -> CaptureRow:
        if not (old := before.get(row.id)):
            return row
        if row.question and row.question == old.question and row.status is Status.UNREADABLE:
            is_there = exists(SourceFile(old.source, 0, "", 0), work.project.root, work.dataset.source)
            return row if is_there else old
        by_file = row.question or (row.fetched_at and round(row.fetched_at.timestamp(), 3) in file_times)
        return replace(row, fetched_at=old.fetched_at) if by_file and row.sha256 == old.sha256 else row

    return list(map(one, rows))


def _gone(spans: list[Span], root: Path, sources: list[str]) -> set[str]:
    files = list({span.file for span in spans})
    with ThreadPoolExecutor(32) as threads:  # In a bucket each is a request.
        there = threads.map(lambda file: exists(file, root, sources), files)
        return {file.name for file, found in zip(files, there, strict=True) if not found}


def _rehomed(rows: list[CaptureRow], spans: list[Span], root: Path) -> Iterator[tuple[str, CaptureRow]]:
    """Each row's file, and the row with `source` as it would be written now, for the project may have moved since."""
    places = {}
    for span in spans:
        place = encodable(locate(span.file.name, root))
        places[place] = places[encodable(span.file.name).rpartition("../")[2]] = place

    def place_now(file: str) -> str | None:
        parts = file.split("/")
        endings = ("/".join(parts[start:]) for start in range(len(parts)))
        return next((places[ending] for ending in endings if ending in places), None)

    for row in rows:
        # A member is OUTER!NAME, and either name may hold a ! of its own.
        for end in (*(mark.start() for mark in re.finditer("!", row.source)), len(row.source)):
            if place := place_now(row.source[:end]):
                yield place, replace(row, source=place + row.source[end:])
                break


def with_answers_kept(rows: list[ExtractionRow], previous: list[ExtractionRow]) -> list[ExtractionRow]:
    earlier = grouped(previous, lambda row: row.capture_id)
    answered = {id_: own for id_, own in earlier.items() if any(row.model for row in own)}
    return [kept for row in rows for kept in (answered.get(row.capture_id, [row]) if row.error == GONE else [row])]


def with_rows_kept(work: "Work", table: str, key: str, rows: pa.Table, made_from: str) -> pa.Table:
    """With the earlier rows of the items that have gone from the table `made_from`. Its first column is their id."""
    source, before = (work.store.footer(one, key) if one in work.tables else None for one in (made_from, table))
    if not (source and source.summary.get("gone") and before and before.settings == work.definition.tables[table]):
        return rows
    earlier = work.store.read(table, key)
    if not earlier.schema.equals(rows.schema):
        return rows
    gone = work.store.read(made_from, key, ["capture_id", "error"]).filter(pc.field("error") == GONE)["capture_id"]
    items = work.store.read("extractions", key, ["id", "capture_id"]).filter(pc.field("capture_id").isin(gone))
    is_gone = pc.field(rows.column_names[0]).isin(items["id"])
    kept = earlier.filter(is_gone | pc.field("_capture_id").isin(gone) if table == "records" else is_gone)
    return pa.concat_tables([rows.filter(~pc.field(rows.column_names[0]).isin(kept.column(0))), kept])


def say_missing(name: str, items: int, example: str) -> None:
    logging.getLogger("pagemill").warning(
        f"{name}: the text of {counted(items, 'item')} is missing, as markdown was deleted and the source has gone, "
        f"such as {example}. Their other rows are kept; put the source back and run again."
    )


def found_again(work: "Work") -> dict[str, Redo]:
    """The captures whose text is missing and whose file is back, by partition. It says which are not."""
    redos, missing = {}, []
    for key, footer in work.store.footers("markdown").items() if "markdown" in work.tables else ():
        if footer.summary.get("gone") and (entry := work.plan.entries(key).get(key)):
            pages = work.store.read("markdown", key, ["capture_id", "source", "error"]).filter(
                pc.field("error") == GONE
            )
            rows = [CaptureRow(id=page["capture_id"], source=page["source"]) for page in pages.to_pylist()]
            still, _ = outliving(work, rows, work.plan.spans(entry))
            missing += still
            if back := {row.id for row in rows} - {row.id for row in still}:
                redos[key] = Redo(convert=frozenset(back))
    if missing:
        say_missing(work.name, len(missing), missing[0].source)
    return redos
