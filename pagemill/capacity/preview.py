"""A look at a random sample before the GPU is spent on all of it. No table is written and no reply stored."""

import time
from dataclasses import dataclass
from typing import Any

from pagemill.blocking import run_async
from pagemill.capacity.sample import draw, sample_pages, sample_units
from pagemill.gateway.lease import lease
from pagemill.pipeline.outcomes import answered
from pagemill.pipeline.pipeline import Pipeline, Sending
from pagemill.pipeline.servers import LeasedServers
from pagemill.pipeline.units import Unit
from pagemill.project.model import Project
from pagemill.text import counted

_PLACE = ("id", "source", "url", "page", "status", "error")
# As a backfill that sorts first, it goes ahead of a running one and is under no queue limit.
_AHEAD_AND_UNSTORED = Sending(partition="0", store=False)


@dataclass
class Preview:
    items: list[dict[str, Any]]
    total_items: int
    shortened_share: float | None = None
    projected_hours: float | None = None
    basis: str = ""


def preview(project: Project, name: str, count: int, seed: int = 0) -> Preview:
    dataset, sample = project.dataset(name), draw(project, name, count, seed)
    scale = sample.total / max(sample.drawn, 1)  # items in the source for each one drawn
    if not dataset.asks_model:
        started = time.monotonic()
        pages = [
            {key: getattr(page, key) for key in (*_PLACE, "markdown")} for page in sample_pages(project, name, sample)
        ]
        return Preview(pages, sample.total, None, (time.monotonic() - started) * scale / 3600, "this sample's pace")
    units = sample_units(project, name, sample)
    rows = [{key: getattr(unit.row, key) for key in _PLACE} for unit in units]
    asked = [(row, unit, unit.item) for row, unit in zip(rows, units, strict=True) if unit.item]
    if not asked:
        return Preview(rows, sample.total)
    server = project.server(dataset.server or "")
    servers = LeasedServers(lambda _: lease(server, items=len(asked)))
    pipeline = Pipeline.of(project, name, servers)
    outcomes = run_async(pipeline.ask([item for *_, item in asked], server.name, _AHEAD_AND_UNSTORED))
    slots = servers.used[server.name].slots
    answers = [answered(unit, outcome) for (_, unit, _), outcome in zip(asked, outcomes, strict=True)]
    for (row, _, item), outcome, unit in zip(asked, outcomes, run_async(_finished(pipeline, answers)), strict=True):
        sent = [(part.item or item, text) for part in outcome.parts or (outcome,) for text in part.sent]
        messages = [_without_images(message) for one in sent for message in pipeline.task.messages(*one)]
        row |= {
            "status": unit.row.status,
            "error": unit.row.error,
            "markdown" if item.image is None else "question": item.text,
        }
        row |= {"messages": messages, "output": outcome.output, "record": unit.value}
        row |= {"input_truncated": outcome.input_truncated, "prompt_tokens": outcome.prompt_tokens}
    seconds = sum(outcome.latency_s for outcome in outcomes) * scale / slots
    if per_minute := server.settings.requests_per_minute:
        seconds = max(seconds, len(asked) * scale / per_minute * 60)
    caveat = "; a full server is slower for each, so see `pagemill bench`" if len(asked) < slots else ""
    basis = f"this sample's latency on {counted(slots, 'slot')}{caveat}"
    shortened = sum(outcome.input_truncated for outcome in outcomes) / len(outcomes)
    return Preview(rows, sample.total, shortened, seconds / 3600, basis)


async def _finished(pipeline: Pipeline, units: list[Unit]) -> list[Unit]:
    return await pipeline.tidy(await pipeline.assess(units))


def _without_images(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_images(item) for key, item in value.items()}
    if isinstance(value, str) and value.startswith("data:image/"):
        return f"{value.partition(',')[0]},({len(value):,} characters)"
    return list(map(_without_images, value)) if isinstance(value, list) else value
