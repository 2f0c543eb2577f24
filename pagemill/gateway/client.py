"""The pipeline's side of the gateway. The gateway alone retries; a request is resent only to one that has restarted."""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any, Self
from urllib.parse import quote

import aiohttp

from pagemill.errors import ServerError
from pagemill.gateway import wire
from pagemill.gateway.connections import allow_many_connections, open_session
from pagemill.gateway.types import Endpoint, QueueFullError, Reply, ServerInfo
from pagemill.status import Status

_log = logging.getLogger("pagemill")
_RESENDS = 5  # More, and this request may be what ends the gateway.
_NEWS = aiohttp.ClientTimeout(sock_connect=5, sock_read=60)


def _is_gone(status: int, data: bytes) -> bool:
    """The gateway is stopping, or a proxy in front of it finds nothing there."""
    with suppress(ValueError, LookupError, TypeError):
        return status == 503 and wire.loads(data)["error"]["code"] == wire.STOPPING
    return status in (502, 503, 504)


def _model_of(info: ServerInfo) -> tuple[Any, ...]:
    return info.model, info.manifest.get("model"), info.manifest.get("revision")


class GatewayClient:
    info: ServerInfo

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._root = endpoint.url.removesuffix("/v1")
        self._patience_s = endpoint.patience_s
        self._returning: asyncio.Task[None] | None = None
        self._lease: aiohttp.ClientResponse | None = None  # The caller's own ended with the gateway that gave it.

    async def __aenter__(self) -> Self:
        allow_many_connections()
        key = self._endpoint.api_key
        self._session = open_session({"Authorization": f"Bearer {key}"} if key else {}, idle_s=600, connect_s=60)
        try:
            self.info = ServerInfo(**await self._json("GET", "/pagemill/info"))
        except BaseException:
            await self.__aexit__()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        if self._returning:
            self._returning.cancel()
        self._hold(None)
        await self._session.close()

    def _hold(self, lease: aiohttp.ClientResponse | None) -> None:
        if self._lease:
            self._lease.close()
        self._lease = lease

    def _lost(self, how: str) -> ServerError:
        return ServerError(f"The gateway at {self._root} was lost ({how}); run the command again to resume.")

    async def _send(
        self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None
    ) -> tuple[aiohttp.ClientResponse, bytes]:
        sent = None if body is None else wire.dumps(body)
        for _ in range(_RESENDS):
            try:
                async with self._session.request(method, self._root + path, data=sent, headers=headers) as response:
                    data = await response.read()
                if not (self._patience_s and _is_gone(response.status, data)):
                    return response, data
            except (aiohttp.ClientError, OSError) as error:
                if not self._patience_s:
                    raise self._lost(type(error).__name__) from error
            if self._returning is None or self._returning.done():
                self._returning = asyncio.create_task(self._wait_for_return())
            await asyncio.shield(self._returning)
        raise self._lost(f"{_RESENDS} times with one request")

    async def _wait_for_return(self) -> None:
        """The time that the gateway then takes to load its model does not count."""
        _log.warning("The gateway at %s has gone; waiting up to %g s for it.", self._root, self._patience_s)
        deadline = time.monotonic() + self._patience_s
        while time.monotonic() < deadline:
            await asyncio.sleep(0.25)
            with suppress(aiohttp.ClientError, OSError, ValueError, LookupError):
                if await self._lease_again():
                    return
        raise self._lost(f"it has not come back in {self._patience_s:g} s, the server's down_timeout_s")

    async def _lease_again(self) -> bool:
        self._hold(lease := await self._session.get(f"{self._root}/pagemill/lease", timeout=_NEWS))
        if lease.status == 401:
            self._page_error(lease.status, await lease.read())
        while (news := wire.loads(await lease.content.readline()))["state"] not in ("ready", "stopping"):
            if news["state"] == "failed":
                raise ServerError(news["error"])
        if news["state"] == "stopping":
            return False
        async with self._session.get(f"{self._root}/pagemill/info", raise_for_status=True) as response:
            info = ServerInfo(**wire.loads(await response.read()))
        if _model_of(info) != _model_of(getattr(self, "info", info)):
            raise self._lost(f"it came back with another model, {info.model}")
        return True

    def _page_error(self, status: int, data: bytes) -> dict[str, Any]:
        """The error of one request. Raises where no request is to blame."""
        try:
            error = wire.loads(data)["error"]
            kind, message = error["type"], error["message"]
        except (ValueError, LookupError, TypeError):
            raise ServerError(f"The gateway at {self._root} gave an unexpected HTTP {status}; see its log.") from None
        if kind in (wire.UNAVAILABLE, wire.QUEUE_FULL):
            raise (QueueFullError if kind == wire.QUEUE_FULL else ServerError)(message)
        return error

    async def _json(self, method: str, path: str, body: Any = None) -> Any:
        response, data = await self._send(method, path, body)
        if response.status != 200:
            raise ServerError(self._page_error(response.status, data)["message"])
        return wire.loads(data)

    async def chat(
        self,
        body: dict[str, Any],
        *,
        partition: str | None = None,
        fresh: bool = False,
        store: bool = True,
        affinity: str | None = None,
    ) -> Reply:
        """A page's failure is in the reply. Raises `ServerError` when the run must stop.

        `partition` marks a backfill, and the smaller one is served first; None is an online request.
        `fresh` replaces the stored reply, and without `store` none is read, written or merged.
        Requests with one `affinity`, an image's digest, go to one replica where they can.
        """
        headers = {wire.STORE: ("replace" if fresh else "use") if store else "skip", wire.BRIEF: "1"}
        if partition is None:
            self._patience_s = 0  # An online caller would rather be told.
        else:
            headers[wire.PARTITION] = quote(partition)
        if affinity:
            headers[wire.AFFINITY] = quote(affinity)
        if self._endpoint.extra_body:
            body = wire.overlay(body, self._endpoint.extra_body)
        response, data = await self._send("POST", "/v1/chat/completions", body, headers)
        if response.status == 200:
            done = wire.Completion.parse(data)
            reply = Reply(
                content=done.content, finish_reason=done.finish_reason, logprobs=done.logprobs, tokens=done.tokens
            )
            reply.prompt_tokens, reply.completion_tokens = done.prompt_tokens, done.completion_tokens
            reply.thought_in = done.thought_in
        else:
            error = self._page_error(response.status, data)
            reply = Reply(Status(error["type"]), error["message"], too_long=error["code"] == wire.TOO_LONG)
            reply.context_tokens = error.get("context_tokens")
            if notice := error.get("notice"):
                _log.warning("%s", notice)
        if trace := response.headers.get(wire.TRACE):
            reply.started_at, reply.latency_s, reply.attempts, reply.replica, reply.replayed = wire.loads(
                trace.encode()
            )
        return reply

    async def count_tokens(self, messages: list[dict[str, Any]]) -> int | None:
        """None where the server cannot count them."""
        response, data = await self._send("POST", "/tokenize", {"messages": messages})
        if response.status != 200:
            self._page_error(response.status, data)
            return None
        return wire.loads(data)["count"]

    async def server_metrics(self) -> dict[str, float]:
        """vLLM's counters and gauges summed over the replicas, without their prefix and labels."""
        return await self._json("GET", "/pagemill/server-metrics")
