"""The gateway's HTTP routes."""

import asyncio
import hmac
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from urllib.parse import unquote, urlsplit

from aiohttp import web
from prometheus_client import CONTENT_TYPE_LATEST

from pagemill.errors import ServerError
from pagemill.gateway import wire
from pagemill.gateway.core import SETTLED, Gateway
from pagemill.gateway.dispatch import Result
from pagemill.gateway.makes import VLLM
from pagemill.gateway.metrics import Metrics, server_metrics
from pagemill.gateway.request import BadRequestError, ChatRequest, check_body, parse_body
from pagemill.gateway.responses import Relay, error_response, json_response, result_response
from pagemill.gateway.slots import Ticket
from pagemill.gateway.spawn import is_loopback
from pagemill.gateway.types import QueueFullError
from pagemill.status import Status

_Handler = Callable[[web.BaseRequest], Awaitable[web.StreamResponse]]
_ONLINE_BYTES = 512 << 20  # of the bodies of all online requests together
_NEWS_EVERY_S = 1
_FINISH_S = 30


def _bears(request: web.BaseRequest, secret: str) -> bool:
    given = request.headers.get("Authorization", "").encode(errors="replace")
    return hmac.compare_digest(given, f"Bearer {secret}".encode())


async def _even_if_hung_up(answering: Awaitable[Result], ticket: Ticket) -> Result:
    """A request that the model has begun is paid for, and its reply may be on its way. So it is still stored."""
    task = asyncio.ensure_future(answering)
    try:
        return await asyncio.shield(task)
    except asyncio.CancelledError:
        with suppress(Exception):
            await asyncio.wait_for(task, _FINISH_S if ticket.was_granted else 0)
        raise


