"""Documents to pages of text. Parsing and OCR run in the worker pool, so the event loop only waits."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from pagemill.convert.ocr.backend import OcrBackend, PageJob
from pagemill.convert.ocr.local_backend import NoBackend
from pagemill.convert.ocr.page import count_pages
from pagemill.convert.ocr.registry import MODEL_BACKENDS, check_ocr, local_backend
from pagemill.convert.page_text import Document, PageText
from pagemill.convert.settings import ScanSettings
from pagemill.errors import ItemError, UsageError
from pagemill.gateway.exchange import Model
from pagemill.workers import shared_workers


def open_backend(settings: ScanSettings, model: Model | None, needs_text: bool = True) -> OcrBackend:
    """`model` is needed where `settings.ocr` names a server."""
    if local := local_backend(settings):
        try:
            if not needs_text:
                local.check(settings)
        except UsageError as error:
            return NoBackend(str(error))
        return local()  # It is checked at the first page that needs it, as most PDFs need none.
    check_ocr(settings)
    if model is None:
        raise UsageError(f"`ocr: {settings.ocr}` names a server, so it needs a project file that lists that server.")
    return MODEL_BACKENDS[settings.ocr_mode](model)


async def read_documents(
    documents: Sequence[Document], settings: ScanSettings, model: Model | None = None, needs_text: bool = True
) -> list[list[PageText]]:
    """Every document gives at least one page, and a failure is a page with its cause.

    `UsageError` (a missing program) and `ServerError` are raised, for no page is to blame. Without `needs_text`,
    a scan that no program is there to read is an `empty` page.
    """
    backend = open_backend(settings, model, needs_text)
    return await _read_all(documents, settings.for_worker(), backend.read, backend.width)


async def _read_all(
    documents: Sequence[Document], settings: ScanSettings, read: Callable[[PageJob], Awaitable[PageText]], width: int
) -> list[list[PageText]]:
    """Keeps `width` pages in hand, which bounds memory and lets other callers share the pool."""
    results: list[list[PageText]] = [[] for _ in documents]
    room = asyncio.Semaphore(width)

    async def read_page(job: PageJob, pages: list[PageText]) -> None:
        try:
            pages.append(await read(job))
        except ItemError as error:
            pages.append(PageText(job.page, error.status, str(error)))
        finally:
            room.release()

    async def read_document(document: Document, pages: list[PageText]) -> None:
        try:
            count = await shared_workers().call(
                count_pages, PageJob(document.blob, 1, settings), settings.page_timeout_s
            )
        except ItemError as error:
            pages.append(PageText(1, error.status, str(error)))
            room.release()
            return
        for number in range(1, count + 1):
            if number > 1:  # The first page inherits its document's place.
                await room.acquire()
            tasks.create_task(read_page(PageJob(document.blob, number, settings), pages))

    try:
        async with asyncio.TaskGroup() as tasks:
            for document, pages in zip(documents, results, strict=True):
                await room.acquire()
                tasks.create_task(read_document(document, pages))
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return [sorted(pages, key=lambda page: page.page) for pages in results]
