"""The pipeline's side of the gateway. It never retries: the gateway alone does."""

from typing import Any, Self
from urllib.parse import quote

import aiohttp

from pagemill.errors import ServerError
from pagemill.gateway import wire
from pagemill.gateway.types import Endpoint, QueueFullError, Reply, ServerInfo
from pagemill.status import Status


class GatewayClient:
    info: ServerInfo

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._root = endpoint.url.removesuffix("/v1")

    async def __aenter__(self) -> Self:
        wire.allow_many_connections()
        key = self._endpoint.api_key
        self._session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=600),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=60),  # A request may queue for hours.
            headers={"Content-Type": "application/json"} | ({"Authorization": f"Bearer {key}"} if key else {}),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        try:
            self.info = ServerInfo(**await self._json("GET", "/pagemill/info"))
        except BaseException:
            await self._session.close()
            raise
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._session.close()

    async def _send(
        self, method: str, path: str, body: Any = None, headers: dict[str, str] | None = None
    ) -> tuple[aiohttp.ClientResponse, bytes]:
        data = None if body is None else wire.dumps(body)
        try:
            async with self._session.request(method, self._root + path, data=data, headers=headers) as response:
                return response, await response.read()
        except (aiohttp.ClientError, OSError) as error:
            raise ServerError(
                f"The gateway at {self._root} was lost ({type(error).__name__}); run the command again to resume."
            ) from error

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
        if partition is not None:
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
        else:
            error = self._page_error(response.status, data)
            reply = Reply(Status(error["type"]), error["message"], too_long=error["code"] == wire.TOO_LONG)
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