class Routes:
    def __init__(self, gateway: Gateway) -> None:
        self._gateway, self._settings = gateway, gateway.server.settings
        self._key = self._settings.key
        self._metrics = Metrics(gateway)
        self._max_bytes = int(self._settings.max_request_mb * 2**20)
        self._online = self._online_bytes = 0
        self._local_hosts: set[str] = set()
        self._open = {"/health", "/metrics"} if is_loopback(gateway.record.host) else {"/health"}
        self._handlers: dict[tuple[str, str], _Handler] = {
            ("POST", "/chat/completions"): self._chat,
            ("POST", "/tokenize"): self._tokenize,
            ("GET", "/models"): self._models,
            ("GET", "/health"): self._health,
            ("GET", "/metrics"): self._prometheus,
            ("GET", "/pagemill/lease"): self._lease,
            ("GET", "/pagemill/info"): self._info,
            ("GET", "/pagemill/status"): self._status,
            ("GET", "/pagemill/server-metrics"): self._server_metrics,
            ("POST", "/pagemill/retire"): self._retire,
            ("POST", "/pagemill/keep"): self._keep,
        }

    async def handle(self, request: web.BaseRequest) -> web.StreamResponse:
        path = request.path.removeprefix("/v1").removeprefix("/v1").rstrip("/")
        if path not in self._open and (refusal := self._refusal(request, path)):
            return error_response(401, wire.UNAVAILABLE, refusal, "invalid_api_key")
        if not (handler := self._handlers.get((request.method, path))):
            return error_response(404, Status.REJECTED, "The gateway has no such route.")
        try:
            return await handler(request)
        except BadRequestError as error:
            return error_response(error.status, Status.REJECTED, str(error))
        except QueueFullError as error:
            self._gateway.results[wire.QUEUE_FULL] += 1
            return error_response(429, wire.QUEUE_FULL, str(error))
        except ServerError as error:
            self._gateway.results[wire.UNAVAILABLE] += 1
            code = wire.STOPPING if self._gateway.stopping.is_set() else None
            return error_response(503, wire.UNAVAILABLE, str(error), code)

    def _refusal(self, request: web.BaseRequest, path: str) -> str | None:
        if path.startswith("/pagemill/") and _bears(request, self._gateway.record.token):
            return None
        if path in ("/pagemill/retire", "/pagemill/keep"):
            return "Only the gateway's own project may do that."
        if self._key:
            return None if _bears(request, self._key) else "The gateway refused the API key; correct `api_key`."
        # With no key, a web page open on this machine could otherwise use the model.
        host = request.headers.get("Host", "localhost")
        if host not in self._local_hosts:
            with suppress(ValueError):
                if is_loopback(urlsplit(f"//{host}").hostname or ""):
                    self._local_hosts = {host}
        if host in self._local_hosts and "Origin" not in request.headers:
            return None
        return "Without an `api_key`, the gateway serves only programs on its own machine."

    async def _read(self, request: web.BaseRequest, online: bool = False) -> bytes:
        chunks, size = [], 0
        try:
            while max(size, request.content_length or 0) <= self._max_bytes:
                if not (chunk := await request.content.readany()):
                    return b"".join(chunks)
                chunks.append(chunk)
                size += len(chunk)
                if online:
                    self._online_bytes += len(chunk)
                    if self._online_bytes > max(_ONLINE_BYTES, self._max_bytes):
                        raise QueueFullError("Too many large requests are waiting; try again shortly.")
        except web.RequestPayloadError as error:
            raise BadRequestError("The body could not be decoded.") from error
        finally:
            if online:
                self._online_bytes -= size
        raise BadRequestError(f"The request is larger than {self._settings.max_request_mb:g} MB (max_request_mb).", 413)

    def _refuse_if_stopping(self) -> None:
        if self._gateway.stopping.is_set():
            raise ServerError(f"The server `{self._gateway.server.name}` was stopped; run the command again to resume.")

    async def _chat(self, request: web.BaseRequest) -> web.StreamResponse:
        gateway, partition = self._gateway, request.headers.get(wire.PARTITION)
        online = partition is None
        self._refuse_if_stopping()
        if online and self._online >= self._settings.max_online_queue + gateway.slots.total:
            raise QueueFullError("Too many requests are waiting (max_online_queue); try again shortly.")
        held_bytes = 0
        self._online += online
        gateway.note_request(+1)
        try:
            store = request.headers.get(wire.STORE)
            if self._settings.url and not gateway.fleet.ready:  # The request's key depends on the server's make.
                await gateway.settled()
            chat = gateway.dialect.prepare(
                await self._read(request, online),
                is_vllm=gateway.fleet.make is VLLM,
                from_pipeline=store is not None,
                keyed=not online and store != "skip",
            )
            held_bytes = len(chat.payload) * online
            self._online_bytes += held_bytes
            ticket = Ticket(partition and unquote(partition), request.headers.get(wire.AFFINITY))
            return await self._complete(request, chat, ticket, fresh=store == "replace")
        finally:
            gateway.note_request(-1)
            self._online -= online
            self._online_bytes -= held_bytes

    async def _complete(
        self, request: web.BaseRequest, chat: ChatRequest, ticket: Ticket, fresh: bool
    ) -> web.StreamResponse:
        gateway, relay = self._gateway, Relay(request) if chat.stream else None
        send = partial(gateway.dispatcher.run, ticket=ticket, sink=relay)
        if wire.STORE in request.headers:  # An outside caller chose its own request, and gets the server's own answer.
            send = partial(gateway.context.ask, send=partial(gateway.adapter.ask, make=gateway.fleet.make, send=send))
        ask = partial(send, chat)
        stored = chat.keys and not relay
        result = await (_even_if_hung_up(gateway.reuse.answer(chat, fresh, ask), ticket) if stored else ask())
        gateway.results[result.failure or ("replayed" if result.replayed else "answered")] += 1
        if not result.replayed:
            self._metrics.latency.observe(result.latency_s)
        if relay and relay.begun:
            return await relay.finish(result.failure, result.outcome.message)
        return result_response(result, brief=wire.BRIEF in request.headers)

    async def _tokenize(self, request: web.BaseRequest) -> web.Response:
        body, fleet = parse_body(await self._read(request)), self._gateway.fleet
        check_body(body)
        asked = {"model": fleet.model, "messages": body["messages"]}
        if template := self._settings.extra_body.get("chat_template_kwargs"):
            asked["chat_template_kwargs"] = template
        await self._gateway.settled()  # The count decides how a page is shortened, so it must not depend on luck.
        self._refuse_if_stopping()
        if fleet.make is VLLM and (replica := fleet.any_up()):
            status, data = await replica.upstream.fetch("/tokenize", asked, self._settings.request_timeout_s)
            with suppress(ValueError, LookupError, TypeError):
                if status == 200:
                    return json_response({"count": int(wire.loads(data)["count"])})
        raise BadRequestError("The server did not count the tokens.", 404)

    async def _models(self, _: web.BaseRequest) -> web.Response:
        card: dict[str, object] = {
            "object": "model",
            "created": 0,
            "owned_by": "pagemill" if self._gateway.fleet.make is VLLM else "hosted",
        }
        card["max_model_len"] = self._gateway.fleet.info().context_tokens
        return json_response({"object": "list", "data": [{"id": name} | card for name in self._gateway.dialect.names]})

    async def _health(self, _: web.BaseRequest) -> web.Response:
        response = json_response({"state": (state := self._gateway.state)})
        response.set_status(200 if state in ("ready", "standby") else 503)
        return response

    async def _prometheus(self, _: web.BaseRequest) -> web.Response:
        return web.Response(body=self._metrics.render(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    async def _lease(self, request: web.BaseRequest) -> web.StreamResponse:
        """Sends lines of news until the model answers. The lease then lasts until the caller hangs up."""
        gateway, response = self._gateway, web.StreamResponse()
        gateway.note_lease(+1)
        try:
            await response.prepare(request)
            state = None
            while state not in SETTLED:
                with suppress(TimeoutError):
                    async with asyncio.timeout(_NEWS_EVERY_S):
                        await gateway.settled()
                news = gateway.news()
                state = news["state"]
                await response.write(wire.dumps(news) + b"\n")
            if state == "ready":
                await gateway.stopping.wait()
        except ConnectionError:
            pass
        finally:
            gateway.note_lease(-1)
        return response

    async def _info(self, _: web.BaseRequest) -> web.Response:
        return json_response(asdict(self._gateway.fleet.info()))

    async def _status(self, _: web.BaseRequest) -> web.Response:
        return json_response(self._gateway.status())

    async def _server_metrics(self, _: web.BaseRequest) -> web.Response:
        return json_response(await server_metrics(self._gateway.fleet))

    async def _retire(self, _: web.BaseRequest) -> web.Response:
        if not (self._gateway.leases or self._gateway.requests):
            self._gateway.stopping.set()
        return json_response({"retired": self._gateway.stopping.is_set()})

    async def _keep(self, _: web.BaseRequest) -> web.Response:
        self._gateway.by_hand = True
        return json_response({})
