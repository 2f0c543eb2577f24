"""The inference loop: every item gets one outcome, and the server is never left waiting."""

import asyncio
import json
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, TypeVar

from pagemill.errors import ServerError
from pagemill.gateway.client import GatewayClient
from pagemill.gateway.types import Reply
from pagemill.pipeline.budget import Budget
from pagemill.status import BAD_REPLY, RETRYABLE, Status
from pagemill.tasks.items import Item, Outcome
from pagemill.tasks.schema.text import storable
from pagemill.tasks.tasks import ExtractTask, Task

T = TypeVar("T")
R = TypeVar("R")
_SHORTENINGS = 6
_REJECTIONS_TO_DOUBT = 20  # in a row
# These only bring the test forward. A page is never judged by them.
_NAMES_A_SETTING = re.compile(r"\bmodel|response_format|schema|parameter|unsupported|not supported|api.key", re.I)


async def each(items: Sequence[T], work: Callable[[T], Awaitable[R]], width: int) -> list[R]:
    """Starts the items in order, `width` at a time. The first error stops the rest."""
    results: list[Any] = [None] * len(items)
    waiting = enumerate(items)

    async def lane() -> None:
        for index, item in waiting:
            results[index] = await work(item)

    try:
        async with asyncio.TaskGroup() as lanes:
            for _ in range(min(width, len(items))):
                lanes.create_task(lane())
    except ExceptionGroup as errors:
        raise errors.exceptions[0] from None
    return results


