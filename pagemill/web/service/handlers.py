"""What the routes do: each takes its items through the pipeline that a backfill uses."""

import asyncio
from dataclasses import asdict
from typing import Any, TypeVar

from pagemill.blocking import each
from pagemill.convert.kinds import PAGED, Body
from pagemill.errors import PagemillError, UsageError
from pagemill.pipeline.pipeline import Pipeline
from pagemill.pipeline.servers import Use
from pagemill.pipeline.units import Unit
from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import Project
from pagemill.rows import CaptureRow, PageRow
from pagemill.status import Status
from pagemill.text import join_pages
from pagemill.web.service.admission import as_refusal
from pagemill.web.service.catalog import Catalog
from pagemill.web.service.intake import Intake
from pagemill.web.service.links import Link
from pagemill.web.service.messages import Answer, Answered, Evidence, Extraction, Ocr
from pagemill.web.service.metrics import Metrics
from pagemill.web.service.overrides import CallersTask
from pagemill.web.service.refusal import Refusal, http_code
from pagemill.web.service.settings import ServiceSettings
from pagemill.web.service.submissions import Entry, Submission
from pagemill.workers import Workers, shared_workers

R = TypeVar("R")
_AT_ONCE = 48  # items of one batch
_PAGE_IMAGES_AT_ONCE = 8


class _OnlinePipeline(Pipeline):
    async def assess(self, units: list[Unit]) -> list[Unit]:
        return await (self.task.assess(units) if isinstance(self.task, CallersTask) else super().assess(units))


