"""One row for each unit, with its status. Rows whose input has not changed keep their replies."""

from pagemill.blocking import run_async
from pagemill.digest import digest
from pagemill.gateway.client import GatewayClient
from pagemill.gateway.types import Endpoint
from pagemill.pipeline.asker import Asker
from pagemill.pipeline.bodies import Bodies
from pagemill.pipeline.outcomes import answered, needs_second_opinion, reuse, take_second_opinion
from pagemill.pipeline.units import Unit, add_images, question_unit, text_units
from pagemill.project.dataset import DatasetSettings
from pagemill.stages import progress
from pagemill.stages.captures import bodies_of
from pagemill.stages.work import Made, Row, Work
from pagemill.status import Status
from pagemill.store.redo import Redo
from pagemill.tasks.items import Item, Outcome
from pagemill.tasks.tasks import Task, output_limit, task_for

_CACHE_METRICS = ("mm_cache_queries_total", "mm_cache_hits_total")


def make_extractions(work: Work, key: str, redo: Redo) -> Made:
    dataset, task = work.dataset, task_for(work.dataset)
    units, (footer, previous) = _units(work, key), work.previous("extractions", key)
    more_room = output_limit(dataset) > footer.provenance.get("max_output_tokens", 0)
    earlier = {
        row["id"]: row
        for row in ([] if "extractions" in redo.refresh else previous)
        if row["model"] and row["id"] not in redo.ask and not (more_room and row["status"] == Status.CUT_OFF)
    }
    asker = _PartitionAsker(work, key, task, redo)
    unanswered = [unit for unit in units if unit.item and not reuse(unit, earlier.get(unit.row["id"]), dataset)]
    provenance = footer.provenance | _provenance(dataset, task)
    for unit, outcome in asker.ask(unanswered, dataset.server, provenance, "server"):
        unit.row = answered(unit, outcome, dataset)
    doubtful = [unit for unit in units if dataset.escalate_to and needs_second_opinion(unit, dataset)]
    for unit, outcome in asker.ask(doubtful if work.escalates else [], dataset.escalate_to, provenance, "escalation"):
        take_second_opinion(unit, outcome, dataset)
    return Made([unit.row for unit in units], provenance, awaits_escalation=bool(doubtful) and not work.escalates)


def _units(work: Work, key: str) -> list[Unit]:
    if work.dataset.task == "answer":
        return list(map(question_unit, work.store.read("captures", key).to_pylist()))
    markdown = work.store.read("markdown", key)
    units = text_units(markdown.drop_columns("blocks").to_pylist(), work.dataset)
    if work.project.filters(work.name):
        from pagemill.stages.where import matching_pages

        chosen = matching_pages(work.project, work.name, work.store.read("captures", key), markdown)
        left_out = {"status": Status.SKIPPED, "error": "left out by `where`", "incomplete": False}
        units = [
            unit if unit.row["id"] in chosen or unit.row.get("status") == Status.SKIPPED else Unit(unit.row | left_out)
            for unit in units
        ]
    return units


def _provenance(dataset: DatasetSettings, task: Task) -> Row:
    return {
        "prompt_digest": digest(task.messages(Item(""), "")),
        "schema_digest": digest(dataset.json_schema) if dataset.json_schema else None,
        "max_output_tokens": task.max_output_tokens,
    }


class _PartitionAsker:
    """Takes a lease only when there is something to ask."""

    def __init__(self, work: Work, key: str, task: Task, redo: Redo) -> None:
        self._work, self._key, self._task, self._fresh = work, key, task, redo.ask
        self._bodies: Bodies | None = None

    def ask(self, units: list[Unit], server: str | None, provenance: Row, role: str) -> list[tuple[Unit, Outcome]]:
        if self._work.dataset.task == "answer":
            self._add_images([unit for unit in units if unit.item and not unit.item.image])
        units, items = [unit for unit in units if unit.item], [unit.item for unit in units if unit.item]
        if not (server and items):
            return []
        with self._work.lease(server) as endpoint:
            return list(zip(units, run_async(self._ask(endpoint, items, provenance, role)), strict=True))

    def _add_images(self, units: list[Unit]) -> None:
        if units:
            work = self._work
            self._bodies = self._bodies or bodies_of(
                work, self._key, work.store.read("captures", self._key).to_pylist()
            )
            add_images(units, self._bodies.by_id, work.dataset)

    async def _ask(self, endpoint: Endpoint, items: list[Item], provenance: Row, role: str) -> list[Outcome]:
        async with GatewayClient(endpoint) as client:
            counts_images = role == "server" and self._work.dataset.task == "answer"
            before = await client.server_metrics() if counts_images else {}
            outcomes = await Asker(self._task, client, self._key).ask_all(items, self._fresh, progress.count_answer)
            if counts_images:
                after = await client.server_metrics()
                provenance["server_metrics"] = {
                    name: max(after[name] - before.get(name, 0), 0) for name in _CACHE_METRICS if name in after
                }
            provenance[role] = client.info.manifest
            if role == "server":
                provenance |= {
                    "slots": client.info.slots,
                    "request_mode": f"chat, structured output: {client.info.structured_output}"
                    if self._work.dataset.task == "extract"
                    else "chat with an image",
                }
            return outcomes
