"""Documents to pages of text. Parsing and OCR run in the worker pool, so the event loop only waits."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import TYPE_CHECKING

from pagemill.convert.ocr.availability import check_ocr
from pagemill.convert.ocr.page import PageJob, count_pages, read_with_tesseract
from pagemill.convert.ocr.surya_reader import SuryaReader
from pagemill.convert.page_text import Document, PageText
from pagemill.convert.settings import TESSERACT, ScanSettings
from pagemill.errors import ItemError, UsageError
from pagemill.workers import shared_workers

if TYPE_CHECKING:
    from pagemill.gateway.client import GatewayClient


async def read_documents(
    documents: Sequence[Document],
    settings: ScanSettings,
    client: "GatewayClient | None" = None,
    *,
    partition: str | None = None,
    fresh: bool = False,
) -> list[list[PageText]]:
    """Every document gives at least one page, and a failure is a page with its cause.

    `client` is needed where `settings.ocr` names a server. `UsageError` (a missing program) and `ServerError` are
    raised, for no page is to blame.
    """
    # A dataset's settings hold much that each page's worker need not import or be sent.
    settings = ScanSettings.model_construct(**{key: getattr(settings, key) for key in ScanSettings.model_fields})
    if settings.ocr == TESSERACT:
        return await _read_all(documents, settings, _read_here, shared_workers().size + 1)
    check_ocr(settings)
    if client is None:
        raise UsageError(f"`ocr: {settings.ocr}` names a server, so it needs a project file that lists that server.")
    surya = SuryaReader(client, partition, fresh)
    return await _read_all(documents, settings, surya.read, surya.width)


async def _read_here(job: PageJob) -> PageText:
    return await shared_workers().call(read_with_tesseract, job, job.settings.page_timeout_s)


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
