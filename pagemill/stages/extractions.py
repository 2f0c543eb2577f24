"""One row for each unit, with its status. Rows whose input has not changed keep their replies."""

from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING, Any, TypeVar

import pyarrow as pa

from pagemill.blocking import run_async
from pagemill.digest import digest
from pagemill.gateway.client import GatewayClient
from pagemill.pipeline.outcomes import reused
from pagemill.pipeline.pipeline import Pipeline, Sending
from pagemill.pipeline.servers import LeasedServers, Use
from pagemill.pipeline.units import Unit
from pagemill.project.model import Project
from pagemill.rows import CaptureRow, ExtractionRow, PageRow
from pagemill.stages.base import Made, Stage
from pagemill.stages.captures import bodies_of
from pagemill.stages.lapses import SERVED, Positions, all_stand, standing
from pagemill.stages.salvage import with_answers_kept
from pagemill.status import RETRYABLE, Status
from pagemill.store.columns import from_table, to_table
from pagemill.store.footer import Footer
from pagemill.store.redo import Redo
from pagemill.store.summary import Summary, asked_in, counts, outcomes_in
from pagemill.tasks.base import PROMPT_VERSION, ModelTask
from pagemill.tasks.items import Item
from pagemill.tasks.registry import model_task_of

if TYPE_CHECKING:
    from pagemill.stages.templated import TemplatedPass
    from pagemill.stages.work import Work

R = TypeVar("R")
_IMAGE_KEYS = ("image_format", "jpeg_quality", "dpi", "max_pixels")
_CACHE_METRICS = ("mm_cache_queries_total", "mm_cache_hits_total")


class Extractions(Stage):
    name, row_type = "extractions", ExtractionRow
    keys = (
        *("upstream", "where", "json_schema", "instruction", "prompt_template", "system_prompt"),
        *("max_input_tokens", "extra_body", "unit", "allow_no_record", "input"),
    )
    other_keys = ("server", "escalate_to", "max_output_tokens", "inferred", "templates")
    keeps_rows = True

    def fingerprint(self, project: Project, name: str) -> dict[str, Any]:
        dataset = project.dataset(name)
        models = {"model": project.identity(dataset.server), "escalate_to": project.identity(dataset.escalate_to)}
        images = dataset.written(_IMAGE_KEYS if model_task_of(dataset).shows_images else ())
        return super().fingerprint(project, name) | models | images | {"where": project.filters(name) or None}

    def inputs(self, work: "Work", key: str, upstream: str, provisional: bool) -> str:
        stamp = digest(upstream, model_task_of(work.dataset).max_output_tokens, work.dataset.inferred, provisional)
        return work.steps.stamped(stamp, "before")

    def stands(self, work: "Work", footer: Footer) -> bool:
        return all_stand(work, footer)

    def code(self, work: "Work") -> str:
        return PROMPT_VERSION

    def make(self, work: "Work", key: str, redo: Redo) -> Made:
        servers = _CountingServers(work)
        pipeline, captures = Pipeline.of(work.project, work.name, servers), work.rows("captures", key)
        task, (footer, previous) = pipeline.task, work.previous("extractions", key)
        more_room = task.max_output_tokens > footer.provenance.get("max_output_tokens", 0)
        positions = Positions(key, captures)
        earlier = {
            row.id: row
            for row in ([] if "extractions" in redo.refresh else standing(work, previous, positions))
            if row.model and row.id not in redo.ask and not (more_room and row.status is Status.CUT_OFF)
        }
        scratch = cache(lambda: bodies_of(work, key, captures))
        unanswered = {row.id for row in previous if row.status in RETRYABLE}  # Their other parts' replies are good.
        sending = Sending(key, fresh=redo.ask - unanswered, on_answer=work.on_answer)
        rows, provisional, first_pass = [], False, _first_pass(work, key, pipeline, positions)
        for batch in _unit_batches(work, key, pipeline, captures):
            units = [reused(unit, earlier.get(unit.row.id), task) for unit in batch]
            units = run_async(first_pass.answer(units, lambda: scratch().by_id, sending))
            if work.escalates:
                units = run_async(pipeline.escalate(units, lambda: scratch().by_id, sending))
            provisional |= not work.escalates and bool(pipeline.doubtful(units))
            rows += (unit.row for unit in units)
        table = to_table(with_answers_kept(rows, previous), ExtractionRow)
        return Made(table, footer.provenance | servers.provenance(task) | {SERVED: positions.served(rows)}, provisional)

    def summarize(self, rows: pa.Table) -> Summary:
        flags = {flag: rows[flag].to_pylist().count(True) for flag in ("input_truncated", "escalated", "replayed")}
        return outcomes_in(rows) | flags | {"models": counts(rows["model"].to_pylist()), "asked": asked_in(rows)}


def _first_pass(work: "Work", key: str, pipeline: Pipeline, positions: Positions) -> "Pipeline | TemplatedPass":
    if not work.dataset.templates or pipeline.task.shows_images:
        return pipeline
    from pagemill.stages.templated import TemplatedPass

    return TemplatedPass(work, key, pipeline, positions)


def _unit_batches(work: "Work", key: str, pipeline: Pipeline, captures: list[CaptureRow]) -> Iterator[list[Unit]]:
    if "markdown" not in work.tables:
        yield pipeline.units(captures, [])
        return
    for markdown in work.page_tables(key, without=["words"]):
        units = pipeline.units(captures, from_table(markdown.drop_columns("blocks"), PageRow))
        yield _filtered(work, key, units, markdown) if work.project.filters(work.name) else units


def _filtered(work: "Work", key: str, units: list[Unit], markdown: pa.Table) -> list[Unit]:
    from pagemill.stages.where import matching_pages

    chosen = matching_pages(work.project, work.name, work.store.read("captures", key), markdown)
    return [
        unit
        if unit.row.id in chosen or unit.row.status is Status.SKIPPED
        else unit.with_row(incomplete=False).unasked(Status.SKIPPED, "left out by `where`")
        for unit in units
    ]


class _CountingServers(LeasedServers):
    """Keeps what the footer says of the servers that were asked."""

    def __init__(self, work: "Work") -> None:
        super().__init__(work.lease)
        self._dataset, self._image_cache = work.dataset, {}

    async def call(self, server: str, use: Use[R]) -> R:
        async def counting(client: GatewayClient) -> R:
            before, result, after = await client.server_metrics(), await use(client), await client.server_metrics()
            counted = {name: max(after[name] - before.get(name, 0), 0) for name in _CACHE_METRICS if name in after}
            self._image_cache = {"server_metrics": counted}
            return result

        shows_images = server == self._dataset.server and model_task_of(self._dataset).shows_images
        return await super().call(server, counting if shows_images else use)

    def provenance(self, task: ModelTask) -> dict[str, Any]:
        dataset = self._dataset
        found = self._image_cache | {
            "prompt_digest": digest(task.messages(Item(""), "")),
            "schema_digest": digest(dataset.json_schema) if dataset.json_schema else None,
            "max_output_tokens": task.max_output_tokens,
        }
        if first := self.used.get(dataset.server or ""):
            found |= {"server": first.manifest, "slots": first.slots, "request_mode": task.request_mode(first)}
            found["context_tokens"] = first.context_tokens
        if second := self.used.get(dataset.escalate_to or ""):
            found["escalation"] = second.manifest
        return found
