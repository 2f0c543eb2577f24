"""What a server refuses of the pipeline's requests, learned from its errors. A stored reply's key never changes."""

import asyncio
import logging
import re
from collections.abc import Awaitable, Callable
from dataclasses import replace

from pagemill.gateway import wire
from pagemill.gateway.dispatch import Result
from pagemill.gateway.request import ChatRequest
from pagemill.status import Status

_log = logging.getLogger("pagemill")
_Quirks = frozenset[str]
_Send = Callable[[ChatRequest], Awaitable[Result]]
_NAMED = re.compile(r"(?<![a-z])(logprobs|temperature|max_tokens)(?![a-z])")


def _rewrite(request: ChatRequest, quirks: _Quirks) -> ChatRequest:
    if not quirks:
        return request
    body = wire.loads(request.payload)
    if "max_tokens" in quirks and "max_tokens" in body:
        body["max_completion_tokens"] = body["max_tokens"]
    dropped = quirks | ({"top_logprobs"} if "logprobs" in quirks else set())
    return replace(request, payload=wire.dumps({key: value for key, value in body.items() if key not in dropped}))


def _suspect(request: ChatRequest, result: Result) -> str | None:
    """The first parameter of the request that its refusal names."""
    if result.failure is not Status.REJECTED or result.outcome.too_long:
        return None
    body = wire.loads(request.payload)
    return next((name for name in _NAMED.findall(result.outcome.message.lower()) if name in body), None)


class Adapter:
    def __init__(self) -> None:
        self._quirks: _Quirks = frozenset()
        self._learning = asyncio.Lock()

    async def ask(self, request: ChatRequest, send: _Send) -> Result:
        while True:
            async with self._learning:  # While one request finds what the server takes, no other is sent.
                known = self._quirks
            result = await send(sent := _rewrite(request, known))
            if not _suspect(sent, result):
                return result
            async with self._learning:
                if self._quirks == known:
                    return await self._learn(request, send, result)

    async def _learn(self, request: ChatRequest, send: _Send, result: Result) -> Result:
        """A change is kept only once it has brought an answer, as the page may be to blame."""
        tried = self._quirks
        while name := _suspect(_rewrite(request, tried), result):
            tried |= {name}
            result = await send(_rewrite(request, tried))
        if not result.failure:
            _log.info("The server refuses %s, so requests go without.", ", ".join(sorted(tried)))
            self._quirks = tried
        return result
