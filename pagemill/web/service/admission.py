"""The door: it lets a request in or refuses it before its body is read, and ends its work if the client hangs up."""

import asyncio
import logging
import os
import secrets
import time
import traceback
from pathlib import Path

from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from pagemill.errors import PagemillError
from pagemill.web.service.access import check_access
from pagemill.web.service.metrics import Metrics
from pagemill.web.service.refusal import Refusal
from pagemill.web.service.responses import refusal_response
from pagemill.web.service.settings import MB, ServiceSettings

_log = logging.getLogger("pagemill")
_HUNG_UP = 499


class Room:
    """What all requests in progress share."""

    def __init__(self, settings: ServiceSettings, slots: int, scratch: Path, metrics: Metrics) -> None:
        self.settings, self.scratch, self.capacity = settings, scratch, slots + settings.max_queue
        self.visits = self.held_bytes = 0
        metrics.capacity.set(self.capacity)
        metrics.in_progress.set_function(lambda: self.visits)
        metrics.buffered.set_function(lambda: self.held_bytes)


class Visit:
    """One admitted request. Its body waits in `file`, and not in memory."""

    def __init__(self, room: Room) -> None:
        if room.visits >= room.capacity:
            raise Refusal(f"{room.capacity} requests are in progress (--max-queue); try again shortly.", 429)
        room.visits += 1
        self._room, self._held_bytes = room, 0
        self.file = room.scratch / f"{os.getpid()}-{secrets.token_hex(8)}"

    def hold(self, size: int) -> None:
        """Counts the request at this many bytes. One that is alone always fits."""
        room, more = self._room, max(0, size - self._held_bytes)
        if room.held_bytes > self._held_bytes and room.held_bytes + more > room.settings.max_buffered_mb * MB:
            raise Refusal("Too many large requests are in progress (--max-buffered-mb); try again shortly.", 429)
        room.held_bytes += more
        self._held_bytes += more

    def close(self) -> None:
        self._room.visits -= 1
        self._room.held_bytes -= self._held_bytes
        self.file.unlink(missing_ok=True)


class _Exchange:
    """Watches one request's messages. A server tells of a hang-up only to someone who waits for it."""

    def __init__(self, receive: Receive, send: Send) -> None:
        self._receive, self._send = receive, send
        self._body_read = asyncio.Event()
        self._hung_up = asyncio.Event()
        self._answered = False
        self.code: int | None = None

    async def receive(self) -> Message:
        if not self._body_read.is_set():
            message = await self._receive()
            if not message.get("more_body"):
                self._body_read.set()
            return message
        await self._hung_up.wait()
        return {"type": "http.disconnect"}

    async def send(self, message: Message) -> None:
        self.code = message.get("status", self.code)
        self._answered = "body" in message and not message.get("more_body")
        await self._send(message)

    async def run(self, app: ASGIApp, scope: Scope) -> None:
        patience = asyncio.timeout(None)
        try:
            async with patience:
                watcher = asyncio.create_task(self._watch(patience))
                try:
                    await app(scope, self.receive, self.send)
                finally:
                    watcher.cancel()
        except TimeoutError:
            if not patience.expired():
                raise

    async def _watch(self, patience: asyncio.Timeout) -> None:
        await self._body_read.wait()
        await self._receive()
        self._hung_up.set()
        if not self._answered:
            patience.reschedule(0)


class Admission:
    def __init__(self, app: ASGIApp, room: Room, metrics: Metrics) -> None:
        self._app, self._room, self._metrics = app, room, metrics

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        exchange, started = _Exchange(receive, send), time.monotonic()
        try:
            await self._serve(scope, exchange)
        except (Exception, asyncio.CancelledError) as error:
            refusal = as_refusal(error)
            if exchange.code is None:
                await refusal_response(scope["path"], refusal)(scope, receive, exchange.send)
        finally:
            route = getattr(scope.get("route"), "path", "none")  # A caller's own path would make endless labels.
            self._metrics.requests.labels(route, exchange.code or _HUNG_UP).inc()
            self._metrics.latency.labels(route).observe(time.monotonic() - started)

    async def _serve(self, scope: Scope, exchange: _Exchange) -> None:
        check_access(scope["method"], scope["path"], Headers(scope=scope), self._room.settings.api_key)
        if scope["method"] != "POST":
            return await self._app(scope, exchange.receive, exchange.send)
        visit = scope.setdefault("state", {})["visit"] = Visit(self._room)
        try:
            await exchange.run(self._app, scope)
        finally:
            visit.close()


def as_refusal(error: BaseException) -> Refusal:
    if isinstance(error, Refusal):
        return error
    if isinstance(error, PagemillError):  # The model's server is down, or this machine lacks a program.
        return Refusal(str(error), 503)
    if isinstance(error, asyncio.CancelledError):
        return Refusal("The service is stopping; send the request again.", 503)
    _log.error("A request failed.\n%s", "".join(traceback.format_exception(error)))
    return Refusal(f"The service failed on {type(error).__name__}; its log has the cause.", 500)
