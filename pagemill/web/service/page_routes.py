"""Extraction, OCR and questions, and the OCR routes of older clients."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response

from pagemill.convert.ocr.registry import check_ocr
from pagemill.convert.settings import ScanSettings
from pagemill.errors import UsageError
from pagemill.status import Status
from pagemill.web.service import messages
from pagemill.web.service.handlers import Handlers
from pagemill.web.service.openapi import takes
from pagemill.web.service.refusal import Refusal, http_code
from pagemill.web.service.responses import LEGACY_PREFIX, json_response

router = APIRouter()
_Dataset = Annotated[str | None, Query(description="The dataset whose settings to use.")]
_Languages = Annotated[
    str | None, Query(description="Tesseract's languages, such as eng+deu.", pattern=r"^\w[\w +,]*$")
]
_LEGACY = {"response_model": messages.Envelope, **takes(messages.Document, messages.Envelope)}


def handlers_of(request: Request) -> Handlers:
    return request.app.state.handlers


@router.post(
    "/v1/extract/{dataset}", response_model=messages.Extraction | messages.Batch, **takes(messages.ExtractRequest)
)
async def extract(
    request: Request,
    dataset: str,
    id: Annotated[str | None, Query(description="Comes back with the result.")] = None,
    url: Annotated[str | None, Query(description="The page's address. It is never fetched.")] = None,
    include_markdown: Annotated[bool, Query(description="Also return what the model read.")] = False,
) -> Response:
    """The record that a backfill of this dataset gives for the page. A batch is 200, and its items fail one by one."""
    handlers = handlers_of(request)
    handlers.catalog.dataset(dataset, "extract")
    submission = await handlers.intake.submission(request, handlers.catalog.reading(dataset), "extract", id=id, url=url)
    results = await handlers.extract(dataset, submission, include_markdown)
    if submission.is_batch:
        return json_response(messages.Batch(items=[result for result, _ in results]))
    return json_response(*results[0])


@router.post("/v1/ask", response_model=messages.Answer, **takes(messages.Question))
async def ask(
    request: Request,
    question: Annotated[str | None, Query(description="Here, or in the form or JSON.")] = None,
    page: Annotated[int | None, Query(description="From 1. The default is the page with the surest answer.")] = None,
    dataset: _Dataset = None,
) -> Response:
    """The answer to a question about an image or a PDF."""
    handlers = handlers_of(request)
    settings = handlers.catalog.for_questions(dataset)
    submission = await handlers.intake.submission(request, settings, "answer", question=question, page=page)
    answer = await handlers.answer(submission, settings)
    return json_response(answer, http_code(answer.status))


async def _read(request: Request, dataset: str | None, languages: str | None) -> tuple[messages.Ocr, int]:
    handlers = handlers_of(request)
    settings = handlers.catalog.for_ocr(dataset)
    if languages:
        settings = settings.model_copy(update={"languages": ScanSettings(languages=[languages]).languages})
        try:
            await asyncio.to_thread(check_ocr, settings)
        except UsageError as error:
            raise Refusal(str(error)) from None
    submission = await handlers.intake.submission(request, settings, "ocr")
    result = await handlers.ocr(submission.entries[0], settings)
    return result, 200 if result.status is Status.EMPTY else http_code(result.status)


@router.post("/v1/ocr", response_model=messages.Ocr, **takes(messages.Document))
async def ocr(request: Request, dataset: _Dataset = None, languages: _Languages = None) -> Response:
    """The Markdown and blocks of an image or a PDF, by page."""
    return json_response(*await _read(request, dataset, languages))


@router.post(f"{LEGACY_PREFIX}suya_ocr", include_in_schema=False)
@router.post(f"{LEGACY_PREFIX}suya_ocr_vllm", include_in_schema=False)
@router.post(f"{LEGACY_PREFIX}suya_ocr_vllm/", **_LEGACY)
@router.post(f"{LEGACY_PREFIX}suya_ocr/", **_LEGACY)
async def legacy_ocr(request: Request, dataset: _Dataset = None, languages: _Languages = None) -> Response:
    """The same as /v1/ocr, in the envelope that older clients expect."""
    result, code = await _read(request, dataset, languages)
    blocks = [messages.LegacyBlock(**dict(block), page=page.page) for page in result.pages for block in page.blocks]
    data = messages.LegacyData(text=result.markdown, blocks=blocks, pages=result.pages)
    return json_response(messages.Envelope(code=code, message=result.error or "success", data=data), code)
