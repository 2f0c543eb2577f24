"""An item's way from bytes to pages to requests to an outcome. Every way into Pagemill takes it. It has no store."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path

from pagemill.convert.kinds import PAGED, Body
from pagemill.convert.page_text import Document, PageText
from pagemill.convert.readers import ReaderOptions, read_whole
from pagemill.errors import ItemError, UsageError
from pagemill.gateway.client import GatewayClient
from pagemill.pipeline.inference import InferenceLoop
from pagemill.pipeline.outcomes import answered, assessed, needs_second_opinion, with_second_opinion
from pagemill.pipeline.pages import page_row, pages_of
from pagemill.pipeline.second_read import asker_for
from pagemill.pipeline.servers import Servers
from pagemill.pipeline.stepping import finished, screened, validated
from pagemill.pipeline.units import Unit, question_unit, shown_units, text_units
from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import Project
from pagemill.rows import CaptureRow, PageRow
from pagemill.sources.settings import Wanted
from pagemill.status import Status
from pagemill.steps.steps import Steps
from pagemill.tasks.base import ModelTask
from pagemill.tasks.items import Item, Outcome
from pagemill.tasks.registry import model_task_of
from pagemill.workers import shared_workers

Bodies = Mapping[str, Body]  # by the id of their capture
_BATCH = 8


@dataclass(frozen=True)
class Sending:
    """How requests are sent. The default is an online caller's: served first, and never stored."""

    partition: str | None = None  # marks a backfill, and is its place in the queue
    store: bool = True
    fresh: frozenset[str] = frozenset()  # the captures and units whose requests pass the stored replies by
    on_answer: Callable[[], None] = field(default=lambda: None)


ONLINE = Sending()


