"""Puts a task's items to a model, so that each gets one outcome."""

import asyncio
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from pagemill.blocking import each
from pagemill.errors import ItemError
from pagemill.gateway.exchange import Request
from pagemill.gateway.types import Reply
from pagemill.pipeline.budget import Budget
from pagemill.pipeline.inference import InferenceLoop
from pagemill.pipeline.parts import merged, split, with_pages
from pagemill.status import BAD_REPLY, Status
from pagemill.tasks.base import ModelTask
from pagemill.tasks.items import Item, Messages, Outcome
from pagemill.tasks.schema.text import storable

_SHORTENINGS = 6


class Asker:
    def __init__(self, task: ModelTask, loop: InferenceLoop) -> None:
        self.task, self.loop, self.budget = task, loop, Budget(task, loop.client)
        self.options: dict[str, Any] = task.options(loop.info)
        self.room = self.budget.output_room(task.max_output_tokens)
        self._holding_images = asyncio.Semaphore(loop.width)

    async def ask_all(
        self, items: Sequence[Item], fresh: frozenset[str] = frozenset(), on_done: Callable[[], None] = lambda: None
    ) -> list[Outcome]:
        """Longest first, so that none runs alone at the end. The ids in `fresh` bypass the stored replies."""
        order = sorted(range(len(items)), key=lambda index: items[index].weight, reverse=True)
        outcomes: dict[int, Outcome] = {}

        async def ask_one(index: int) -> None:
            outcomes[index] = await self.ask(items[index], items[index].id in fresh)
            on_done()

        await each(order, ask_one, self.loop.width)
        return [outcomes[index] for index in range(len(items))]

    async def ask(self, item: Item, fresh: bool = False) -> Outcome:
        if not (item.is_document and self.task.merges_parts):
            return await self.loop.run(_Exchange(self, item, fresh, _SHORTENINGS))
        outcomes = await self._ask_document(item, fresh)
        if any(outcome.status is Status.VALID for outcome in outcomes):
            again = await each(outcomes, lambda part: self._again_if_late(part, fresh), self.loop.info.slots)
            outcomes = list(chain.from_iterable(again))
        return outcomes[0] if len(outcomes) == 1 else await merged(self.task, outcomes)

    async def _ask_document(self, item: Item, fresh: bool) -> list[Outcome]:
        if not item.pages:
            return await self._ask_parts(item, fresh, self.budget, _SHORTENINGS)
        groups = self.budget.page_groups(item, self.room)
        found = await each(groups, lambda pages: self._ask_pages(item, pages, fresh), self.loop.info.slots)
        return list(chain.from_iterable(found))

    async def _again_if_late(self, part: Outcome, fresh: bool) -> list[Outcome]:
        """One more try is cheap beside the parts that would wait for another run."""
        if not (part.status is Status.TIMEOUT and part.item):
            return [part]
        if part.item.pages:
            outcomes = await self._ask_pages(part.item, range(len(part.item.pages)), fresh)
        else:
            outcomes = await self._ask_parts(part.item, fresh, self.budget, _SHORTENINGS)
        outcomes[-1].attempts += part.attempts
        outcomes[-1].input_truncated |= part.input_truncated
        return outcomes

    async def _ask_pages(self, item: Item, pages: range, fresh: bool) -> list[Outcome]:
        """Servers word their limits on images in many ways, so any refusal of several is met with half of them."""
        from pagemill.pipeline.images import with_page_images

        part = with_pages(item, pages)
        async with self._holding_images:
            try:
                shortenings = _SHORTENINGS if len(pages) == 1 and part.text else 0
                outcome = await self.loop.run(_Exchange(self, await with_page_images(part), fresh, shortenings))
            except ItemError as error:
                outcome = Outcome(error.status, storable(str(error)), extracted_at=time.time())
        outcome.item = part
        if len(pages) == 1 or outcome.status not in (Status.REJECTED, Status.UNREADABLE):
            return [outcome]
        halves = pages[: len(pages) // 2], pages[len(pages) // 2 :]
        return list(chain.from_iterable(await each(halves, lambda half: self._ask_pages(item, half, fresh), 2)))

    async def _ask_parts(self, item: Item, fresh: bool, budget: Budget, splits: int) -> list[Outcome]:
        """A part that the server finds too long is split again, so that none of the document is left out."""

        async def ask_part(text: str) -> list[Outcome]:
            part = replace(item, text=text)
            outcome = await self.loop.run(exchange := _Exchange(self, part, fresh, 0))
            if not (exchange.reply.too_long and splits and len(text) > 1):
                return [outcome]
            narrowed = await self.budget.narrowed(part, text, self.room, exchange.reply.context_tokens)
            return await self._ask_parts(part, fresh, narrowed, splits - 1)

        parts, cut = await split(budget, item, self.room)
        outcomes = list(chain.from_iterable(await each(parts or [""], ask_part, self.loop.info.slots)))
        outcomes[-1].input_truncated |= cut
        return outcomes


class _Exchange:
    """A bad reply gets one more try: with more room if it was cut off, and otherwise past the stored replies."""

    reply: Reply  # the last one

    def __init__(self, asker: Asker, item: Item, fresh: bool, shortenings: int) -> None:
        self._asker, self._item, self._fresh, self._shortenings = asker, item, fresh, shortenings
        self._budget, self._room, self._sent = asker.budget, asker.room, item.text
        self._first: Outcome | None = None

    def blank_messages(self) -> Messages:
        return self._asker.task.messages(Item(""), "Hello.")

    async def request(self) -> Request:
        asker, item = self._asker, self._item
        self._sent = await self._budget.fit(item, item.text, self._room)
        body = {"messages": asker.task.messages(item, self._sent), "max_tokens": self._room, **asker.options}
        return Request(body, self._fresh, item.image.digest if item.image else None)

    async def take(self, reply: Reply) -> Outcome | None:
        self.reply = reply
        if reply.too_long and not self._item.image and self._shortenings:
            self._budget = await self._asker.budget.narrowed(self._item, self._sent, self._room, reply.context_tokens)
            self._shortenings -= 1
            return None
        outcome = await self._judged(reply)
        if reply.too_long and self._item.pages:
            outcome.error = f"{outcome.error}; lower max_pixels, or give the model a longer context"
        outcome.item = self._item
        outcome.sent, outcome.input_truncated = (self._sent,), len(self._sent) < len(self._item.text)
        if self._first:
            outcome.attempts += self._first.attempts
        elif outcome.status in BAD_REPLY:
            more = self._asker.budget.output_room(2 * self._room) if outcome.status is Status.CUT_OFF else self._room
            self._fresh |= more == self._room
            self._first, self._room = outcome, more
            return None
        return outcome

    async def _judged(self, reply: Reply) -> Outcome:
        if reply.failure:
            outcome = Outcome(reply.failure, storable(reply.error or ""))
        elif reply.finish_reason == "length":
            outcome = Outcome(Status.CUT_OFF, f"the reply was cut off at {self._room} tokens; raise max_output_tokens")
        elif reply.finish_reason in ("abort", "error", "content_filter"):
            status = Status.REJECTED if reply.finish_reason == "content_filter" else Status.SERVER_ERROR
            outcome = Outcome(status, f"the server ended the reply with `{reply.finish_reason}`")
        else:
            outcome = await self._asker.task.judge(reply, self._asker.loop.info)
        if reply.thought_in and outcome.status in BAD_REPLY:
            outcome.error = (
                f"the model wrote only in the reply's `{reply.thought_in}` field; turn thinking off, "
                "check the server's reasoning parser, or raise max_output_tokens"
            )
        if outcome.output is None and reply.content is not None:
            outcome.output = storable(reply.content)
        outcome.prompt_tokens, outcome.completion_tokens = reply.prompt_tokens, reply.completion_tokens
        outcome.latency_s, outcome.attempts, outcome.replica = reply.latency_s, reply.attempts, reply.replica
        outcome.model, outcome.replayed = self._asker.loop.info.model, reply.replayed
        timed = reply.started_at and not reply.replayed
        outcome.extracted_at = reply.started_at + reply.latency_s if timed else time.time()
        return outcome
