"""Who gets the next free slot. A request is bound to a replica only at that moment."""

import asyncio
import itertools
import time
from bisect import bisect_left, insort
from collections import OrderedDict, deque
from dataclasses import dataclass, field
from operator import attrgetter

from pagemill.errors import ServerError

_REMEMBERED_IMAGES = 20_000
# Under a flood of online requests, a backfill still gets every fourth free slot, up to a quarter of them all.
_BACKFILL_SHARE = 4
_numbers = itertools.count()
_rank = attrgetter("rank")


@dataclass(eq=False, slots=True)
class Ticket:
    """A request's place in the queue, which it keeps through its retries."""

    partition: str | None = None  # None is online
    image: str | None = None
    alone: bool = False  # It is suspected of killing the engine, and must have a replica to itself.
    only: int | None = None  # a probe's replica
    has_failed: bool = False  # The pooled connections may all be as bad as its last, so it gets a new one.
    rank: tuple[str, int] = field(init=False)
    granted: "asyncio.Future[int]" = field(init=False)

    def __post_init__(self) -> None:
        self.rank = (self.partition or "", next(_numbers))

    @property
    def was_granted(self) -> bool:
        return hasattr(self, "granted") and self.granted.done()


@dataclass(eq=False, slots=True)
class Lane:
    """The slots of one replica."""

    index: int
    open: bool = False
    busy: int = 0
    private: bool = False  # A suspect has it.
    probes: deque[Ticket] = field(default_factory=deque)


class Slots:
    def __init__(self, replicas: int, limit: int) -> None:
        self.limit, self.total = limit, replicas * limit
        self.lanes = [Lane(index) for index in range(replicas)]
        self.busy = 0
        self.outage: str | None = None
        self.online: list[Ticket] = []
        self._backfill: list[Ticket] = []
        self._suspects: list[Ticket] = []
        self._by_image: dict[str, list[Ticket]] = {}  # the backfill's queue again
        self._seen_by: OrderedDict[str, set[int]] = OrderedDict()
        self._ward: Lane | None = None  # drains for the suspects
        self._backfill_busy = self._online_streak = 0
        self._busy_s, self._counted_to = 0.0, time.monotonic()

    @property
    def queued(self) -> int:
        return len(self.online) + len(self._backfill) + len(self._suspects)

    def busy_seconds(self) -> float:
        now = time.monotonic()
        self._busy_s += self.busy * (now - self._counted_to)
        self._counted_to = now
        return self._busy_s

    async def acquire(self, ticket: Ticket) -> int:
        """The replica whose slot the ticket now holds."""
        if self.outage and ticket.only is None:
            raise ServerError(self.outage)
        granted = ticket.granted = asyncio.get_running_loop().create_future()
        self._enqueue(ticket)
        self._fill(ticket.image)
        try:
            return await granted
        except asyncio.CancelledError:
            if granted.cancelled():
                self._dequeue(ticket)
                self._fill()
            elif not granted.exception():
                self.release(ticket, granted.result())
            raise

    def release(self, ticket: Ticket, replica: int) -> None:
        lane = self.lanes[replica]
        self._count(ticket, lane, -1)
        if lane.private and not lane.busy:
            lane.private = False
            while self.online and lane.open and lane.busy < self.limit:  # They go between two suspects.
                self._grant(self.online[0], lane)
        self._fill()

    def set_open(self, replica: int, is_open: bool) -> None:
        self.lanes[replica].open = is_open
        if not is_open:
            for replicas in self._seen_by.values():  # Its cache went with it.
                replicas.discard(replica)
        self._fill()

    def fail_waiting(self, message: str) -> None:
        for ticket in [*self.online, *self._backfill, *self._suspects]:
            self._dequeue(ticket)
            if not ticket.granted.done():
                ticket.granted.set_exception(ServerError(message))

    def _queues(self, ticket: Ticket) -> list[list[Ticket]]:
        if ticket.alone:
            return [self._suspects]
        if ticket.partition is None:
            return [self.online]
        return [self._backfill, self._by_image.setdefault(ticket.image, [])] if ticket.image else [self._backfill]

    def _enqueue(self, ticket: Ticket) -> None:
        if ticket.only is not None:
            self.lanes[ticket.only].probes.append(ticket)
            return
        for queue in self._queues(ticket):
            insort(queue, ticket, key=_rank)

    def _dequeue(self, ticket: Ticket) -> None:
        if ticket.only is not None:
            if ticket in (probes := self.lanes[ticket.only].probes):
                probes.remove(ticket)
            return
        for queue in self._queues(ticket):
            at = bisect_left(queue, ticket.rank, key=_rank)
            if at < len(queue) and queue[at] is ticket:
                del queue[at]
        if ticket.image and not self._by_image.get(ticket.image):
            self._by_image.pop(ticket.image, None)

    def _count(self, ticket: Ticket, lane: Lane, step: int) -> None:
        self.busy_seconds()
        self.busy += step
        lane.busy += step
        if ticket.partition is not None:
            self._backfill_busy += step

    def _grant(self, ticket: Ticket, lane: Lane) -> None:
        self._dequeue(ticket)
        if ticket.granted.done():  # It was cancelled, and has not run since.
            return
        self._count(ticket, lane, +1)
        lane.private = ticket.alone
        self._online_streak = self._online_streak + 1 if ticket.partition is None and self._backfill else 0
        if ticket.image:
            self._seen_by.setdefault(ticket.image, set()).add(lane.index)
            self._seen_by.move_to_end(ticket.image)
            if len(self._seen_by) > _REMEMBERED_IMAGES:
                self._seen_by.popitem(last=False)
        ticket.granted.set_result(lane.index)

    def _fill(self, new_image: str | None = None) -> None:
        """Hands out the free slots: on a replica that has seen `new_image`, or else on the least busy one."""
        if not self._suspects:
            self._ward = None
        elif not (self._ward and self._ward.open):
            self._ward = min((lane for lane in self.lanes if lane.open), key=attrgetter("busy"), default=None)
        free = [lane for lane in self.lanes if lane.busy < self.limit and not lane.private]
        knows = self._seen_by.get(new_image or "", ())
        while free:
            lane = min(free, key=lambda lane: (lane.index not in knows, lane.busy))
            if lane.busy < self.limit and not lane.private and (ticket := self._choose(lane)):
                self._grant(ticket, lane)
            else:
                free.remove(lane)

    def _choose(self, lane: Lane) -> Ticket | None:
        if lane.probes:
            return lane.probes[0]
        if not lane.open:
            return None
        if lane is self._ward and self._suspects:
            return None if lane.busy else self._suspects[0]
        starved = self._online_streak >= _BACKFILL_SHARE - 1 and self._backfill_busy * _BACKFILL_SHARE < self.total
        if self.online and not (starved and self._backfill):
            return self.online[0]
        return self._choose_backfill(lane) if self._backfill else None

    def _choose_backfill(self, lane: Lane) -> Ticket:
        """Its own images first, then one that no replica has seen, then any."""
        if len(self.lanes) == 1 or not self._by_image:
            return self._backfill[0]
        seen_by = self._seen_by
        if own := [queue[0] for image, queue in self._by_image.items() if lane.index in seen_by.get(image, ())]:
            return min(own, key=_rank)
        for ticket in self._backfill:
            if not (ticket.image and seen_by.get(ticket.image)):
                return ticket
        # The image with the most questions left repays its second encoding best.
        return max(self._by_image.values(), key=len)[0]
