"""One row of text for each capture, or for each page of a PDF or TIFF."""

from collections.abc import Iterable
from contextlib import nullcontext
from typing import TYPE_CHECKING, Any

import pyarrow as pa

from pagemill.blocking import run_async
from pagemill.convert.html.choice import converter_fingerprint, converter_version
from pagemill.convert.kinds import PAGED
from pagemill.convert.ocr.registry import ocr_backend
from pagemill.convert.settings import ScanSettings
from pagemill.pipeline.pages import by_capture, pages_of
from pagemill.pipeline.pipeline import Bodies, Pipeline, Sending
from pagemill.pipeline.servers import LeasedServers
from pagemill.project.model import Project
from pagemill.rows import CaptureRow, PageRow
from pagemill.sources.settings import Wanted
from pagemill.stages.base import Made, Stage
from pagemill.stages.captures import bodies_of
from pagemill.status import Status
from pagemill.store.columns import to_table
from pagemill.store.locks import conversion_turn
from pagemill.store.redo import Redo
from pagemill.store.summary import Summary, counts, outcomes_in

if TYPE_CHECKING:
    from pagemill.stages.work import Work

_Pages = dict[str, list[PageRow]]  # by the id of their capture


class Markdown(Stage):
    name, row_type = "markdown", PageRow
    keys = tuple(key for key in ScanSettings.model_fields if key not in ("ocr", "pdf_password", "page_timeout_s"))
    other_keys = ("converter", "ocr")
    keeps_rows = True

    def fingerprint(self, project: Project, name: str) -> dict[str, Any]:
        dataset = project.dataset(name)
        reads_html = dataset.wanted is Wanted.PAGES
        return super().fingerprint(project, name) | {
            "converter": converter_fingerprint(dataset.converter, project.root) if reads_html else None,
            "ocr": project.identity(dataset.ocr_server) or dataset.written(["ocr"]).get("ocr"),
            "pdf_password": bool(dataset.pdf_password) or None,
        }

    def code(self, work: "Work") -> str:
        return f"{converter_version(work.dataset.converter, work.project.root)} {ocr_backend(work.dataset).version()}"

    def make(self, work: "Work", key: str, redo: Redo) -> Made:
        captures: list[CaptureRow] = work.rows("captures", key)
        usable = [row for row in captures if row.status is Status.OK and not row.revisit_of]
        footer, previous = work.previous("markdown", key)
        pages = _same_bytes(usable, previous)
        wanted = [row for row in usable if row.id not in pages or row.id in redo.convert or "markdown" in redo.refresh]
        scratch, servers = bodies_of(work, key, wanted), LeasedServers(work.lease)
        pages |= _convert(work, scratch.by_id, servers, Sending(key, fresh=redo.convert))
        if lost := [row for row in wanted if row.id not in pages]:
            pages |= _same_bytes(lost, work.retired("markdown", key))  # Text from an earlier converter beats none.
        pages |= _revisited(work, key, captures, pages)
        rows = [page for capture in captures for page in pages_of(capture, pages.get(capture.id))]
        used = {"server": info.manifest} if (info := servers.used.get(work.dataset.ocr)) else {}
        return Made(to_table(rows, PageRow), footer.provenance | used | {"converter": self.code(work)})

    def summarize(self, rows: pa.Table) -> Summary:
        return outcomes_in(rows) | {"converters": counts(rows["converter"].to_pylist())}


def _convert(work: "Work", bodies: Bodies, servers: LeasedServers, sending: Sending) -> _Pages:
    """Scans wait for no turn, as they may be waiting for a server."""
    pipeline = Pipeline.of(work.project, work.name, servers)
    whole = {id_: body for id_, body in bodies.items() if body.kind not in PAGED}
    with conversion_turn(work.project) if whole else nullcontext():
        pages = run_async(pipeline.convert(whole, sending))
    return pages | run_async(pipeline.convert({id_: bodies[id_] for id_ in bodies if id_ not in whole}, sending))


def _same_bytes(captures: Iterable[CaptureRow], rows: list[PageRow]) -> _Pages:
    known = by_capture(rows)
    return {row.id: known[row.id] for row in captures if row.id in known and known[row.id][0].sha256 == row.sha256}


def _revisited(work: "Work", key: str, captures: list[CaptureRow], here: _Pages) -> _Pages:
    pages = {}
    for partition in sorted({row.revisit_partition for row in captures if row.revisit_partition}):
        if partition != key:
            work.build("markdown", partition)
        known = here if partition == key else by_capture(work.rows("markdown", partition))
        pages |= {row.id: known.get(row.revisit_of or "", []) for row in captures if row.revisit_partition == partition}
    return pages
