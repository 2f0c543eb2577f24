"""One request from the queue to its result: its retries, and who is to blame when it fails."""

import asyncio
import logging
import random
import time
from collections.abc import Callable
from dataclasses import dataclass

from pagemill.errors import ServerError
from pagemill.gateway.engines.settings import Server
from pagemill.gateway.fleet import Fleet
from pagemill.gateway.limits import Limits
from pagemill.gateway.replica import Attempt, probe_payload
from pagemill.gateway.replies import Spend
from pagemill.gateway.request import ChatRequest
from pagemill.gateway.slots import Ticket
from pagemill.gateway.upstream import Kind, Outcome, Sink
from pagemill.status import Status

_log = logging.getLogger("pagemill")
_ATTEMPTS = 3
_TIMEOUTS = 2
_BACKOFF_S = 0.5
_LONGEST_BACKOFF_S = 30
# One loss is bad luck. After the second a request runs alone, so the third is its own doing.
_LOSSES_TO_SUSPECT = 2
_FAILURES_TO_DOUBT_SERVER = 20  # in a row
_CRASHERS_TO_STOP = 10  # in a row
_THROTTLES = 30
_UNREACHED = 20


@dataclass(slots=True)
class Result:
    outcome: Outcome
    failure: Status | None = None
    started_at: float = 0.0
    latency_s: float = 0.0
    attempts: int = 0
    replica: int | None = None
    replayed: bool = False


@dataclass(slots=True)
class _Tally:
    attempts: int = 0
    timeouts: int = 0
    losses: int = 0
    throttles: int = 0
    unreached: int = 0
    throttled_since: float = 0.0


def _status_of(outcome: Outcome) -> Status:
    return Status.TIMEOUT if outcome.kind is Kind.TIMED_OUT else Status.SERVER_ERROR