class Handlers:
    def __init__(self, project: Project, settings: ServiceSettings, metrics: Metrics) -> None:
        shared_workers().niceness = 0  # Here a caller waits for each conversion.
        self.catalog, self.intake = Catalog(project), Intake(settings)
        self.links = {name: Link(project.server(name)) for name in project.settings.servers}
        self._root, self._metrics, self._schema_workers = project.root, metrics, Workers(2)
        self._pipelines = {name: _OnlinePipeline.of(project, name, self) for name in self.catalog.names("extract")}
        for pipeline in self._pipelines.values():
            pipeline.steps.check()

    async def close(self) -> None:
        await asyncio.gather(*(link.close() for link in self.links.values()))

    async def call(self, server: str, use: Use[R]) -> R:
        """As the pipelines' `Servers`."""
        return await self.links[server].call(lambda connection: use(connection.client))

    async def extract(self, name: str, submission: Submission, with_markdown: bool) -> list[tuple[Extraction, int]]:
        """Each entry's result, with the HTTP code that it would have by itself."""
        pipeline = await self._pipeline_for(name, submission)

        async def one(entry: Entry) -> tuple[Extraction, int]:
            try:
                result = await self._extract(entry, pipeline, with_markdown)
                code = http_code(result.status)
            except PagemillError as error:
                refusal = as_refusal(error)
                result, code = Extraction(id=entry.id, status=refusal.status, error=str(refusal)), refusal.code
            self._metrics.items.labels("extract", result.status).inc()
            return result, code

        return await each(submission.entries, one, _AT_ONCE)

    async def ocr(self, entry: Entry, dataset: DatasetSettings) -> Ocr:
        """A document with a failed page has that page's status, so that a gap never passes for a success."""
        body = await self._admitted(entry, dataset)
        [pages] = (await Pipeline(dataset, self._root, self).read({"": body})).values()
        texts = [page.markdown for page in pages if page.markdown]
        status, error = Status.OK if texts else Status.EMPTY, None
        if failed := next((page for page in pages if page.failed), None):
            status, error = failed.status, f"page {failed.page}: {failed.error}"
        for page in pages:
            self._metrics.items.labels("ocr", page.status).inc()
        found = {"status": status, "error": error, "markdown": join_pages(texts), "pages": list(map(asdict, pages))}
        return Ocr.model_validate(found)

    async def answer(self, submission: Submission, dataset: DatasetSettings) -> Answer:
        body, pipeline = _body(submission.entries[0]), _OnlinePipeline(dataset, self._root, self)
        count = await self.intake.count_pages(body, dataset)

        async def on_page(page: int) -> Answer:
            capture = CaptureRow(id="", source=body.name, question=submission.question, page=page)
            [unit] = await _answered(pipeline, capture, body, [])
            return Answer(**_figures(unit), answer=unit.value, confidence=unit.row.confidence, page=page)

        pages = [submission.page] if submission.page else range(1, count + 1)
        answers = await each(pages, on_page, _PAGE_IMAGES_AT_ONCE)
        best = max(answers, key=lambda answer: (answer.status is Status.VALID, answer.confidence or 0))
        best.incomplete = best.status is Status.VALID and any(answer.status is not Status.VALID for answer in answers)
        self._metrics.items.labels("answer", best.status).inc()
        return best

    async def _pipeline_for(self, name: str, submission: Submission) -> Pipeline:
        usual = self._pipelines[name]
        changes: dict[str, Any] = {"instruction": submission.instruction} if submission.instruction else {}
        if submission.schema:  # A second read would apply the schema in this process.
            changes |= {"escalate_to": None, "second_read": False}
            changes |= {"after": None, "schema_class": None}  # They were written for the dataset's own fields.
        if not changes:
            return usual
        pipeline = _OnlinePipeline(usual.dataset.model_copy(update=changes), self._root, self, usual.reading)
        if submission.schema:
            pipeline.task = await CallersTask(pipeline.dataset, submission.schema, self._schema_workers).checked()
        return pipeline

    async def _extract(self, entry: Entry, pipeline: Pipeline, with_markdown: bool) -> Extraction:
        body = await self._admitted(entry, pipeline.reading)
        capture = CaptureRow(id=str(entry.id), source=body.name, url=body.url)
        results = [
            Extraction(
                **_figures(unit),
                id=unit.row.id,
                record=unit.value,
                evidence=_evidence(unit),
                markdown=unit.markdown if unit.item and with_markdown else None,
                input_truncated=unit.row.input_truncated,
            )
            for unit in await _answered(pipeline, capture, body, await pipeline.pages([capture], {capture.id: body}))
        ]
        whole = results[0] if len(results) == 1 else _by_page(results)
        whole.id = entry.id
        return whole

    async def _admitted(self, entry: Entry, dataset: DatasetSettings) -> Body:
        if (body := _body(entry)).kind in PAGED:
            await self.intake.count_pages(body, dataset)
        return body


async def _answered(pipeline: Pipeline, capture: CaptureRow, body: Body, pages: list[PageRow]) -> list[Unit]:
    try:
        return await pipeline.finish(await pipeline.units_of(capture, pages), {capture.id: body})
    except UsageError as error:  # The instruction and schema leave no room for the page.
        raise Refusal(str(error)) from None


def _body(entry: Entry) -> Body:
    if isinstance(entry.content, Refusal):
        raise entry.content
    return entry.content


def _figures(unit: Unit) -> dict[str, Any]:
    return {name: value for name in Answered.model_fields if (value := getattr(unit.row, name)) is not None}


def _evidence(unit: Unit) -> list[Evidence]:
    """A table's offsets are in one page. Here they are in the one text that the caller gets."""
    pages, before = {}, 0
    for page in unit.pages:
        pages[page.page] = page, before
        before += len(join_pages((page.markdown or "", "")))
    found = []
    for row in unit.evidence:
        one = Evidence.model_validate(row, from_attributes=True)
        if row.start is not None and row.end is not None:
            page, before = pages[row.page]
            one.start, one.end, one.width, one.height = before + row.start, before + row.end, page.width, page.height
        found.append(one)
    return found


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
        input_truncated=any(page.input_truncated for page in pages),
        prompt_tokens=sum(page.prompt_tokens for page in pages),
        completion_tokens=sum(page.completion_tokens for page in pages),
        latency_s=max(page.latency_s for page in pages),
        pages=pages,
    )
