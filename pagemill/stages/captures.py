"""The ledger: one row for every item found in a partition's files."""

import hashlib
from collections.abc import Iterator
from typing import TYPE_CHECKING

import pyarrow as pa

from pagemill.pipeline.captures import capture_row
from pagemill.pipeline.scratch import Scratch
from pagemill.rows import CaptureRow
from pagemill.sources import skipped
from pagemill.sources.model import Capture, Span
from pagemill.sources.reading import read_spans
from pagemill.sources.settings import ReadSettings, Wanted
from pagemill.stages.base import Made, Stage
from pagemill.stages.revisits import resolve_revisits
from pagemill.stages.salvage import earlier_captures, outliving, with_history
from pagemill.status import Status
from pagemill.store.columns import to_table
from pagemill.store.redo import Redo
from pagemill.store.summary import Summary, outcomes_in

if TYPE_CHECKING:
    from pagemill.stages.work import Work


class Captures(Stage):
    name, row_type = "captures", CaptureRow
    keys = tuple(ReadSettings.model_fields)

    def code(self, work: "Work") -> str:
        return "2"

    def outdated(self, work: "Work") -> list[str]:
        """Only a partition with a file that was passed over, or a page with no address, gains by it."""
        return list({**passed_over(work), **dict.fromkeys(_with_unnamed_pages(work))})

    def make(self, work: "Work", key: str, redo: Redo) -> Made:
        earlier = earlier_captures(work, key)
        kept, spans = outliving(work, earlier, work.plan.spans(work.entry(key)))
        scratch, rows, revisits = Scratch(work.project.state_dir), [], {}
        for capture in _read(work, spans, scratch):
            rows.append(capture_row(capture))
            if capture.revisit_of_url:
                revisits[capture.id] = capture.revisit_of_url
        rows = with_history(work, rows, earlier, spans)
        read = {row.id for row in rows}
        rows += (row for row in kept if row.id not in read)
        if work.dataset.wanted is Wanted.PAGES:
            rows = resolve_revisits(work, key, rows, revisits)
        work.last_read = {key: scratch}
        return Made(to_table(rows, CaptureRow))

    def summarize(self, rows: pa.Table) -> Summary:
        return outcomes_in(rows) | {"workload": _workload(rows), "skipped_files": skipped.skipped_kinds(rows)}


def passed_over(work: "Work") -> dict[str, int]:
    """For each partition in which an earlier version passed over files, how many of them this one may read."""
    code, found = work.stages["captures"].code(work), {}
    for key, footer in work.store.footers("captures").items():
        if footer.code != code and footer.summary.get("statuses", {}).keys() - {Status.OK}:
            rows = work.store.read("captures", key, skipped.COLUMNS)
            if (promising := skipped.may_be_read_now(rows)) or skipped.skipped_kinds(rows):
                found[key] = promising
    return found


def _with_unnamed_pages(work: "Work") -> Iterator[str]:
    """The partitions in which an earlier version read loose pages without looking for their address."""
    code = work.stages["captures"].code(work)
    for key, footer in work.store.footers("captures").items():
        if footer.code != code:
            rows = work.store.read("captures", key, ["url", "offset", "media_type"]).to_pylist()
            if any(row["url"] is row["offset"] is None and "html" in (row["media_type"] or "") for row in rows):
                yield key


def bodies_of(work: "Work", key: str, wanted: list[CaptureRow]) -> Scratch:
    """The bytes of these captures, less any whose file has gone or changed since."""
    scratch = work.last_read.pop(key, None)
    if scratch is None:
        scratch = Scratch(work.project.state_dir)
        for _ in _read(work, work.plan.spans(work.entry(key)) if wanted else [], scratch):
            pass
    found = ((row, scratch.by_id.get(row.id)) for row in wanted)
    scratch.by_id = {row.id: body for row, body in found if body and body.sha256 == row.sha256}
    return scratch


def _read(work: "Work", spans: list[Span], scratch: Scratch) -> Iterator[Capture]:
    return scratch.keep(read_spans(spans, work.project.root, work.dataset, work.project.state_dir))


def _workload(rows: pa.Table) -> int:
    """A sum of hashes, so it is the same however the items are ordered and partitioned."""
    items = zip(*(rows[name].to_pylist() for name in ("id", "sha256", "question")), strict=True)
    return sum(int.from_bytes(hashlib.blake2b(ascii(item).encode(), digest_size=6).digest()) for item in items)
