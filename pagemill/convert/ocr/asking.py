"""One question to a model that reads pages, with its further tries."""

from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any, Generic, TypeVar

from pagemill.convert.ocr.repetition import is_loop, is_on_the_page, short_loop
from pagemill.convert.ocr.sheet import Ask, Sheet
from pagemill.convert.page_text import Flag
from pagemill.errors import ItemError
from pagemill.gateway.exchange import Model, Request
from pagemill.gateway.types import Reply
from pagemill.status import Status
from pagemill.workers import shared_workers

T = TypeVar("T")


class PageExchange(Generic[T]):
    """Asks again after a reply that loops, is cut off or cannot be used."""

    def __init__(self, model: Model, sheet: Sheet, ask: Ask, use: Callable[[str], Awaitable[T]]) -> None:
        self._name, self._sheet, self._ask, self._use = model.info.model, sheet, ask, use
        self._attempt = 0

    def blank_messages(self) -> list[dict[str, Any]]:
        return [{"role": "user", "content": self._ask.prompt or "Hello."}]

    async def request(self) -> Request:
        return Request(_body(self._ask, self._name, self._attempt), fresh=self._attempt > 0)

    async def take(self, reply: Reply) -> T | None:
        if reply.failure:
            raise ItemError(reply.error or "a request for this page failed", reply.failure)
        ask, sheet = self._ask, self._sheet
        text, cut_off = reply.content or "", reply.finish_reason not in ("stop", None)
        looped = ask.schema is None and await self._has_looped(text, cut_off)
        is_last = self._attempt == sheet.job.settings.ocr_retries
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

    async def _has_looped(self, text: str, cut_off: bool) -> bool:
        if is_loop(text, cut_off):
            return True
        repeat, settings = short_loop(text), self._sheet.job.settings
        if cut_off or not repeat:
            return False
        work = repeat, self._ask.image.data, settings.languages
        [is_real] = await shared_workers().gather(is_on_the_page, [work], settings.page_timeout_s)
        return is_real is not True


async def step(function: Callable[[tuple[Sheet, Any]], T], sheet: Sheet, argument: Any) -> T:
    return await shared_workers().call(function, (sheet, argument), sheet.job.settings.page_timeout_s)


def _body(ask: Ask, model: str, attempt: int) -> dict[str, Any]:
    """As Surya's own client samples: greedy at first, and warmer on each further try."""
    prompt = [{"type": "text", "text": ask.prompt}] if ask.prompt else []
    content = [{"type": "image_url", "image_url": {"url": ask.image.data_url}}, *prompt]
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
    return body | ask.options
