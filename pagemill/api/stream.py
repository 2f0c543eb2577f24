"""A source's items through the pipeline, in order, with enough of them in flight to fill the server."""

import asyncio
import threading
from collections import deque
from collections.abc import Awaitable, Callable, Generator, Iterator
from concurrent.futures import Future, wait
from contextlib import AsyncExitStack, contextmanager
from dataclasses import replace
from itertools import islice
from typing import TypeVar

from pagemill.api.progress import progress_bar
from pagemill.api.settings import NAME
from pagemill.blocking import entered
from pagemill.gateway.client import GatewayClient
from pagemill.gateway.lease import lease, stop_gateway
from pagemill.pipeline.captures import capture_row
from pagemill.pipeline.pipeline import Bodies, Pipeline
from pagemill.pipeline.scratch import Scratch
from pagemill.pipeline.servers import Use
from pagemill.project.model import Project
from pagemill.rows import CaptureRow
from pagemill.sources.model import Capture, Span
from pagemill.sources.reading import read_spans
from pagemill.sources.revisits import Likeness, likenesses_of_original, likenesses_sought
from pagemill.stages.unplanned import spans_of
from pagemill.workers import shared_workers

R = TypeVar("R")
Take = Callable[[Pipeline, CaptureRow, Bodies], Awaitable[R]]
_SCRATCH_ITEMS = 64  # Bytes stay on disk only until the items beside them are done.
_LEAST_AHEAD = 16
_CLOCK_S = 1
_streams: set[asyncio.AbstractEventLoop] = set()  # that are under way


def stream(project: Project, take: Take[R], progress: bool | None, skip: int) -> Generator[R]:
    """What `take` makes of each capture but the first `skip`. When it ends or is closed, so do its processes."""
    spans = spans_of(project, NAME)
    total = sum(span.items for span in spans)
    slots = (one.max_in_flight * (len(one.url or ()) or one.replicas) for one in project.settings.servers.values())
    ahead = max(_LEAST_AHEAD, 2 * shared_workers().size, 3 * max(slots, default=0))
    with _running(project, total) as (loop, pipeline), progress_bar("pagemill", total, progress, done=skip) as bar:
        pending: deque[tuple[Future[R], Scratch]] = deque()

        async def one(capture: CaptureRow, bodies: Bodies) -> R:
            return await take(pipeline, capture, bodies)

        def oldest() -> R:
            while not wait([pending[0][0]], _CLOCK_S).done:
                bar.refresh()  # While a model loads, only its clock shows that the call is alive.
            result = pending.popleft()[0].result()
            bar.update()
            return result

        for capture, scratch in islice(_captures(project, spans), skip, None):
            bodies = {capture.id: body} if (body := scratch.by_id.get(capture.id)) else {}
            pending.append((asyncio.run_coroutine_threadsafe(one(capture, bodies), loop), scratch))
            if len(pending) >= ahead or pending[0][0].done():
                yield oldest()
        while pending:
            yield oldest()


def _captures(project: Project, spans: list[Span]) -> Iterator[tuple[CaptureRow, Scratch]]:
    """A WARC revisit is its original again, which is read once more."""
    originals: dict[Likeness, tuple[Span, str]] = {}

    def read(span: Span) -> Iterator[Capture]:
        return read_spans([span], project.root, project.dataset(NAME), project.state_dir)

    def resolved(capture: Capture, span: Span) -> Capture:
        if capture.body is not None and capture.http_status:
            for likeness in likenesses_of_original(capture.payload_digest, capture.url):
                originals[likeness] = span, capture.id
        if not capture.revisit_of_url:
            return capture
        sought = likenesses_sought(capture.payload_digest, capture.revisit_of_url, capture.http_status)
        if not (place := next(filter(None, map(originals.get, sought)), None)):
            return capture
        own = {name: getattr(capture, name) for name in ("id", "source", "url", "fetched_at", "offset")}
        return next((replace(one, **own) for one in read(place[0]) if one.id == place[1]), capture)

    captures = (resolved(capture, span) for span in spans for capture in read(span))
    scratch = Scratch(project.state_dir)
    for capture in captures:
        scratch = scratch if len(scratch.by_id) < _SCRATCH_ITEMS else Scratch(project.state_dir)
        [kept] = scratch.keep([capture])
        yield capture_row(kept), scratch


class _HeldServers:
    """Each is started at its first request, and held to the end."""

    def __init__(self, project: Project, items: int) -> None:
        self._project, self._items, self.held = project, items, AsyncExitStack()
        self._clients: dict[str, asyncio.Task[GatewayClient]] = {}

    async def _open(self, server: str) -> GatewayClient:
        endpoint = await self.held.enter_async_context(entered(lease(self._project.server(server), items=self._items)))
        return await self.held.enter_async_context(GatewayClient(endpoint))

    async def call(self, server: str, use: Use[R]) -> R:
        if server not in self._clients:
            self._clients[server] = asyncio.create_task(self._open(server))
        return await use(await self._clients[server])


@contextmanager
def _running(project: Project, items: int) -> Iterator[tuple[asyncio.AbstractEventLoop, Pipeline]]:
    """On a loop of its own, since a notebook's is busy with the caller."""
    servers, loop = _HeldServers(project, items), asyncio.new_event_loop()
    pipeline, thread = Pipeline.of(project, NAME, servers), threading.Thread(target=loop.run_forever, daemon=True)

    async def wind_down() -> None:
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)
        await servers.held.aclose()

    thread.start()
    _streams.add(loop)
    try:
        yield loop, pipeline
    finally:
        try:
            asyncio.run_coroutine_threadsafe(wind_down(), loop).result()
        finally:
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()
            for name in project.settings.servers:
                stop_gateway(project.server(name))
            _streams.discard(loop)
            if not _streams:  # The pool would stay as long as the caller does, which a notebook's kernel may for days.
                shared_workers().close()
                shared_workers.cache_clear()
