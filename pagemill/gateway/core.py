"""A gateway's parts, and its life: it waits for the GPU, loads, serves, gives way and stops."""

import asyncio
import logging
import os
import time
from collections import Counter, deque
from contextlib import suppress
from typing import TYPE_CHECKING, Any

from pagemill import __version__
from pagemill.digest import digest
from pagemill.gateway.context import ContextWatch
from pagemill.gateway.dispatch import Dispatcher
from pagemill.gateway.engines.settings import Server
from pagemill.gateway.fleet import Fleet
from pagemill.gateway.identity import resolved_identity
from pagemill.gateway.limits import Limits
from pagemill.gateway.quirks import Adapter
from pagemill.gateway.request import Dialect
from pagemill.gateway.reuse import Reuse
from pagemill.gateway.state import GatewayFolder, Record, sweep_orphans
from pagemill.gateway.turns import GpuTurn

if TYPE_CHECKING:
    from pagemill.gateway.engines.plan import Launch

SETTLED = ("ready", "failed", "stopping")

_log = logging.getLogger("pagemill")
_FIRST_LEASE_S = 30  # Its starter's lease is on its way.
_IDLE_HOLDER_S = 0.5
# A holder that is leased and unused gives way too, or a process with a lease on both servers would wait for ever.
_UNUSED_HOLDER_S = 30
_RELOAD_AFTER_S = 30  # of a failed load, for a lease that is still held
_RECENT_S = 30


