"""The backfill's own steps, for one item at a time."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import asdict
from functools import partial
from typing import Any

from pagemill.convert.page_text import PageText
from pagemill.errors import ItemError, PagemillError, UsageError
from pagemill.gateway.client import GatewayClient
from pagemill.pipeline.asker import Asker, each
from pagemill.pipeline.bodies import Body
from pagemill.pipeline.convert import convert_one, is_scan
from pagemill.pipeline.outcomes import answered, needs_second_opinion, take_second_opinion
from pagemill.pipeline.page_image import prepare_page
from pagemill.pipeline.units import Unit, text_units
from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import Project
from pagemill.quality.grounding import join_pages
from pagemill.stages.markdown import page_rows
from pagemill.status import Status
from pagemill.tasks.items import Item, Outcome
from pagemill.tasks.tasks import ExtractTask, Task, task_for
from pagemill.web.service.admission import as_refusal
from pagemill.web.service.catalog import Catalog
from pagemill.web.service.intake import Intake
from pagemill.web.service.links import Connection, Link
from pagemill.web.service.messages import Answer, Answered, Extraction, Ocr
from pagemill.web.service.metrics import Metrics
from pagemill.web.service.overrides import CallersSchema
from pagemill.web.service.refusal import Refusal, http_code
from pagemill.web.service.settings import ServiceSettings
from pagemill.web.service.submissions import Entry, Submission
from pagemill.workers import Workers, shared_workers

_Ask = Callable[[GatewayClient, Item], Awaitable[Outcome]]
_AT_ONCE = 48  # items of one batch, or pages of one document
_PAGE_IMAGES_AT_ONCE = 8


class Pipeline:
    def __init__(self, project: Project, settings: ServiceSettings, metrics: Metrics) -> None:
        shared_workers().niceness = 0  # Here a caller waits for each conversion.
        self.catalog, self.intake = Catalog(project), Intake(settings)
        self.links = {name: Link(project.server(name)) for name in project.settings.servers}
        self._root, self._metrics, self._schema_workers = project.root, metrics, Workers(2)
        self._tasks = {name: task_for(self.catalog.dataset(name)) for name in self.catalog.names("extract")}

    async def close(self) -> None:
        await asyncio.gather(*(link.close() for link in self.links.values()))

    async def extract(self, name: str, submission: Submission, with_markdown: bool) -> list[tuple[Extraction, int]]:
        """Each entry's result, with the HTTP code that it would have by itself."""
        dataset, ask = await self._extraction(name, submission)

        async def one(entry: Entry) -> tuple[Extraction, int]:
            try:
                result = await self._extract(entry, self.catalog.reading(name), dataset, ask, with_markdown)
                code = http_code(result.status)
            except PagemillError as error:
                refusal = as_refusal(error)
                result, code = Extraction(id=entry.id, status=refusal.status, error=str(refusal)), refusal.code
            self._metrics.items.labels("extract", result.status).inc()
            return result, code

        return await each(submission.entries, one, _AT_ONCE)

    async def ocr(self, entry: Entry, dataset: DatasetSettings) -> Ocr:
        """A document with a failed page has that page's status, so that a gap never passes for a success."""
        pages = await self._pages(_body(entry), dataset)
        texts = [page.markdown for page in pages if page.markdown]
        status, error = Status.OK if texts else Status.EMPTY, None
        if failed := next((page for page in pages if page.failed), None):
            status, error = failed.status, f"page {failed.page}: {failed.error}"
        for page in pages:
            self._metrics.items.labels("ocr", page.status).inc()
        found = {"status": status, "error": error, "markdown": join_pages(texts), "pages": list(map(asdict, pages))}
        return Ocr.model_validate(found)

    async def answer(self, submission: Submission, dataset: DatasetSettings) -> Answer:
        body, ask = _body(submission.entries[0]), _asking(task_for(dataset))
        count = await self.intake.count_pages(body, dataset)

        async def on_page(page: int) -> Answer:
            try:
                prepare = partial(prepare_page, dataset)
                image = await shared_workers().call(prepare, (body.blob, page), dataset.page_timeout_s)
            except ItemError as error:
                return Answer(status=error.status, error=str(error), page=page)
            unit = Unit({"incomplete": False}, Item(submission.question, image=image))
            answer = await self._ask(unit, dataset, ask)
            return Answer(**_figures(unit), answer=answer, confidence=unit.row.get("confidence"), page=page)

        pages = [submission.page] if submission.page else range(1, count + 1)
        answers = await each(pages, on_page, _PAGE_IMAGES_AT_ONCE)
        best = max(answers, key=lambda answer: (answer.status is Status.VALID, answer.confidence or 0))
        best.incomplete = best.status is Status.VALID and any(answer.status is not Status.VALID for answer in answers)
        self._metrics.items.labels("answer", best.status).inc()
        return best

    async def _extraction(self, name: str, submission: Submission) -> tuple[DatasetSettings, _Ask]:
        dataset = self.catalog.dataset(name)
        if submission.instruction:
            dataset = dataset.model_copy(update={"instruction": submission.instruction})
        if submission.schema:
            # The choice to escalate reads the schema too, which must not happen in this process.
            dataset = dataset.model_copy(update={"escalate_to": None})
            return dataset, (await CallersSchema.checked(self._schema_workers, submission.schema, dataset)).ask
        return dataset, _asking(ExtractTask(dataset) if submission.instruction else self._tasks[name])

    async def _extract(
        self, entry: Entry, reading: DatasetSettings, dataset: DatasetSettings, ask: _Ask, with_markdown: bool
    ) -> Extraction:
        body = _body(entry)
        rows = [
            {"status": page.status, "error": page.error, "markdown": page.markdown}
            | {"page": page.page if is_scan(body) else None}
            for page in await self._pages(body, reading)
        ]
        capture = {"id": str(entry.id), "source": body.name, "url": body.url, "fetched_at": None, "error": None}

        async def one(unit: Unit) -> Extraction:
            record = await self._ask(unit, dataset, ask)
            markdown = unit.item.text if unit.item and with_markdown else None
            truncated = unit.row["input_truncated"]
            return Extraction(
                **_figures(unit), id=unit.row["id"], record=record, markdown=markdown, input_truncated=truncated
            )

        results = await each(text_units(page_rows(capture, rows), dataset), one, _AT_ONCE)
        whole = results[0] if len(results) == 1 else _by_page(results)
        whole.id = entry.id
        return whole

    async def _pages(self, body: Body, dataset: DatasetSettings) -> list[PageText]:
        if is_scan(body):
            await self.intake.count_pages(body, dataset)
            if dataset.ocr_server:
                link = self.links[dataset.ocr_server]
                return await link.call(lambda connection: convert_one(body, dataset, self._root, connection.client))
        return await convert_one(body, dataset, self._root)

    async def _ask(self, unit: Unit, dataset: DatasetSettings, ask: _Ask) -> Any:
        """Completes the unit's row, and returns its record or answer."""
        if not ((item := unit.item) and dataset.server):
            return None
        first = await self._on(dataset.server, ask, item)
        if not dataset.escalate_to:  # Grounding is costly, and only escalation needs it here.
            unit.row = answered(Unit(unit.row), first, dataset)
            return first.value
        unit.row = await asyncio.to_thread(answered, unit, first, dataset)
        if not needs_second_opinion(unit, dataset):
            return first.value
        second = await self._on(dataset.escalate_to, ask, item)
        await asyncio.to_thread(take_second_opinion, unit, second, dataset)
        return (second if unit.row["status"] == second.status else first).value

    async def _on(self, server: str, ask: _Ask, item: Item) -> Outcome:
        async def work(connection: Connection) -> Outcome:
            try:
                return await ask(connection.client, item)
            except UsageError as error:  # The instruction and schema leave no room for the page.
                raise Refusal(str(error)) from None

        return await self.links[server].call(work)


def _asking(task: Task) -> _Ask:
    return lambda client, item: Asker(task, client).ask(item)


def _body(entry: Entry) -> Body:
    if isinstance(entry.content, Refusal):
        raise entry.content
    return entry.content


def _figures(unit: Unit) -> dict[str, Any]:
    return {name: unit.row[name] for name in Answered.model_fields if name in unit.row}


def _by_page(pages: list[Extraction]) -> Extraction:
    """With `unit: page` the records are in `pages`. The document is valid if any of them is."""
    failed = [page for page in pages if page.status not in (Status.VALID, Status.NO_RECORD, Status.EMPTY)]
    deciding = next((page for page in pages if page.status is Status.VALID), (failed or pages)[0])
    return Extraction(
        id="",
        status=deciding.status,
        error=failed[0].error if failed else None,
        model=deciding.model,
        incomplete=bool(failed),
        prompt_tokens=sum(page.prompt_tokens for page in pages),
        completion_tokens=sum(page.completion_tokens for page in pages),
        latency_s=max(page.latency_s for page in pages),
        pages=pages,
    )
