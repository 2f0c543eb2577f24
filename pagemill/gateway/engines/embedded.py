"""A thin OpenAI-compatible server for a machine with no GPU. It answers one request at a time, as vLLM would."""

import argparse
import asyncio
import hmac
import json
import os
import sys
import threading
import time
import uuid
from collections.abc import AsyncGenerator, Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import aclosing
from importlib.metadata import version
from typing import TYPE_CHECKING, Any, TypeVar

from aiohttp import web
from pydantic import ValidationError

from pagemill.errors import PagemillError
from pagemill.gateway.engines.chat import ChatRequest, RequestError, Step, TokenizeRequest
from pagemill.gateway.engines.extras import require_extra

if TYPE_CHECKING:
    from pagemill.gateway.engines.cpu_model import CpuModel, Prompt

_Body = TypeVar("_Body", bound=TokenizeRequest)
_MAX_BODY_BYTES = 64 * 2**20


def _error(status: int, message: str, param: str | None = None) -> web.Response:
    kind = {400: "BadRequestError", 401: "AuthenticationError", 404: "NotFoundError"}.get(status, "InternalServerError")
    return web.json_response(
        {"error": {"message": message, "type": kind, "param": param, "code": status}}, status=status
    )


def _usage(prompt: "Prompt", made: int) -> dict[str, int]:
    read = len(prompt.tokens)
    return {"prompt_tokens": read, "completion_tokens": made, "total_tokens": read + made}


def _choice(request: ChatRequest, steps: list[Step], key: str) -> dict[str, Any]:
    return {
        "index": 0,
        key: {"role": "assistant", "content": "".join(step.text for step in steps)},
        "logprobs": {"content": [step.logprob for step in steps]} if request.logprobs else None,
        "finish_reason": steps[-1].finish_reason,
    }


class EmbeddedServer:
    def __init__(self, model: "CpuModel", names: list[str], api_key: str | None) -> None:
        self._model, self._names, self._api_key = model, names, api_key
        self._thread = ThreadPoolExecutor(1, "generate")

    def app(self) -> web.Application:
        app = web.Application(client_max_size=_MAX_BODY_BYTES, middlewares=[self._guard])
        app.router.add_get("/health", self._health)
        app.router.add_get("/version", self._version)
        app.router.add_get("/v1/models", self._models)
        app.router.add_post("/tokenize", self._tokenize)
        app.router.add_post("/v1/chat/completions", self._chat)
        return app

    @web.middleware
    async def _guard(
        self, request: web.Request, handler: Callable[[web.Request], Awaitable[web.StreamResponse]]
    ) -> web.StreamResponse:
        given = request.headers.get("Authorization", "").encode(errors="replace")
        guarded = self._api_key and request.path.startswith("/v1")
        if guarded and not hmac.compare_digest(given, f"Bearer {self._api_key}".encode()):
            return _error(401, "Unauthorized")
        try:
            return await handler(request)
        except RequestError as error:
            return _error(error.status, str(error), error.param)

    async def _health(self, _: web.Request) -> web.Response:
        return web.Response()

    async def _version(self, _: web.Request) -> web.Response:
        return web.json_response({"version": f"transformers {version('transformers')}"})

    async def _models(self, _: web.Request) -> web.Response:
        facts = {"object": "model", "created": 0, "owned_by": "pagemill", "max_model_len": self._model.context_tokens}
        return web.json_response({"object": "list", "data": [{"id": name, **facts} for name in self._names]})

    async def _read(self, request: web.Request, kind: type[_Body]) -> _Body:
        try:
            body = kind.model_validate(json.loads(await request.read()))
        except ValidationError as error:
            first = error.errors()[0]
            place = ".".join(map(str, first["loc"])) or "body"
            raise RequestError(f"{place}: {first['msg']}", place) from error
        except (ValueError, RecursionError) as error:
            raise RequestError("The body is not JSON.") from error
        if body.model is not None and body.model not in self._names:
            raise RequestError(f"The model `{body.model}` does not exist.", "model", 404)
        return body

    async def _tokenize(self, request: web.Request) -> web.Response:
        tokens = (await asyncio.to_thread(self._model.encode, await self._read(request, TokenizeRequest))).tokens
        return web.json_response({"count": len(tokens), "max_model_len": self._model.context_tokens, "tokens": tokens})

    async def _steps(self, request: ChatRequest, prompt: "Prompt") -> AsyncGenerator[Step, None]:
        loop, abort = asyncio.get_running_loop(), threading.Event()
        steps: asyncio.Queue[Step | None] = asyncio.Queue()

        def emit(step: Step) -> None:
            loop.call_soon_threadsafe(steps.put_nowait, step)

        work = loop.run_in_executor(self._thread, self._model.generate, request, prompt, emit, abort)
        work.add_done_callback(lambda _: steps.put_nowait(None))
        try:
            while step := await steps.get():
                yield step
            await work
        finally:  # also when the client hangs up
            work.cancel()
            abort.set()

    async def _chat(self, request: web.Request) -> web.StreamResponse:
        body = await self._read(request, ChatRequest)
        prompt = await asyncio.to_thread(self._model.prepare, body)
        head = {"id": f"chatcmpl-{uuid.uuid4().hex}", "created": int(time.time()), "model": self._names[0]}
        async with aclosing(self._steps(body, prompt)) as steps:
            if body.stream:
                return await _stream(request, body, prompt, head | {"object": "chat.completion.chunk"}, steps)
            made = [step async for step in steps]
        reply = {"choices": [_choice(body, made, "message")], "usage": _usage(prompt, len(made))}
        return web.json_response(head | {"object": "chat.completion"} | reply)