class Gateway:
    def __init__(self, server: Server, launch: "Launch | None", record: Record) -> None:
        self.server, self.record, settings = server, record, server.settings
        self.folder = GatewayFolder(server.state_dir, server.name)
        self.fleet = Fleet(server, launch, self.folder, record.owner)
        self.slots = self.fleet.slots
        self.reuse = Reuse(self.folder.replies)
        self.limits = Limits(server.name, settings, self.reuse.spend())
        self.dispatcher = Dispatcher(server, self.fleet, self.limits, self.reuse.save_spend)
        self.context = ContextWatch(server.name, self.fleet)
        names = list(dict.fromkeys([self.fleet.model, settings.model, server.name]))
        identity = resolved_identity(server, self.fleet.manifest, launch.keyed_flags if launch else [])
        self.dialect = Dialect(self.fleet.model, names, identity, settings.extra_body)
        self.adapter = Adapter(self.folder, digest(identity, settings.url), settings.extra_body)
        gpus = {gpu for group in launch.gpu_groups for gpu in group} if launch and not settings.share_gpu else set()
        self._turn = GpuTurn(server.state_dir, self.folder, gpus)

        self.by_hand = record.by_hand
        self.leases = self.arriving = self.requests = 0  # Those `arriving` wait for the model.
        self.results: Counter[str] = Counter()
        self.stopping = asyncio.Event()
        self._phase = "waiting"  # or running, standby, failed
        self._leased_at: float | None = None
        self._started_at = self._used_at = self._put_down_at = time.monotonic()
        self._history: deque[tuple[float, int, float]] = deque([(self._used_at, 0, 0.0)], _RECENT_S)

    @property
    def state(self) -> str:
        if self.stopping.is_set():
            return "stopping"
        if self.slots.outage:
            return "failed"
        if self._phase != "running":
            return self._phase
        return ("ready" if self.fleet.any_up() else "restarting") if self.fleet.ready else "loading"

    def note_lease(self, step: int) -> None:
        if not self.leases:
            self.context.forget()
        self.leases += step
        self._leased_at = time.monotonic()

    def note_request(self, step: int) -> None:
        self.requests += step
        self._used_at = time.monotonic()

    async def settled(self) -> None:
        """Wakes the model if it has given way, and returns once it answers or cannot."""
        self.arriving += 1
        try:
            while self.state not in SETTLED:
                await asyncio.sleep(0.02)
        finally:
            self.arriving -= 1

    def news(self) -> dict[str, Any]:
        """What a lease is told while it waits."""
        state, notice = self.state, None
        if state == "waiting" and (holders := self._turn.holders()):
            notice = f"waits for the GPU, which `{'`, `'.join(holders)}` holds"
        elif state in ("loading", "restarting") and time.monotonic() - self._started_at > 3:
            urls = self.server.settings.url
            notice = f"waits for {', '.join(urls)}" if urls else f"is {state}; its log is in {self.folder.path}"
        facts = {"version": __version__, "names": self.dialect.names}
        return {"state": state, "notice": notice, "error": self.slots.outage} | facts

    def status(self) -> dict[str, Any]:
        since, answered, busy_s = self._history[0]
        window_s = max(time.monotonic() - since, 1e-3)
        replicas = [
            {"state": replica.state, "pid": replica.pid, "in_flight": lane.busy}
            | {key: getattr(replica, key) for key in ("index", "answered", "prompt_tokens", "restarts")}
            for replica, lane in zip(self.fleet.replicas, self.slots.lanes, strict=True)
        ]
        return {
            "state": self.state,
            "error": self.slots.outage,
            "pid": os.getpid(),
            "version": __version__,
            "by_hand": self.by_hand,
            "leases": self.leases,
            "replicas": replicas,
            "slots": self.slots.total,
            "in_flight": self.slots.busy,
            "queued": self.slots.queued,
            "answers_per_s": round((self.fleet.answered - answered) / window_s, 2),
            "busy_share": round((self.slots.busy_seconds() - busy_s) / window_s / self.slots.total, 4),
            "spent_usd": self.limits.spend.usd,
            "gpu_waiting_for": self._turn.holders(),
            "gpu_waiters": self._turn.waiters(),
        }

    async def live(self) -> None:
        """Returns when it is time to stop."""
        upkeep = asyncio.create_task(self._upkeep())
        try:
            while not self.stopping.is_set():
                await self._step()
                with suppress(TimeoutError):
                    async with asyncio.timeout(0.03 if self.state == "loading" else 0.2):
                        await self.stopping.wait()
        finally:
            self.stopping.set()
            upkeep.cancel()

    async def close(self) -> None:
        await self.fleet.close()
        self._turn.give_up()
        self.reuse.close()

    async def _upkeep(self) -> None:
        while True:
            await asyncio.sleep(1)
            self._history.append((time.monotonic(), self.fleet.answered, self.slots.busy_seconds()))
            await self.reuse.checkpoint()

    def _idle_s(self) -> float:
        now = time.monotonic()
        if self.leases or self.requests or (self._leased_at is None and now - self._started_at < _FIRST_LEASE_S):
            return 0
        return now - max(self._used_at, self._leased_at or 0)

    def _stop(self, reason: str) -> None:
        _log.info("Stopping, as %s.", reason)
        self.stopping.set()

    async def _step(self) -> None:
        if self._phase == "standby" and (self.arriving or self.slots.queued):
            self._phase = "waiting"
        if self._phase == "failed" and time.monotonic() - self._put_down_at > _RELOAD_AFTER_S:
            self._phase = "waiting"
        if self._phase == "waiting" and self._turn.try_take():
            await asyncio.to_thread(sweep_orphans, self.server.state_dir)  # The last holder may have been killed.
            self._phase = "running"
            self.fleet.start()
        if self._phase == "running":
            self.fleet.update()
            if self.leases and self.state != "ready":
                self._used_at = time.monotonic()
            if self.slots.outage and not self.fleet.ready:
                await self._put_down("failed")
            elif self._should_give_way():
                _log.info("Giving way on the GPU to %s.", ", ".join(self._turn.waiters()))
                await self._put_down("standby")
        self._stop_if_due()

    def _stop_if_due(self) -> None:
        idle_s, record = self._idle_s(), self.folder.record()
        if not record or record.owner != self.record.owner:
            self._stop("its folder was deleted")
        elif idle_s and self._phase == "failed":
            self._stop("the model did not load")
        elif idle_s and not self.by_hand and (idle_s > self.server.settings.idle_stop_s or self._phase != "running"):
            self._stop("it has no lease")

    def _should_give_way(self) -> bool:
        unused_s = time.monotonic() - max(self._used_at, self._leased_at or 0) if self.leases else self._idle_s()
        patience_s = min(_UNUSED_HOLDER_S, self.server.settings.idle_stop_s) if self.leases else 0
        due = not (self.requests or self.arriving) and unused_s > max(patience_s, _IDLE_HOLDER_S)
        return due and bool(self._turn.waiters())

    async def _put_down(self, phase: str) -> None:
        self._phase, self._put_down_at = phase, time.monotonic()
        await self.fleet.stop()
        self._turn.give_up()
