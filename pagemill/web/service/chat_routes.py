"""The OpenAI protocol, passed through to the gateway of the model that a request names."""

from functools import partial

import aiohttp
from fastapi import APIRouter, Request, Response
from starlette.types import Receive, Scope, Send

from pagemill.errors import ServerError
from pagemill.gateway import wire
from pagemill.web.service.chat_body import read_chat
from pagemill.web.service.links import Connection, Link
from pagemill.web.service.page_routes import handlers_of
from pagemill.web.service.refusal import Refusal
from pagemill.web.service.responses import json_response

router = APIRouter()
_PASSED_ON = (b"content-type", b"content-length", b"cache-control", b"retry-after", b"x-should-retry")
_CHAT_SCHEMA = {
    "type": "object",
    "required": ["model", "messages"],
    "properties": {
        "model": {"type": "string", "description": "A server's name, or its model's."},
        "messages": {"type": "array", "items": {"type": "object"}},
        "stream": {"type": "boolean"},
    },
}
_LOST = {"error": {"message": "The gateway was lost in the middle of the reply.", "type": wire.UNAVAILABLE}}


class _Relay(Response):
    """Sends the request, and its reply on as it arrives. None of the caller's headers reach the gateway."""

    def __init__(self, link: Link, payload: bytes) -> None:
        super().__init__()
        self._link, self._payload = link, payload

    async def _open(self, connection: Connection) -> aiohttp.ClientResponse:
        url, headers = f"{connection.endpoint.url}/chat/completions", {"Content-Type": "application/json"}
        try:
            reply = await connection.session.post(url, data=self._payload, headers=headers)
            if reply.status == 503:
                raise ServerError((await reply.json())["error"]["message"])
        except (aiohttp.ClientError, OSError) as error:
            raise ServerError(f"The gateway was lost ({type(error).__name__}); try again shortly.") from error
        return reply

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._link.holding(self._open) as reply, reply:
            headers = [(name.lower(), value) for name, value in reply.raw_headers if name.lower() in _PASSED_ON]
            await send({"type": "http.response.start", "status": reply.status, "headers": headers})
            ending = b""
            try:
                async for chunk in reply.content.iter_any():
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
            except aiohttp.ClientError as error:
                if reply.content_length is not None:
                    raise ServerError(_LOST["error"]["message"]) from error
                ending = b"\n\ndata: " + wire.dumps(_LOST) + b"\n\n"
            await send({"type": "http.response.body", "body": ending})


@router.post(
    "/v1/chat/completions",
    openapi_extra={"requestBody": {"required": True, "content": {"application/json": {"schema": _CHAT_SCHEMA}}}},
)
async def chat_completions(request: Request) -> Response:
    """OpenAI's chat completions, streamed or not. An image must be a data: URL."""
    handlers = handlers_of(request)
    # A gateway on another machine knows nothing of this project's extra_body.
    remote = {name: link.server.settings for name, link in handlers.links.items() if link.server.settings.gateway}
    extra_bodies = {name: settings.extra_body for name, settings in remote.items()}
    server, payload = await handlers.intake.read(request, partial(read_chat, handlers.catalog.models(), extra_bodies))
    request.state.visit.hold(len(payload))
    return _Relay(handlers.links[server], payload)


def _card(name: str) -> dict[str, str | int]:
    return {"id": name, "object": "model", "created": 0, "owned_by": "pagemill"}


@router.get("/v1/models")
async def models(request: Request) -> Response:
    """The names that `model` takes."""
    return json_response({"object": "list", "data": list(map(_card, handlers_of(request).catalog.models()))})


@router.get("/v1/models/{name:path}", include_in_schema=False)
async def model(request: Request, name: str) -> Response:
    if name not in handlers_of(request).catalog.models():
        raise Refusal("That model does not exist; /v1/models lists those that do.", 404)
    return json_response(_card(name))