async def _stream(
    request: web.Request, body: ChatRequest, prompt: "Prompt", head: dict[str, Any], steps: AsyncGenerator[Step, None]
) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)

    async def send(**event: Any) -> None:
        await response.write(f"data: {json.dumps(head | event)}\n\n".encode())

    made = 0
    async for step in steps:
        made += 1
        await send(choices=[_choice(body, [step], "delta")])
    if (body.stream_options or {}).get("include_usage"):
        await send(choices=[], usage=_usage(prompt, made))
    await response.write(b"data: [DONE]\n\n")
    return response


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("model")
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8000)
    parser.add_argument("--served-model-name", nargs="+")
    parser.add_argument("--revision")
    parser.add_argument("--tokenizer")
    parser.add_argument("--tokenizer-revision")
    parser.add_argument("--max-model-len", type=int)
    parser.add_argument("--dtype", default="auto", help="bfloat16 or float32; auto takes the faster one")
    parser.add_argument("--language-model-only", action="store_true", help="take no images")
    parser.add_argument("--image-edge", type=int, help="the longest side of an image, in pixels")
    return parser.parse_args()


def main() -> None:
    arguments = _arguments()
    try:
        require_extra("embedded", "The embedded engine")
        from pagemill.gateway.engines.cpu_model import CpuModel

        model = CpuModel(
            arguments.model,
            revision=arguments.revision,
            tokenizer=arguments.tokenizer,
            tokenizer_revision=arguments.tokenizer_revision,
            context_tokens=arguments.max_model_len,
            dtype=arguments.dtype,
            text_only=arguments.language_model_only,
            image_edge=arguments.image_edge,
        )
    except (PagemillError, OSError, ValueError, ImportError) as error:
        sys.exit(f"Error: {arguments.model} could not be loaded: {' '.join(str(error).split())}")
    server = EmbeddedServer(model, arguments.served_model_name or [arguments.model], os.environ.get("VLLM_API_KEY"))
    web.run_app(
        server.app(),
        host=arguments.host,
        port=arguments.port,
        access_log=None,
        handler_cancellation=True,
        shutdown_timeout=0.5,
    )


if __name__ == "__main__":
    main()
