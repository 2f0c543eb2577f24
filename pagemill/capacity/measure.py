"""One timed pass of a workload over a server."""

import asyncio
import secrets
import time
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

import numpy as np

from pagemill.blocking import each
from pagemill.capacity.benchfile import Latency, Prediction, Speed, WarmUp
from pagemill.capacity.window import Flight, common_window
from pagemill.capacity.workload import Case, Workload
from pagemill.errors import PagemillError
from pagemill.gateway.client import GatewayClient
from pagemill.gateway.engines.meter import GpuMeter
from pagemill.gateway.types import Endpoint, Reply
from pagemill.tasks.registry import TASKS
from pagemill.workers import shared_workers

_SLOWEST_POLL_S = 0.5


class MeteredClient(GatewayClient):
    """Sends every request as a backfill's, past the stored replies, and keeps the replies' times and tokens."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self.replies: list[Reply] = []
        self.one_at_a_time: asyncio.Lock | None = None
        self._salt: str | None = None

    def forget_prompts(self) -> None:
        """From here on, vLLM's prefix cache holds nothing of earlier requests. Other servers may refuse the key."""
        manifest = self.info.manifest
        if manifest.get("version") and manifest.get("engine") != "embedded":
            self._salt = secrets.token_hex(8)

    async def chat(self, body: dict[str, Any], *, affinity: str | None = None, **_: Any) -> Reply:
        body = body | {"cache_salt": self._salt} if self._salt else body
        async with self.one_at_a_time or nullcontext():
            reply = await super().chat(body, partition="0-bench", store=False, affinity=affinity)
        self.replies.append(reply)
        return reply


@dataclass(frozen=True)
class Measured:
    speed: Speed
    predictions: list[Prediction]
    warm_up: WarmUp
    prompt_tokens: int
    completion_tokens: int


class Meter:
    """With no client the work is done by this machine's worker pool, as Tesseract's is."""

    def __init__(self, task: str, workload: Workload, client: MeteredClient | None, gpus: list[str]) -> None:
        self._good, self._workload, self.client, self._gpus = TASKS[task].good, workload, client, gpus
        self._predict = workload.predictor(client)
        self.slots = client.info.slots if client else shared_workers().size
        self._width = 2 * self.slots if client else self.slots
        self._peak_running: int | None = None
        self._item_flights: list[Flight] = []

    async def measure(self, cases: Sequence[Case]) -> Measured:
        """`cases` may go round the workload more than once."""
        started, client = time.monotonic(), self.client
        await each(self._workload.warm_up(self.slots), self._predict, self._width)
        warm_up = WarmUp(items=self.slots, seconds=time.monotonic() - started)
        replies: list[Reply] = []
        if client:
            client.replies = replies
        watcher = asyncio.create_task(self._watch_running())
        try:
            with GpuMeter(self._gpus) if self._gpus else nullcontext() as gpu:
                predictions = await each(cases, self._timed, self._width)
        finally:
            watcher.cancel()
            await asyncio.gather(watcher, return_exceptions=True)
        tokens = sum(reply.prompt_tokens for reply in replies), sum(reply.completion_tokens for reply in replies)
        return Measured(self._speed(predictions, replies, gpu), predictions, warm_up, *tokens)

    async def ask_alone(self, cases: Sequence[Case]) -> list[Prediction]:
        if self.client:
            self.client.one_at_a_time = asyncio.Lock()  # One page can be many requests.
            self.client.forget_prompts()
        return await each(cases, self._predict, 1)

    async def _timed(self, case: Case) -> Prediction:
        if self.client and case is self._workload.cases[0]:
            self.client.forget_prompts()
        started = time.monotonic()
        prediction = await self._predict(case)
        self._item_flights.append(Flight(started, time.monotonic()))
        return prediction

    async def _watch_running(self) -> None:
        pause_s = 0.02
        while self.client:
            await asyncio.sleep(pause_s)
            if (running := (await self.client.server_metrics()).get("num_requests_running")) is not None:
                self._peak_running = max(self._peak_running or 0, int(running))
            pause_s = min(1.3 * pause_s, _SLOWEST_POLL_S)

    def _speed(self, predictions: list[Prediction], replies: list[Reply], gpu: GpuMeter | None) -> Speed:
        timed = [reply for reply in replies if reply.latency_s > 0]
        flights = [Flight(reply.started_at, reply.started_at + reply.latency_s, reply.replica) for reply in timed]
        flights = flights if self.client else self._item_flights
        if not flights:
            raise PagemillError(
                "No item of the sample reached the server; for PDFs with text, set `text_layer: never`."
            )
        window = common_window(flights, self.slots)
        # An item may take several requests, so the rate of requests is scaled by what the whole pass made of them.
        valid_a_request = sum(one.status in self._good for one in predictions) / len(flights)
        seconds = [flight.end - flight.start for flight in flights]
        p50, p95 = np.percentile(seconds, [50, 95])
        return Speed(
            valid_per_s=window.requests_per_s(flights) * valid_a_request,
            items_per_s=window.requests_per_s(flights) * len(predictions) / len(flights),
            valid_per_s_by_part=[part.requests_per_s(flights) * valid_a_request for part in window.parts()],
            window_s=window.seconds,
            steady=window.steady,
            slots=self.slots,
            slots_busy=window.mean_in_flight(flights) / self.slots,
            latency=Latency(mean_s=sum(seconds) / len(seconds), p50_s=p50, p95_s=p95, max_s=max(seconds)),
            peak_running=self._peak_running,
            peak_gpu_memory_bytes=gpu.peak_memory_bytes if gpu else None,
            joules_per_item=gpu.energy_joules / len(predictions) if gpu and gpu.energy_joules is not None else None,
        )
