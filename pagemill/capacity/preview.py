"""A look at a random sample before the GPU is spent on all of it. No table is written and no reply stored."""

import time
from dataclasses import dataclass
from typing import Any

from pagemill.blocking import run_async
from pagemill.gateway.client import GatewayClient
from pagemill.gateway.lease import lease
from pagemill.gateway.types import Endpoint
from pagemill.pipeline.asker import Asker
from pagemill.project.model import Project
from pagemill.stages.sample import draw, sample_markdown, sample_units
from pagemill.stages.work import Row
from pagemill.tasks.items import Item, Outcome
from pagemill.tasks.tasks import Messages, task_for
from pagemill.text import counted

_PLACE = ("id", "source", "url", "page", "status", "error")


@dataclass
class Preview:
    items: list[Row]
    total_items: int
    shortened_share: float | None = None
    projected_hours: float | None = None
    basis: str = ""


def preview(project: Project, name: str, count: int, seed: int = 0) -> Preview:
    dataset, sample = project.dataset(name), draw(project, name, count, seed)
    scale = sample.total / max(sample.drawn, 1)  # items in the source for each one drawn
    if dataset.task == "ocr":
        started = time.monotonic()
        pages = [
            {key: page.get(key) for key in (*_PLACE, "markdown")} for page in sample_markdown(project, name, sample)
        ]
        return Preview(pages, sample.total, None, (time.monotonic() - started) * scale / 3600, "this sample's pace")
    units = sample_units(project, name, sample)
    rows = [{key: unit.row.get(key) for key in _PLACE} for unit in units]
    asked = [(row, unit.item) for row, unit in zip(rows, units, strict=True) if unit.item]
    if not asked:
        return Preview(rows, sample.total)
    server = project.server(dataset.server or "")
    with lease(server, items=len(asked)) as endpoint:
        outcomes, sent, slots = run_async(_ask(project, name, endpoint, [item for _, item in asked]))
    for (row, item), outcome, messages in zip(asked, outcomes, sent, strict=True):
        row |= {
            "status": outcome.status,
            "error": outcome.error,
            "markdown" if item.image is None else "question": item.text,
        }
        row |= {"messages": messages, "output": outcome.output, "record": outcome.value}
        row |= {"input_truncated": outcome.input_truncated, "prompt_tokens": outcome.prompt_tokens}
    seconds = sum(outcome.latency_s for outcome in outcomes) * scale / slots
    if per_minute := server.settings.requests_per_minute:
        seconds = max(seconds, len(asked) * scale / per_minute * 60)
    caveat = "; a full server is slower for each, so see `pagemill bench`" if len(asked) < slots else ""
    basis = f"this sample's latency on {counted(slots, 'slot')}{caveat}"
    shortened = sum(outcome.input_truncated for outcome in outcomes) / len(outcomes)
    return Preview(rows, sample.total, shortened, seconds / 3600, basis)


async def _ask(
    project: Project, name: str, endpoint: Endpoint, items: list[Item]
) -> tuple[list[Outcome], list[Messages], int]:
    task = task_for(project.dataset(name))
    async with GatewayClient(endpoint) as client:
        # As a backfill that sorts first, it goes ahead of a running one and is under no queue limit.
        outcomes = await Asker(task, client, partition="0", store=False).ask_all(items)
        sent = [
            [message for text in outcome.sent for message in task.messages(item, text)]
            for item, outcome in zip(items, outcomes, strict=True)
        ]
        return outcomes, list(map(_without_images, sent)), client.info.slots


def _without_images(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_images(item) for key, item in value.items()}
    if isinstance(value, str) and value.startswith("data:image/"):
        return f"{value.partition(',')[0]},({len(value):,} characters)"
    return list(map(_without_images, value)) if isinstance(value, list) else value