class Pipeline:
    """Each step takes many items, so that a backfill fills the cores and the GPU. One item is a list of one."""

    def __init__(
        self, dataset: DatasetSettings, root: Path, servers: Servers, reading: DatasetSettings | None = None
    ) -> None:
        """`reading` has the settings that turn bytes into text, where those are another dataset's."""
        self.dataset, self.reading, self.root, self.servers = dataset, reading or dataset, root, servers
        self.steps = Steps(dataset, root)
        if bypass := dataset.bypass(self.reading):  # The store's definition may be older than `before`.
            raise UsageError(bypass)

    @classmethod
    def of(cls, project: Project, name: str, servers: Servers) -> "Pipeline":
        return cls(project.dataset(name), project.root, servers, project.dataset(project.origin(name)))

    @cached_property
    def task(self) -> ModelTask:
        return model_task_of(self.dataset)

    async def read(self, bodies: Bodies, sending: Sending = ONLINE) -> dict[str, list[PageText]]:
        """Every body gives at least one page, and a failure is a page with its cause."""
        whole = {id_: body for id_, body in bodies.items() if body.kind not in PAGED}
        reader = partial(read_whole, ReaderOptions(self.reading.converter, self.root))
        results = await shared_workers().gather(reader, [*whole.values()], self.reading.page_timeout_s, _BATCH)
        pages = {
            id_: [PageText(1, result.status, str(result))] if isinstance(result, ItemError) else result
            for id_, result in zip(whole, results, strict=True)
        }
        if paged := {id_: Document(body.blob, body.name) for id_, body in bodies.items() if body.kind in PAGED}:
            pages |= zip(paged, await self._read_paged([*paged.values()], sending), strict=True)
        return pages

    async def _read_paged(self, documents: list[Document], sending: Sending) -> list[list[PageText]]:
        from pagemill.pipeline.documents import read_documents

        async def through(client: GatewayClient) -> list[list[PageText]]:
            loop = InferenceLoop(client, sending.partition, sending.store, bool(sending.fresh))
            return await read_documents(documents, self.reading, loop)

        if server := self.reading.ocr_server:
            return await self.servers.call(server, through)
        return await read_documents(documents, self.reading, needs_text=self.dataset.input != "image")

    async def convert(self, bodies: Bodies, sending: Sending = ONLINE) -> dict[str, list[PageRow]]:
        found = await self.read(bodies, sending)
        return {id_: [page_row(page, bodies[id_]) for page in pages] for id_, pages in found.items()}

    async def pages(self, captures: Sequence[CaptureRow], bodies: Bodies, sending: Sending = ONLINE) -> list[PageRow]:
        """The rows of markdown, of which a task that looks only at images has none."""
        if "markdown" not in self.dataset.chain:
            return []
        converted = await self.convert(bodies, sending)
        return [page for capture in captures for page in pages_of(capture, converted.get(capture.id))]

    def units(self, captures: Sequence[CaptureRow], pages: Sequence[PageRow]) -> list[Unit]:
        """No other way leads to an item, so `before` has seen the text of each."""
        if self.dataset.wanted is Wanted.QUESTIONS:
            return list(map(question_unit, captures))
        by_page = self.dataset.unit == "page"
        if self.dataset.input != "text":
            return shown_units(pages, by_page, with_text=self.dataset.input == "both")
        units, before = text_units(pages, by_page), self.steps.before
        return [screened(unit, before, self.task) for unit in units] if before else units

    async def units_of(self, capture: CaptureRow, pages: Sequence[PageRow]) -> list[Unit]:
        """For a loop that serves other items too, which a slow `before` must not hold up."""
        return (
            await asyncio.to_thread(self.units, [capture], pages)
            if self.dataset.before
            else self.units([capture], pages)
        )

    async def prepare(self, units: list[Unit], bodies: Callable[[], Bodies]) -> list[Unit]:
        """With all that their requests need. `bodies` is called only if that includes an image."""
        are_questions = self.dataset.wanted is Wanted.QUESTIONS
        if not any(unit.item and (unit.item.pages or (are_questions and not unit.item.image)) for unit in units):
            return units
        from pagemill.pipeline.images import with_images, with_sources

        found = await asyncio.to_thread(bodies)
        if are_questions:
            return await with_images(units, found, self.dataset)
        settings = self.dataset.for_worker().model_copy(update={"pdf_password": self.reading.pdf_password})
        return [with_sources(unit, found, settings) for unit in units]

    async def prepare_whole(self, units: list[Unit], bodies: Callable[[], Bodies]) -> list[Unit]:
        """With every image made, so that the bytes may go. It is for a few units, as images fill memory."""
        units = await self.prepare(units, bodies)
        if not self.task.shows_images:
            return units
        from pagemill.pipeline.images import with_all_images

        return await with_all_images(units)

    async def ask(self, items: list[Item], server: str, sending: Sending = ONLINE) -> list[Outcome]:
        """One server's outcome for each item of the prepared units."""

        async def ask_all(client: GatewayClient) -> list[Outcome]:
            asker = asker_for(self.task, InferenceLoop(client, sending.partition, sending.store))
            return await asker.ask_all(items, sending.fresh, sending.on_answer)

        return await self.servers.call(server, ask_all) if items else []

    async def answer(self, units: list[Unit], bodies: Callable[[], Bodies], sending: Sending = ONLINE) -> list[Unit]:
        """Asks the dataset's server about those that have no reply yet."""
        waiting = [unit for unit in units if unit.row.status is Status.OK]
        changed = await self._pass(waiting, self.dataset.server, answered, bodies, sending)
        return await self.assess([changed.get(unit.row.id, unit) for unit in units])

    def doubtful(self, units: list[Unit]) -> list[Unit]:
        """Those that `escalate` would ask about."""
        return [unit for unit in units if self.dataset.escalate_to and needs_second_opinion(unit)]

    async def escalate(self, units: list[Unit], bodies: Callable[[], Bodies], sending: Sending = ONLINE) -> list[Unit]:
        changed = await self._pass(self.doubtful(units), self.dataset.escalate_to, with_second_opinion, bodies, sending)
        changed = dict(zip(changed, await self.assess([*changed.values()]), strict=True))
        return [changed.get(unit.row.id, unit) for unit in units]

    async def finish(self, units: list[Unit], bodies: Bodies, sending: Sending = ONLINE) -> list[Unit]:
        """Both passes and `after`, for a caller with no store, whose models need not take turns."""
        units = await self.escalate(await self.answer(units, lambda: bodies, sending), lambda: bodies, sending)
        return await self.tidy(units)

    async def tidy(self, units: list[Unit]) -> list[Unit]:
        """With the values that the class and `after` leave."""
        finisher = self.steps.finisher
        return await asyncio.to_thread(lambda: [finished(unit, finisher) for unit in units]) if finisher else units

    async def assess(self, units: list[Unit]) -> list[Unit]:
        """With what can be said of their values without a model."""

        def one(unit: Unit) -> Unit:
            return assessed(validated(unit, self.steps.finisher, self.task), self.task)

        return await asyncio.to_thread(lambda: list(map(one, units))) if units else []

    async def _pass(
        self,
        units: list[Unit],
        server: str | None,
        take: Callable[[Unit, Outcome], Unit],
        bodies: Callable[[], Bodies],
        sending: Sending,
    ) -> dict[str, Unit]:
        units = await self.prepare(units, bodies)
        outcomes = iter(await self.ask([unit.item for unit in units if unit.item], server or "", sending))
        return {unit.row.id: take(unit, next(outcomes)) if unit.item else unit for unit in units}
