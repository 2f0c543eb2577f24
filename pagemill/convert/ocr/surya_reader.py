"""Reading pages with Surya through the gateway. Each page goes at its own pace, so many pages' requests mix."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import TYPE_CHECKING, Any, TypeVar

from pagemill.convert.ocr.page import PageJob, fuller
from pagemill.convert.ocr.repetition import is_loop
from pagemill.convert.ocr.surya_steps import Ask, Region, Sheet, begin, cut_blocks, join_blocks, split_page
from pagemill.convert.page_text import Flag, PageText
from pagemill.errors import ItemError
from pagemill.status import Status
from pagemill.workers import shared_workers

if TYPE_CHECKING:
    from pagemill.gateway.client import GatewayClient

T = TypeVar("T")


class SuryaReader:
    def __init__(self, client: "GatewayClient", partition: str | None, fresh: bool) -> None:
        self._client, self._partition, self._fresh = client, partition, fresh
        # The gateway fills the slots. Twice as many pages and requests keep its queue from running dry.
        self.width = 2 * client.info.slots
        self._outstanding = asyncio.Semaphore(self.width)
        # New pages wait here and not in the pool, where they would hold up the blocks of pages that have a layout.
        self._beginning = asyncio.Semaphore(shared_workers().size)

    async def read(self, job: PageJob) -> PageText:
        async with self._beginning:
            begun = await shared_workers().call(begin, job, job.settings.page_timeout_s)
        if isinstance(begun, PageText):
            return begun
        sheet, ask = begun
        page = await (self._whole(sheet, ask) if job.settings.ocr_mode == "page" else self._by_blocks(sheet, ask))
        return fuller(page, sheet.partial_layer)

    async def _whole(self, sheet: Sheet, ask: Ask) -> PageText:
        return await self._ask(sheet, ask, lambda reply: _step(split_page, sheet, reply))

    async def _by_blocks(self, sheet: Sheet, layout: Ask) -> PageText:
        regions, over_cap = await self._ask(sheet, layout, lambda reply: _step(cut_blocks, sheet, reply))
        if over_cap:
            sheet.flags.append(Flag.TOO_MANY_BLOCKS)
        # All are awaited even if one fails, so that the good replies are stored for `--retry-failed`.
        replies = await asyncio.gather(*(self._block(sheet, region) for region in regions), return_exceptions=True)
        if failures := [reply for reply in replies if isinstance(reply, BaseException)]:
            raise min(failures, key=lambda failure: isinstance(failure, ItemError))
        read = [(region.label, region.box, reply) for region, reply in zip(regions, replies, strict=True)]
        return await _step(join_blocks, sheet, read)

    async def _block(self, sheet: Sheet, region: Region) -> str | None:
        return await self._ask(sheet, region.ask, _as_it_is) if region.ask else None

    async def _ask(self, sheet: Sheet, ask: Ask, use: Callable[[str], Awaitable[T]]) -> T:
        """Asks again after a reply that loops, is cut off or cannot be used. The gateway retries failed requests."""
        tries, attempt = 1 + sheet.job.settings.ocr_retries, 0
        while True:
            text, cut_off = await self._send(ask, attempt)
            attempt += 1
            looped = ask.schema is None and is_loop(text, cut_off)
            if attempt == tries:
                break
            if looped or cut_off:
                ask = replace(ask, max_tokens=min(ask.ceiling, 4 * ask.max_tokens) if looped else ask.ceiling)
                continue
            try:
                return await use(text)
            except ItemError as error:
                if error.status == Status.UNREADABLE:
                    raise
        if cut_off and not looped:
            raise ItemError(f"a reply was cut off at {ask.max_tokens} tokens (ocr_max_tokens)", Status.CUT_OFF)
        if looped and Flag.REPETITION not in sheet.flags:
            sheet.flags.append(Flag.REPETITION)
        return await use(text)

    async def _send(self, ask: Ask, attempt: int) -> tuple[str, bool]:
        async with self._outstanding:
            body = _body(ask, self._client.info.model, attempt)
            reply = await self._client.chat(body, partition=self._partition, fresh=self._fresh or attempt > 0)
        if reply.failure:
            raise ItemError(reply.error or "a request for this page failed", reply.failure)
        return reply.content or "", reply.finish_reason not in ("stop", None)


async def _step(function: Callable[[tuple[Sheet, Any]], T], sheet: Sheet, argument: Any) -> T:
    return await shared_workers().call(function, (sheet, argument), sheet.job.settings.page_timeout_s)


async def _as_it_is(reply: str) -> str:
    return reply


def _body(ask: Ask, model: str, attempt: int) -> dict[str, Any]:
    """As Surya's own client samples: greedy at first, and warmer on each further try."""
    content = [{"type": "image_url", "image_url": {"url": ask.image.data_url}}, {"type": "text", "text": ask.prompt}]
    body = {
        "model": model,
        "messages": [{"role": "user", "content": content}],
        "max_tokens": ask.max_tokens,
        "temperature": min(0.2 * attempt, 0.8),
        "top_p": 0.95 if attempt else 0.1,
    }
    if ask.schema:
        schema = {"name": "layout", "schema": ask.schema, "strict": True}
        body["response_format"] = {"type": "json_schema", "json_schema": schema}
    return body
