"""Fits the pipeline's requests to a server, by its make and by what it refuses. A stored reply's key never changes."""

import asyncio
import logging
import re
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from pagemill.digest import digest
from pagemill.gateway import wire
from pagemill.gateway.dispatch import Result
from pagemill.gateway.makes import HOSTED, VLLM, Make
from pagemill.gateway.request import ChatRequest
from pagemill.gateway.state import GatewayFolder
from pagemill.gateway.strict import allows_strict, unwrapped, wrapped
from pagemill.status import Status

Send = Callable[[ChatRequest], Awaitable[Result]]

_log = logging.getLogger("pagemill")
_Quirks = frozenset[str]  # refused parameters, `_ROOT`, and `_strict` of each schema that was refused with it
_ROOT = "a root that is no object"
_REMEMBER_S = 86_400  # A server may be upgraded.
# The parameters that an answer can do without, and how an error names each.
_OPTIONAL = {
    "logprobs": r"logprobs|log.probabilit",
    "temperature": r"temperature",
    "top_p": r"top_p",
    "max_tokens": r"max_tokens",
    "reasoning_effort": r"reasoning|think",
    "chat_template_kwargs": r"chat_template_kwargs",
}
_ABOUT_THE_SCHEMA = r"schema|response_format|strict"


def _format_in(body: dict[str, Any]) -> dict[str, Any]:
    """The `json_schema` of a request, or an empty one."""
    with suppress(LookupError, TypeError):
        if isinstance((found := body["response_format"]["json_schema"])["schema"], dict):
            return found
    return {}


def _strict(schema: dict[str, Any]) -> str:
    return f"strict for the schema {digest(schema)}"


class Adapter:
    """What `extra_body` names is the user's choice, and is never changed."""

    def __init__(self, folder: GatewayFolder, server_digest: str, extra_body: dict[str, Any]) -> None:
        self._folder, self._server_digest, self._extra_body = folder, server_digest, extra_body
        self._quirks: _Quirks = frozenset()
        self._learning = asyncio.Lock()
        with suppress(ValueError, TypeError):
            of_server, learned_at, quirks = folder.read("quirks")
            if of_server == server_digest and time.time() - learned_at < _REMEMBER_S:
                self._quirks = frozenset(quirks)

    async def ask(self, request: ChatRequest, make: Make, send: Send) -> Result:
        while True:
            async with self._learning:  # While one request finds what the server takes, no other is sent.
                known = self._quirks
            result, suspect = await self._try(request, make, known, send)
            if not suspect:
                return result
            async with self._learning:
                if self._quirks != known:
                    continue
                while suspect:
                    known |= {suspect}
                    result, suspect = await self._try(request, make, known, send)
                if not result.failure:  # Otherwise the page may be to blame.
                    self._remember(known)
                return result

    def _remember(self, quirks: _Quirks) -> None:
        _log.info("The server refuses %s, so requests are changed to suit it.", ", ".join(sorted(quirks)))
        self._quirks = quirks
        with suppress(OSError):
            self._folder.write("quirks", [self._server_digest, time.time(), sorted(quirks)])

    async def _try(self, request: ChatRequest, make: Make, quirks: _Quirks, send: Send) -> tuple[Result, str | None]:
        """The result, and the quirk that a refusal points to."""
        is_wrapped = False
        if quirks or make is not VLLM:
            body = self._with_parameters(request, make, quirks)
            is_wrapped = _fit_schema(_format_in(body), make, quirks)
            request = replace(request, payload=wire.dumps(body))
        result = await send(request)
        outcome = result.outcome
        if is_wrapped and outcome.completion:
            outcome.completion, outcome.data = unwrapped(outcome.completion), b""
        if result.failure is not Status.REJECTED or outcome.too_long:
            return result, None
        return result, self._suspect(wire.loads(request.payload), f"{outcome.parameter} {outcome.message}", quirks)

    def _with_parameters(self, request: ChatRequest, make: Make, quirks: _Quirks) -> dict[str, Any]:
        body = wire.loads(request.payload)
        if request.no_thinking:
            body |= {key: value for key, value in make.no_thinking.items() if key not in body | self._extra_body}
        if "max_tokens" in quirks and "max_tokens" in body:
            body["max_completion_tokens"] = body["max_tokens"]
        return {key: value for key, value in body.items() if key not in quirks}

    def _suspect(self, body: dict[str, Any], error: str, tried: _Quirks) -> str | None:
        """What the error names first: some go on to quote the whole request."""
        suspects = {name: words for name, words in _OPTIONAL.items() if name in body and name not in self._extra_body}
        if shape := _format_in(body):
            if shape["schema"].get("type") != "object":
                suspects[_ROOT] = _ABOUT_THE_SCHEMA
            elif shape.get("strict"):
                suspects[_strict(shape["schema"])] = _ABOUT_THE_SCHEMA
        named = [
            (found.start(), name)
            for name, words in suspects.items()
            if name not in tried and (found := re.search(words, error, re.IGNORECASE))
        ]
        return min(named)[1] if named else None


def _fit_schema(shape: dict[str, Any], make: Make, quirks: _Quirks) -> bool:
    """Changes it in place, and returns whether its root is now wrapped."""
    if not shape:
        return False
    is_wrapped = _ROOT in quirks and shape["schema"].get("type") != "object"
    schema = shape["schema"] = wrapped(shape["schema"]) if is_wrapped else shape["schema"]
    if quirks and _strict(schema) in quirks:
        shape.pop("strict", None)
    elif make is HOSTED and schema.get("type") == "object" and allows_strict(schema):
        shape.setdefault("strict", True)
    return is_wrapped
