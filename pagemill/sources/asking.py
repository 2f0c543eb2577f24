"""The dataset's own `questions`, put to every page of an image or PDF that is not in a table."""

import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pagemill.blob import Blob
from pagemill.digest import digest
from pagemill.errors import ItemError
from pagemill.sources.items import skipped
from pagemill.sources.media import document_type
from pagemill.sources.model import Capture, Question, Span
from pagemill.sources.settings import Wanted
from pagemill.sources.source import Source
from pagemill.status import Status
from pagemill.workers import shared_workers

_PAGED = ("application/pdf", "image/tiff")
_COUNT_TIMEOUT_S = 60


def _count_pages(source: Source, body: bytes | Path) -> int:
    """In a worker process, because a native parser reads the file."""
    from pagemill.convert.images.pages import page_count

    if isinstance(body, bytes):
        with tempfile.NamedTemporaryFile() as file:
            file.write(body)
            file.flush()
            return _count_pages(source, Path(file.name))
    count = partial(page_count, password=getattr(source.settings, "password", None))  # a dataset's pdf_password
    [pages] = shared_workers().map(count, [Blob.of(body)], _COUNT_TIMEOUT_S)
    if isinstance(pages, ItemError):
        raise pages
    return pages


def split_document(source: Source, codec: str | None, head: bytes) -> Span:
    media_type, questions = document_type(head), len(source.settings.questions)
    if not (media_type and questions):
        return Span(source.file)
    pages = 1
    if media_type in _PAGED and not codec:
        with suppress(ItemError):  # it fails its questions when it is read
            pages = _count_pages(source, source.local_path())
    return Span(source.file, max(1, pages) * questions)


def ask_about(capture: Capture, source: Source) -> Iterator[Capture]:
    """For task answer, a capture for each question and page. For another task, the capture itself."""
    settings = source.settings
    if settings.wanted is Wanted.QUESTIONS and not settings.questions and capture.status == Status.OK:
        source.fail(capture, skipped("the dataset has no `questions` for a file that is not in a table"))
    if settings.wanted is not Wanted.QUESTIONS or not settings.questions or capture.status == Status.SKIPPED:
        yield capture
        return
    pages = 1
    if capture.body and capture.media_type in _PAGED:
        try:
            pages = _count_pages(source, capture.body)
        except ItemError as error:
            source.fail(capture, error)
    for page in range(1, pages + 1) if pages > 1 else [None]:
        for number, text in enumerate(settings.questions, 1):
            question = Question(str(number), text, page=page)
            yield replace(capture, id=digest(capture.id, page, number), question=question)
