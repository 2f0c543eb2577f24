"""Finds out that a server cuts prompts in silence, as Ollama does, and turns such a reply into "too long"."""

import asyncio
import logging
from contextlib import suppress
from dataclasses import replace

from pagemill.gateway import wire
from pagemill.gateway.dispatch import Result
from pagemill.gateway.fleet import Fleet
from pagemill.gateway.makes import HOSTED, OLLAMA, VLLM
from pagemill.gateway.quirks import Send
from pagemill.gateway.replica import probe_payload
from pagemill.gateway.request import ChatRequest
from pagemill.gateway.upstream import Kind, Outcome
from pagemill.gateway.wire import Completion
from pagemill.status import Status

_log = logging.getLogger("pagemill")
_SMALLEST_CONTEXT = 256
# Characters a token. Prose has about four, so past the first a prompt is not sent, and past the second a count is odd.
_HOPELESS_RATIO = 5
_ODD_RATIO = 6
_PADDING = " and" * 100


def _is_round(tokens: int) -> bool:
    """As a context is. A server keeps one token free, or a few from the prompt's start."""
    return tokens > 500 and ((tokens + 1) % 512 <= 5 or (tokens > 1500 and (tokens + 1) % 1000 <= 1))


class ContextWatch:
    """A doubt is settled by two tiny replies: a count that padding does not raise is the server's limit."""

    def __init__(self, name: str, fleet: Fleet) -> None:
        self._name, self._fleet = name, fleet
        self._settling = asyncio.Lock()
        self._is_counted = True  # Some servers report one number whatever they are sent.
        self._longest = (0, 0)  # the most tokens that were reported, and that prompt's characters
        self._counts_differ = False
        self._cleared: set[int] = set()
        self.forget()

    def forget(self) -> None:
        """Between runs, the user may have done as the notice says."""
        self._context: int | None = None
        self._cut_to: int | None = None
        self._has_asked_ollama = self._has_told = False

    async def ask(self, request: ChatRequest, send: Send) -> Result:
        if self._fleet.make is VLLM or not request.characters:
            return await send(request)
        if self._context and request.characters > _HOPELESS_RATIO * self._context:
            return self._too_long(Result(Outcome(Kind.REJECTED), attempts=1))
        result = await send(request)
        if result.outcome.context_tokens:
            self._context = result.outcome.context_tokens
            return self._too_long(result)
        if done := result.outcome.completion:
            async with self._settling:
                if await self._was_cut(request, done, send):
                    return self._too_long(result)
        return result

    def _too_long(self, result: Result) -> Result:
        message = f"the prompt and its reply do not fit the server's context of {self._context:,} tokens"
        outcome = Outcome(Kind.REJECTED, 400, message, too_long=True, context_tokens=self._context)
        if not self._has_told:
            self._has_told = True
            outcome.notice = (
                f"The server `{self._name}` reads only {self._context:,} tokens, so longer pages are shortened and "
                f"documents are read in parts. To have them read whole, {self._fleet.make.more_context}."
            )
            _log.warning("%s", outcome.notice)
        return replace(result, outcome=outcome, failure=Status.REJECTED)

    async def _was_cut(self, request: ChatRequest, done: Completion, send: Send) -> bool:
        read, used = done.prompt_tokens, done.prompt_tokens + done.completion_tokens
        if self._fleet.make is OLLAMA and not self._has_asked_ollama:
            self._has_asked_ollama, self._context = True, await self._ollama_context()
        ran_out_early = done.finish_reason == "length" and done.completion_tokens < (request.limit or 0)
        if ran_out_early and _is_round(used) and self._fleet.make is not HOSTED:  # which may cap its replies
            self._context = used
        if self._is_doubtful(request, read) and not (self._context and used >= self._context):
            await self._settle(request, read, send)
        self._counts_differ |= self._longest[0] not in (0, read)
        self._longest = max(self._longest, (read, request.characters))
        return read == self._cut_to or bool(self._context and used >= self._context)

    def _is_doubtful(self, request: ChatRequest, read: int) -> bool:
        most, its_characters = self._longest
        if not self._is_counted or read < _SMALLEST_CONTEXT or read == self._cut_to or read in self._cleared:
            return False
        if read < most and self._fleet.make is not OLLAMA:  # Since 0.33 it cuts a prompt to half of its context.
            return False
        is_stuck = self._counts_differ and read == most and abs(request.characters - its_characters) > read // 4
        is_odd = request.characters > _ODD_RATIO * read and not self._fleet.knows_context
        return _is_round(read) or is_stuck or is_odd

    async def _settle(self, request: ChatRequest, read: int, send: Send) -> None:
        async def count(payload: bytes) -> int | None:
            done = (await send(replace(request, payload=payload, limit=1))).outcome.completion
            return done and done.prompt_tokens

        if not self._counts_differ and await count(probe_payload(self._fleet.model)) == read:
            self._is_counted = False
            return
        body = wire.loads(request.payload)
        body["messages"][-1]["content"] += _PADDING
        padded = await count(wire.dumps(body | dict.fromkeys(body.keys() & wire.LIMIT_FIELDS, 1)))
        if padded and padded <= read:
            self._cut_to, self._context = padded, self._context or read
        elif padded:
            self._cleared.add(read)

    async def _ollama_context(self) -> int | None:
        """It tells only once the model is loaded."""
        if replica := self._fleet.any_up():
            names = (self._fleet.model.lower(), f"{self._fleet.model.lower()}:latest")
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                loaded = wire.loads((await replica.upstream.fetch("/api/ps"))[1])["models"]
                return next((int(model["context_length"]) for model in loaded if model["name"].lower() in names), None)
        return None