class Asker:
    """`partition` marks a backfill and is its place in the queue. Without it a request is online, and never stored."""

    def __init__(self, task: Task, client: GatewayClient, partition: str | None = None, store: bool = True) -> None:
        self.task, self.client, self.budget = task, client, Budget(task, client)
        self._partition, self._store = partition, store
        self._options = task.options(client.info)
        self._rejections, self._is_accepted, self._doubting = 0, False, asyncio.Lock()

    async def ask_all(
        self, items: Sequence[Item], fresh: frozenset[str] = frozenset(), on_done: Callable[[], None] = lambda: None
    ) -> list[Outcome]:
        """Longest first, so that none runs alone at the end. The ids in `fresh` bypass the stored replies."""
        order = sorted(range(len(items)), key=lambda index: items[index].weight, reverse=True)
        outcomes: dict[int, Outcome] = {}

        async def ask_one(index: int) -> None:
            outcomes[index] = await self.ask(items[index], items[index].id in fresh)
            on_done()

        await each(order, ask_one, 2 * self.client.info.slots)
        return [outcomes[index] for index in range(len(items))]

    async def ask(self, item: Item, fresh: bool = False) -> Outcome:
        if not (item.is_document and isinstance(self.task, ExtractTask)):
            return await self._ask_text(item, item.text, fresh)
        parts, cut = await self.budget.parts(item, self.budget.output_room(self.task.max_output_tokens))
        outcomes = await each(parts or [""], lambda part: self._ask_text(item, part, fresh), self.client.info.slots)
        outcome = outcomes[0] if len(outcomes) == 1 else _merged(self.task, outcomes)
        outcome.input_truncated |= cut
        return outcome

    async def _ask_text(self, item: Item, text: str, fresh: bool) -> Outcome:
        """A bad reply gets one more try: with more room if it was cut off, and otherwise past the stored replies."""
        room = self.budget.output_room(self.task.max_output_tokens)
        first = await self._try(item, text, room, fresh)
        if first.status not in BAD_REPLY:
            return first
        more = self.budget.output_room(2 * room) if first.status is Status.CUT_OFF else room
        second = await self._try(item, text, more, fresh or more == room)
        second.attempts += first.attempts
        return second

    async def _try(self, item: Item, text: str, max_tokens: int, fresh: bool) -> Outcome:
        sent = await self.budget.fit(item, text, max_tokens)
        reply = await self._send(item, sent, max_tokens, fresh)
        for _ in range(0 if item.image else _SHORTENINGS):
            if not reply.too_long:
                break
            sent = sent[: len(sent) * 3 // 5]  # The server cannot count for us, and the estimate was low.
            reply = await self._send(item, sent, max_tokens, fresh)
        await self._stop_if_all_are_rejected(reply, max_tokens)
        outcome = self._judged(reply, max_tokens)
        outcome.sent, outcome.input_truncated = (sent,), len(sent) < len(text)
        return outcome

    async def _stop_if_all_are_rejected(self, reply: Reply, max_tokens: int) -> None:
        """Many APIs answer a wrong model name or setting with a plain 400. A request with no page in it tells."""
        if not (reply.failure or reply.replayed):
            self._rejections, self._is_accepted = 0, True
        if reply.failure != Status.REJECTED or reply.too_long or self._partition is None:
            return
        self._rejections += 1
        async with self._doubting:
            blames_setting = not self._is_accepted and _NAMES_A_SETTING.search(reply.error or "")
            if self._rejections < _REJECTIONS_TO_DOUBT and not blames_setting:
                return
            body = {"messages": self.task.messages(Item(""), "Hello."), "max_tokens": max_tokens, **self._options}
            blank = await self.client.chat(body, partition=self._partition, fresh=False, store=False)
            if blank.failure == Status.REJECTED:
                cause = (blank.error or "").rstrip(".")
                raise ServerError(
                    f"The server of {self.client.info.model} rejects every request ({cause}); "
                    "check `model`, `structured_output` and `extra_body`, then run the command again."
                )
            self._rejections, self._is_accepted = 0, True

    async def _send(self, item: Item, text: str, max_tokens: int, fresh: bool) -> Reply:
        body = {"messages": self.task.messages(item, text), "max_tokens": max_tokens, **self._options}
        affinity = item.image.digest if item.image else None
        return await self.client.chat(
            body, partition=self._partition, fresh=fresh, store=self._store, affinity=affinity
        )

    def _judged(self, reply: Reply, max_tokens: int) -> Outcome:
        if reply.failure:
            outcome = Outcome(reply.failure, storable(reply.error or ""))
        elif reply.finish_reason == "length":
            outcome = Outcome(Status.CUT_OFF, f"the reply was cut off at {max_tokens} tokens; raise max_output_tokens")
        elif reply.finish_reason in ("abort", "error", "content_filter"):
            status = Status.REJECTED if reply.finish_reason == "content_filter" else Status.SERVER_ERROR
            outcome = Outcome(status, f"the server ended the reply with `{reply.finish_reason}`")
        else:
            outcome = self.task.judge(reply, self.client.info)
        if outcome.output is None and reply.content is not None:
            outcome.output = storable(reply.content)
        outcome.prompt_tokens, outcome.completion_tokens = reply.prompt_tokens, reply.completion_tokens
        outcome.latency_s, outcome.attempts, outcome.replica = reply.latency_s, reply.attempts, reply.replica
        outcome.model, outcome.replayed = self.client.info.model, reply.replayed
        timed = reply.started_at and not reply.replayed
        outcome.extracted_at = reply.started_at + reply.latency_s if timed else time.time()
        return outcome


def _merged(task: ExtractTask, parts: list[Outcome]) -> Outcome:
    """One outcome for a document. A part that another run could mend fails it; any other makes it incomplete."""
    values = [part.value for part in parts if part.status is Status.VALID]
    failed = [part for part in parts if part.status not in (Status.VALID, Status.NO_RECORD)]
    blamed = next((part for part in failed if part.status in RETRYABLE), None)
    if blamed or not values:
        blamed = blamed or (failed or parts)[0]
        whole = Outcome(blamed.status, blamed.error, output=blamed.output)
    else:
        output = json.dumps(task.schema.merge(values))
        verdict = task.schema.judge(output)
        warning = f"{len(failed)} of {len(parts)} parts failed: {failed[0].error}" if failed else None
        whole = Outcome(verdict.status, verdict.error or warning, verdict.value, output=output, incomplete=bool(failed))
    whole.sent = tuple(text for part in parts for text in part.sent)
    whole.prompt_tokens = sum(part.prompt_tokens for part in parts)
    whole.completion_tokens = sum(part.completion_tokens for part in parts)
    whole.attempts = sum(part.attempts for part in parts)
    whole.latency_s = max(part.latency_s for part in parts)
    whole.extracted_at = max(part.extracted_at or 0 for part in parts)
    whole.input_truncated = any(part.input_truncated for part in parts)
    whole.model, whole.replayed = parts[0].model, all(part.replayed for part in parts)
    return whole
