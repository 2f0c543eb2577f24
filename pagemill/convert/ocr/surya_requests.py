"""The requests that Surya takes for one page. Each page goes at its own pace, so many pages' requests mix."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, Generic, TypeVar

from pagemill.convert.ocr.page import fuller
from pagemill.convert.ocr.repetition import is_loop
from pagemill.convert.ocr.surya_steps import Ask, Sheet, cut_blocks, join_blocks, split_page
from pagemill.convert.page_text import Flag, PageText
from pagemill.errors import ItemError
from pagemill.gateway.exchange import Model, Request
from pagemill.gateway.types import Reply
from pagemill.status import Status
from pagemill.workers import shared_workers

T = TypeVar("T")


async def read_sheet(model: Model, sheet: Sheet, first: Ask) -> PageText:
    if sheet.job.settings.ocr_mode == "page":
        page = await model.run(_Exchange(model, sheet, first, lambda reply: _step(split_page, sheet, reply)))
    else:
        page = await _by_blocks(model, sheet, first)
    return fuller(page, sheet.partial_layer)


async def _by_blocks(model: Model, sheet: Sheet, layout: Ask) -> PageText:
    async def block(ask: Ask | None) -> str | None:
        return await model.run(_Exchange(model, sheet, ask, _as_it_is)) if ask else None

    regions, over_cap = await model.run(_Exchange(model, sheet, layout, lambda reply: _step(cut_blocks, sheet, reply)))
    if over_cap:
        sheet.flags.append(Flag.TOO_MANY_BLOCKS)
    # All are awaited even if one fails, so that the good replies are stored for `--retry-failed`.
    replies = await asyncio.gather(*(block(region.ask) for region in regions), return_exceptions=True)
    if failures := [reply for reply in replies if isinstance(reply, BaseException)]:
        raise min(failures, key=lambda failure: isinstance(failure, ItemError))
    read = [(region.label, region.box, reply) for region, reply in zip(regions, replies, strict=True)]
    return await _step(join_blocks, sheet, read)


class _Exchange(Generic[T]):
    """Asks again after a reply that loops, is cut off or cannot be used."""

    def __init__(self, model: Model, sheet: Sheet, ask: Ask, use: Callable[[str], Awaitable[T]]) -> None:
        self._name, self._sheet, self._ask, self._use = model.info.model, sheet, ask, use
        self._attempt = 0

    def blank_messages(self) -> list[dict[str, Any]]:
        return [{"role": "user", "content": self._ask.prompt}]

    async def request(self) -> Request:
        return Request(_body(self._ask, self._name, self._attempt), fresh=self._attempt > 0)

    async def take(self, reply: Reply) -> T | None:
        if reply.failure:
            raise ItemError(reply.error or "a request for this page failed", reply.failure)
        ask, sheet = self._ask, self._sheet
        text, cut_off = reply.content or "", reply.finish_reason not in ("stop", None)
        looped, is_last = ask.schema is None and is_loop(text, cut_off), self._attempt == sheet.job.settings.ocr_retries
        self._attempt += 1
        if (looped or cut_off) and not is_last:
            self._ask = replace(ask, max_tokens=min(ask.ceiling, 4 * ask.max_tokens) if looped else ask.ceiling)
            return None
        if cut_off and not looped:
            raise ItemError(f"a reply was cut off at {ask.max_tokens} tokens (ocr_max_tokens)", Status.CUT_OFF)
        if looped and Flag.REPETITION not in sheet.flags:
            sheet.flags.append(Flag.REPETITION)
        try:
            return await self._use(text)
        except ItemError as error:
            if is_last or error.status == Status.UNREADABLE:
                raise
        return None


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