class Dispatcher:
    def __init__(self, server: Server, fleet: Fleet, limits: Limits, on_spend: Callable[[Spend], None]) -> None:
        self._name, self._settings = server.name, server.settings
        self._fleet, self._limits, self._on_spend = fleet, limits, on_spend
        self.retries = 0
        self._failures = self._crashers = 0  # since the last answer
        self._probe: asyncio.Task[Outcome] | None = None

    async def run(self, request: ChatRequest, ticket: Ticket, sink: Sink | None = None) -> Result:
        """Raises `ServerError` where no page is to blame, and fails the waiting requests with it."""
        tally = _Tally()
        try:
            while True:
                attempt = await self._attempt(request, ticket, sink)
                failure = None
                if attempt.outcome.kind is Kind.ANSWERED:
                    self._failures = self._crashers = 0
                    tally.attempts += 1
                    break
                if sink and sink.begun:  # What has been streamed cannot be taken back.
                    failure = _status_of(attempt.outcome)
                    break
                if failure := await self._judge(attempt, ticket, tally):
                    break
                self.retries += 1
                ticket.has_failed |= attempt.outcome.kind is not Kind.THROTTLED
        except ServerError as error:
            self._fleet.slots.fail_waiting(str(error))
            raise
        tries = max(tally.attempts, 1)
        return Result(attempt.outcome, failure, attempt.started_at, attempt.latency_s, tries, attempt.replica.index)

    async def _attempt(self, request: ChatRequest, ticket: Ticket, sink: Sink | None = None) -> Attempt:
        slots, limits = self._fleet.slots, self._limits
        index = await slots.acquire(ticket)
        try:
            await limits.admit(sum(request.token_guess), online=ticket.partition is None)
        except BaseException:
            slots.release(ticket, index)
            raise
        attempt = None
        try:
            attempt = await self._fleet.replicas[index].send(ticket, request.payload, sink)
            return attempt
        finally:
            if limits.settle(request.token_guess, attempt and attempt.outcome):
                self._on_spend(limits.spend)

    async def _judge(self, attempt: Attempt, ticket: Ticket, tally: _Tally) -> Status | None:
        """The request's last status, or None once it is time to try again."""
        outcome = attempt.outcome
        match outcome.kind:
            case Kind.REFUSED:
                raise ServerError(outcome.message)
            case Kind.DENIED | Kind.REJECTED:
                if outcome.kind is Kind.DENIED and (await self._ask_probe()).kind in (Kind.DENIED, Kind.REFUSED):
                    raise ServerError(outcome.message)
                tally.attempts += 1
                return Status.REJECTED
            case Kind.THROTTLED:
                return self._after_throttle(outcome, tally)
            case Kind.UNREACHED:
                tally.unreached += 1
                if tally.unreached > _UNREACHED:
                    raise ServerError(f"The server `{self._name}` keeps going down ({outcome.message}); check it.")
                return None
        await attempt.replica.examine(attempt)
        if attempt.lost:
            return await self._after_loss(attempt, ticket, tally)
        if ticket.alone:  # It has failed with no harm to the replica, which clears it.
            ticket.alone, tally.losses = False, 0
        return await self._after_failure(outcome, tally)

    def _after_throttle(self, outcome: Outcome, tally: _Tally) -> Status | None:
        self._limits.pause(outcome)
        tally.throttles += 1
        tally.throttled_since = tally.throttled_since or time.monotonic()
        # Others are being answered, or the run would have stopped, so this one may be too large for the limit.
        long_enough = time.monotonic() - tally.throttled_since > 5 * self._settings.down_timeout_s
        return Status.SERVER_ERROR if tally.throttles > _THROTTLES and long_enough else None

    async def _after_loss(self, attempt: Attempt, ticket: Ticket, tally: _Tally) -> Status | None:
        tally.losses += 1
        if not ticket.alone:
            ticket.alone = tally.losses >= _LOSSES_TO_SUSPECT
            return None
        cause = attempt.replica.cause
        self._crashers += 1
        if self._crashers > _CRASHERS_TO_STOP or not await self._server_works():
            self._crashers = 0
            raise ServerError(
                f"The server `{self._name}` goes down on every request ({cause}); "
                "mend what its log shows, then run the command again to resume."
            )
        _log.warning("A request took replica %d down while it ran alone.", attempt.replica.index)
        tally.attempts += 1
        message = f"the server went down {tally.losses} times with this request, the last time alone ({cause})"
        attempt.outcome = Outcome(Kind.LOST, message=message)
        return Status.CRASHED_SERVER

    async def _after_failure(self, outcome: Outcome, tally: _Tally) -> Status | None:
        tally.attempts += 1
        tally.timeouts += outcome.kind is Kind.TIMED_OUT
        if tally.attempts < _ATTEMPTS and tally.timeouts < _TIMEOUTS:
            backoff_s = _BACKOFF_S * 3 ** (tally.attempts - 1) * random.uniform(0.75, 1.25)
            await asyncio.sleep(min(max(backoff_s, outcome.retry_after_s or 0), _LONGEST_BACKOFF_S))
            return None
        self._failures += 1
        if self._failures >= _FAILURES_TO_DOUBT_SERVER:
            if not await self._server_works():
                raise ServerError(
                    f"The server `{self._name}` fails every request ({outcome.message.rstrip('.')}); "
                    "mend it, then run the command again to resume."
                )
            self._failures = 0
        return _status_of(outcome)

    async def _server_works(self) -> bool:
        return (await self._ask_probe()).kind in (Kind.ANSWERED, Kind.REJECTED, Kind.THROTTLED)

    async def _ask_probe(self) -> Outcome:
        """A tiny request tells a bad server from a bad page. Those who ask at one time share it."""
        if self._probe is None or self._probe.done():
            self._probe = asyncio.create_task(self._send_probe())
        return await asyncio.shield(self._probe)

    async def _send_probe(self) -> Outcome:
        request = ChatRequest(probe_payload(self._fleet.model), [], 1, False, (8, 1))
        ticket = Ticket(alone=True)  # so that no other suspect can take it down
        while (outcome := (await self._attempt(request, ticket)).outcome).kind is Kind.UNREACHED:
            await asyncio.sleep(_BACKOFF_S)
        return outcome
