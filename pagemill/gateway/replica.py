"""One replica: whether it is up, and the requests in its slots."""

import asyncio
import logging
import time
from dataclasses import dataclass

from pagemill.gateway import wire
from pagemill.gateway.engines.settings import ServerSettings
from pagemill.gateway.slots import Slots, Ticket
from pagemill.gateway.upstream import Kind, Outcome, Sink, Upstream

_log = logging.getLogger("pagemill")
# A server needs a moment to see that we hung up. Refilling the slot sooner would take it past its limit.
_ABORT_S = 0.05
_PROBE_TIMEOUT_S = (5, 120)  # bounds on `request_timeout_s`
SICK = (500, 502, 503, 504)  # Any other status of /health shows a live server, if one without that route.


def probe_payload(model: str) -> bytes:
    return wire.dumps({"model": model, "messages": [{"role": "user", "content": "Say OK."}], "max_tokens": 1})


@dataclass(slots=True)
class Attempt:
    outcome: Outcome
    replica: "Replica"
    life: int
    started_at: float
    latency_s: float

    @property
    def lost(self) -> bool:
        return self.replica.life != self.life


class Replica:
    upstream: Upstream

    def __init__(self, index: int, slots: Slots, settings: ServerSettings, model: str) -> None:
        self.index, self.model = index, model
        self._slots, self._settings = slots, settings
        self.state = "stopped"  # or starting, up, down
        self.life = 0  # goes up each time it goes down
        self.cause = ""  # why it last did
        self.wedged = False
        self.has_health = False  # It has the route, and asking costs nothing.
        self.pid: int | None = None
        self.restarts = self.answered = self.prompt_tokens = self.completion_tokens = 0
        self.answered_at = 0.0
        self.went_down = asyncio.Event()
        self._deadlines: set[asyncio.Timeout] = set()
        self._examinations: dict[str, asyncio.Task[None]] = {}

    def mark_up(self) -> None:
        _log.info("Replica %d is up at %s.", self.index, self.upstream.url)
        self.state, self.wedged = "up", False
        self.went_down.clear()
        self._slots.set_open(self.index, True)

    def mark_down(self, cause: str, abort: bool = True) -> None:
        """Its requests end at once, as lost. Where only a new connection failed, they may still be answered."""
        if self.state != "up":
            return
        _log.warning("Replica %d is down: %s.", self.index, cause)
        self.state, self.cause = "down", cause
        self.life += 1
        self._slots.set_open(self.index, False)
        self.went_down.set()
        for deadline in self._deadlines:
            if abort and not deadline.expired():  # Replies that have already arrived are read first.
                deadline.reschedule(asyncio.get_running_loop().time() + _ABORT_S)

    async def send(
        self, ticket: Ticket, payload: bytes, sink: Sink | None = None, timeout_s: float | None = None
    ) -> Attempt:
        """Uses the ticket's slot, and frees it."""
        life, started_at, began = self.life, time.time(), time.monotonic()
        timeout_s = timeout_s or self._settings.request_timeout_s
        deadline, hung_up = asyncio.timeout(timeout_s), True
        try:
            if self.state == "up" or ticket.only is not None:
                async with deadline:
                    self._deadlines.add(deadline)
                    outcome = await self.upstream.chat(payload, sink, ticket.has_failed)
            else:  # It went down between the grant and now.
                outcome = Outcome(Kind.UNREACHED, message=self.cause)
            hung_up = False
        except TimeoutError:
            outcome = Outcome(Kind.TIMED_OUT, 504, f"no reply within {timeout_s:g} s (request_timeout_s)")
        finally:
            self._deadlines.discard(deadline)
            if hung_up:
                asyncio.get_running_loop().call_later(_ABORT_S, self._slots.release, ticket, self.index)
            else:
                self._slots.release(ticket, self.index)
        if outcome.kind is Kind.ANSWERED:
            self._count(outcome)
        elif outcome.kind is Kind.LOST and self.life == life:
            self.mark_down("its engine died")
        elif outcome.kind is Kind.UNREACHED and self.life == life:
            self.mark_down(outcome.message, abort=False)
        return Attempt(outcome, self, life, started_at, time.monotonic() - began)

    def _count(self, outcome: Outcome) -> None:
        self.answered += 1
        self.answered_at = time.time()
        if outcome.completion:
            self.prompt_tokens += outcome.completion.prompt_tokens
            self.completion_tokens += outcome.completion.completion_tokens

    async def probe(self) -> Outcome:
        """A tiny request, in a slot like any other."""
        ticket = Ticket(only=self.index)
        await self._slots.acquire(ticket)
        shortest, longest = _PROBE_TIMEOUT_S
        timeout_s = min(max(self._settings.request_timeout_s, shortest), longest)
        return (await self.send(ticket, probe_payload(self.model), timeout_s=timeout_s)).outcome

    async def check_health(self) -> bool:
        """Marks it down if it is plainly so. Returns whether it replied at all."""
        life = self.life
        status, data = await self.upstream.fetch("/health" if self.has_health else "/models")
        if self.life == life and (status == 0 or (status in SICK and self.has_health)):
            self.mark_down(f"/health gives HTTP {status}" if status else data.decode(), abort=bool(status))
        return status > 0

    async def examine(self, attempt: Attempt) -> None:
        """Finds out whether the replica is to blame for a failed attempt. If so, the attempt is `lost` afterwards."""
        timed_out = attempt.outcome.kind is Kind.TIMED_OUT
        if attempt.lost or (timed_out and self.answered_at > attempt.started_at):
            return
        name, check = ("wedge", self._check_for_wedge) if timed_out else ("death", self._check_for_death)
        if name not in self._examinations or self._examinations[name].done():
            self._examinations[name] = asyncio.create_task(check(self.life))
        await asyncio.shield(self._examinations[name])

    async def _check_for_death(self, life: int) -> None:
        for _ in range(4 if self.has_health else 1):  # A dying server passes its health check for a moment longer.
            if self.life == life:
                await self.check_health()
                await asyncio.sleep(0.1)

    async def _check_for_wedge(self, life: int) -> None:
        answered = self.answered
        if (await self.probe()).kind is Kind.TIMED_OUT and (self.life, self.answered) == (life, answered):
            self.wedged = True
            self.mark_down("even a tiny request times out")
