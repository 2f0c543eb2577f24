"""One row of text for each capture, or for each page of a PDF or TIFF."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import pyarrow as pa
import pyarrow.compute as pc

from pagemill.blocking import run_async
from pagemill.convert.html.choice import converter_fingerprint, converter_version
from pagemill.convert.kinds import PAGED
from pagemill.convert.ocr.registry import ocr_backend
from pagemill.convert.settings import ScanSettings
from pagemill.pipeline.pages import by_capture, pages_of
from pagemill.pipeline.pipeline import Pipeline, Sending
from pagemill.pipeline.servers import LeasedServers
from pagemill.project.model import Project
from pagemill.rows import CaptureRow, PageRow
from pagemill.sources.settings import Wanted
from pagemill.stages.base import Made, Stage
from pagemill.stages.captures import bodies_of
from pagemill.stages.salvage import say_missing
from pagemill.status import GONE, RETRYABLE, Status
from pagemill.store.columns import from_table, schema_of, to_table
from pagemill.store.draft import Draft
from pagemill.store.locks import conversion_turn
from pagemill.store.redo import Redo
from pagemill.store.summary import Summary, counts, outcomes_in

if TYPE_CHECKING:
    from pagemill.stages.work import Work

_BATCH_BYTES = 64 << 20
_HEAVY = ["markdown", "blocks", "words"]
_NOT_AS_WRITTEN = ("ocr", "ocr_is_server", "pdf_password", "page_timeout_s")  # in the fingerprint
_Pages = dict[str, list[PageRow]]  # by the id of their capture


class Markdown(Stage):
    name, row_type = "markdown", PageRow
    keys = tuple(key for key in ScanSettings.model_fields if key not in _NOT_AS_WRITTEN)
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
        footer, servers = work.previous("markdown", key, _HEAVY)[0], LeasedServers(work.lease)
        source = _PageSource(work, key, captures, redo, servers, has_previous=bool(footer.stamp))
        draft, light = Draft(schema_of(PageRow), work.project.state_dir), [to_table([], PageRow).drop_columns(_HEAVY)]
        with ExitStack() as turn:
            if source.is_all_web_pages:  # Scans take no turn, as they may be waiting for a server.
                turn.enter_context(conversion_turn(work.project))
            for batch in _batches(captures):
                pages = source.pages(batch)
                rows = to_table([page for row in batch for page in pages_of(row, pages.get(row.id))], PageRow)
                draft.add(rows)
                light.append(rows.drop_columns(_HEAVY))
        made = pa.concat_tables(light)
        if gone := made.filter(pc.field("error") == GONE)["source"].to_pylist():
            say_missing(work.name, len(gone), gone[0])
        used = {"server": info.manifest} if (info := servers.used.get(work.dataset.ocr)) else {}
        return Made(made, footer.provenance | used | {"converter": self.code(work)}, draft=draft)

    def summarize(self, rows: pa.Table) -> Summary:
        return outcomes_in(rows) | {"converters": counts(rows["converter"].to_pylist())}


def _batches(captures: list[CaptureRow]) -> Iterator[list[CaptureRow]]:
    batch, size = [], 0
    for capture in captures:
        batch.append(capture)
        # A scan's bytes are pixels, and its text is small beside them.
        size += (capture.size_bytes or 0) // (20 if (capture.media_type or "").startswith("image/") else 1)
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    yield batch


class _PageSource:
    """Finds each capture's pages: in the file that is being replaced, by converting, or with a revisit's original."""

    def __init__(
        self, work: "Work", key: str, captures: list[CaptureRow], redo: Redo, servers: LeasedServers, has_previous: bool
    ) -> None:
        self._work, self._key, self._captures = work, key, {row.id: row for row in captures}
        before = work.rows("markdown", key, _HEAVY) if has_previous else []
        unanswered = {row.capture_id for row in before if row.status in RETRYABLE}  # Their other replies are good.
        self._pipeline = Pipeline.of(work.project, work.name, servers)
        self._sending = Sending(key, fresh=redo.convert - unanswered)
        usable = [row for row in captures if row.status is Status.OK and not row.revisit_of]
        hashes = {row.capture_id: row.sha256 for row in before}
        self._unchanged = {row.id for row in usable if row.id in hashes and hashes[row.id] == row.sha256}
        kept = set() if "markdown" in redo.refresh else self._unchanged - redo.convert
        self._scratch = bodies_of(work, key, [row for row in usable if row.id not in kept])
        kinds = {body.kind for body in self._scratch.by_id.values()}
        self.is_all_web_pages = bool(kinds) and not kinds & PAGED

    def pages(self, batch: list[CaptureRow]) -> _Pages:
        originals: dict[str, set[str]] = defaultdict(set)  # by partition
        for row in batch:
            if row.status is Status.OK:
                originals[row.revisit_partition or self._key].add(row.revisit_of or row.id)
        found = self._own(originals.pop(self._key, set()))
        for partition, ids in sorted(originals.items()):
            self._work.build("markdown", partition)
            found |= self._stored(partition, ids)
        return {row.id: found.get(row.revisit_of or row.id, []) for row in batch}

    def _own(self, ids: set[str]) -> _Pages:
        bodies = {id_: body for id_, body in self._scratch.by_id.items() if id_ in ids}
        pages = run_async(self._pipeline.convert(bodies, self._sending)) if bodies else {}
        pages |= self._stored(self._key, (ids & self._unchanged) - pages.keys())
        lost = ids - pages.keys()
        generation = self._work.retired_in("markdown", self._key) if lost else None
        if generation:  # Text from an earlier converter beats none.
            earlier = self._stored(self._key, lost, generation)
            pages |= {id_: rows for id_, rows in earlier.items() if rows[0].sha256 == self._captures[id_].sha256}
        return pages

    def _stored(self, key: str, ids: set[str], generation: int | None = None) -> _Pages:
        batches = self._work.store.batches("markdown", key, generation=generation) if ids else ()
        chosen = (rows.filter([id_ in ids for id_ in rows["capture_id"].to_pylist()]) for rows in batches)
        return by_capture(page for rows in chosen for page in from_table(rows, PageRow))
