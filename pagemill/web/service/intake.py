"""Takes a request's body off the wire within its limits, and has it read away from the event loop."""

import asyncio
import os
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, TypeVar

from starlette.requests import ClientDisconnect, Request

from pagemill.convert.kinds import PAGED, WEB, Body
from pagemill.errors import ItemError
from pagemill.project.dataset import DatasetSettings
from pagemill.sources.media import KINDS, SAVED_PAGE
from pagemill.sources.streams import compression_of
from pagemill.status import Status
from pagemill.tasks.registry import TASKS
from pagemill.web.service.admission import Visit
from pagemill.web.service.bodies import Received, media_type_of
from pagemill.web.service.extent import check_extent
from pagemill.web.service.refusal import Refusal
from pagemill.web.service.settings import MB, ServiceSettings
from pagemill.web.service.submissions import RouteSettings, Submission, read_submission
from pagemill.workers import Workers

R = TypeVar("R")
_READ_TIMEOUT_S = 20
_SMALL_BYTES = 512 << 10
_MAY_BE_PACKED = (b"PK", b"\xd0\xcf")  # a ZIP, or Office's older container


class Intake:
    """It has workers of its own, so that a refusal never waits behind OCR."""

    def __init__(self, settings: ServiceSettings) -> None:
        self._limits = replace(settings, api_key=None)
        self.workers = Workers(2)

    async def read(self, request: Request, reader: Callable[[Received], R], holds_files: bool = False) -> R:
        """A small body with nothing to unpack is read here, which is quicker than the trip to a worker."""
        visit: Visit = request.state.visit
        size, head = await self._spool(request, visit)
        content_type, encoding = (request.headers.get(name, "") for name in ("content-type", "content-encoding"))
        received = Received(str(visit.file), content_type, encoding.lower(), self._limits)
        if size > _SMALL_BYTES or holds_files or encoding or compression_of(head) or head.startswith(_MAY_BE_PACKED):
            return await self._call(reader, received)
        return reader(received)

    async def submission(self, request: Request, dataset: DatasetSettings, task: str, **query: Any) -> Submission:
        limits = {"max_page_bytes": dataset.max_page_bytes, "max_document_bytes": dataset.max_document_bytes}
        settings = RouteSettings.model_validate({"task": task, "takes": TASKS[task].wanted} | limits)
        given = {name: value for name, value in query.items() if value is not None}
        media_type = media_type_of(request.headers.get("content-type", "")) or ""
        is_raw = KINDS.get(media_type) in WEB | PAGED and media_type != SAVED_PAGE
        found = await self.read(request, partial(read_submission, settings, given), not is_raw)
        request.state.visit.hold(found.size_bytes)
        return found

    async def count_pages(self, body: Body, dataset: DatasetSettings) -> int:
        """Refuses a document that is past the limits."""
        return await self._call(partial(check_extent, self._limits, dataset.password), body.blob)

    async def _call(self, function: Callable[[Any], R], item: Any) -> R:
        try:
            return await self.workers.call(function, item, _READ_TIMEOUT_S)
        except ItemError as error:
            raise Refusal(f"The upload cannot be read: {error}.", 422, Status.UNREADABLE) from None

    async def _spool(self, request: Request, visit: Visit) -> tuple[int, bytes]:
        """The body's size and first bytes."""
        limits, size, head = self._limits, 0, b""
        self._check_size(int(request.headers.get("content-length", 0)))
        visit.file.parent.mkdir(parents=True, exist_ok=True)
        try:
            with open(visit.file, "wb", opener=partial(os.open, mode=0o600)) as file:
                async with asyncio.timeout(limits.upload_timeout_s):
                    async for chunk in request.stream():
                        self._check_size(size := size + len(chunk))
                        visit.hold(size)
                        file.write(chunk)
                        head = (head + chunk[:4])[:4]
        except TimeoutError:
            raise Refusal(
                f"The body took over {limits.upload_timeout_s:g} s to arrive (--upload-timeout-s).", 408
            ) from None
        except ClientDisconnect:
            raise Refusal("The client hung up.", 499) from None
        return size, head

    def _check_size(self, size: int) -> None:
        if size > self._limits.max_body_mb * MB:
            raise Refusal(f"The body is larger than {self._limits.max_body_mb:g} MB (--max-body-mb).", 413)
