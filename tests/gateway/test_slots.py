import asyncio
import random
from collections import Counter
from heapq import heappop, heappush
from itertools import islice

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagemill.gateway.slots import Slots, Ticket


class Bench:
    def __init__(self, replicas, limit):
        self.slots, self.held, self.order, self.waiting = Slots(replicas, limit), {}, [], {}
        for replica in range(replicas):
            self.slots.set_open(replica, True)

    async def _take(self, ticket):
        self.held[ticket] = await self.slots.acquire(ticket)
        self.order.append(ticket)
        del self.waiting[ticket]

    async def add(self, *tickets):
        self.waiting |= {ticket: asyncio.create_task(self._take(ticket)) for ticket in tickets}
        await asyncio.sleep(0)
        return tickets

    async def finish(self, ticket=None):
        ticket = ticket or next(iter(self.held))
        self.slots.release(ticket, self.held.pop(ticket))
        await asyncio.sleep(0)

    async def drain(self):
        while self.held:
            await self.finish()


async def test_online_goes_first_then_the_oldest_partition_in_order():
    bench = Bench(1, 1)
    first, newer, old_1, old_2, online = await bench.add(Ticket("b"), Ticket("b"), Ticket("a"), Ticket("a"), Ticket())
    await bench.drain()
    assert bench.order == [first, online, old_1, old_2, newer]


async def test_a_flood_of_online_requests_leaves_a_backfill_its_share():
    bench = Bench(1, 8)
    await bench.add(*(Ticket() for _ in range(200)), *(Ticket("p") for _ in range(200)))
    for _ in range(100):
        await bench.finish()
    assert 20 <= sum(ticket.partition == "p" for ticket in bench.order) <= 27


async def test_a_replica_takes_its_own_images_then_unseen_ones_then_any():
    bench = Bench(2, 1)
    _, second = await bench.add(Ticket("a", "x"), Ticket("a", "y"))
    others, unseen, own = await bench.add(Ticket("a", "x"), Ticket("a", "z"), Ticket("b", "y"))
    for done in (second, own, unseen):
        await bench.finish(done)
    assert bench.order[2:] == [own, unseen, others]


TICKETS = st.tuples(st.sampled_from([None, "a", "b"]), st.sampled_from([None, "x", "y"]), st.booleans())
STEPS = st.lists(st.tuples(st.sampled_from(["add", "add", "finish", "cancel", "flip"]), TICKETS, st.integers(0, 99)))


@given(STEPS)
def test_the_limit_holds_no_slot_idles_and_nothing_leaks(steps):
    async def play():
        bench = Bench(2, 2)
        slots = bench.slots
        for verb, fields, pick in steps:
            if verb == "add":
                await bench.add(Ticket(*fields))
            elif verb == "finish" and bench.held:
                await bench.finish(list(bench.held)[pick % len(bench.held)])
            elif verb == "cancel" and bench.waiting:
                bench.waiting.pop(list(bench.waiting)[pick % len(bench.waiting)]).cancel()
            elif verb == "flip":
                slots.set_open(pick % 2, not slots.lanes[pick % 2].open)
            for _ in range(2):
                await asyncio.sleep(0)
            load = Counter(bench.held.values())
            assert all(load[replica] <= (1 if ticket.alone else 2) for ticket, replica in bench.held.items())
            if bench.waiting and not any(ticket.alone for ticket in [*bench.waiting, *bench.held]):
                assert all(lane.busy == 2 for lane in slots.lanes if lane.open)
        slots.set_open(0, True)
        await asyncio.sleep(0)
        await bench.drain()
        assert (bench.waiting, slots.busy, slots.queued) == ({}, 0, 0)

    asyncio.run(play())


@pytest.mark.parametrize("slowdown", [1, 2])
async def test_uneven_pages_keep_eight_replicas_busy_on_a_virtual_clock(slowdown):
    pick = random.Random(0)
    tokens = sorted((3650 * min(pick.lognormvariate(0, 0.3), 2) ** 2 for _ in range(1285)), reverse=True)
    extra = pick.choices(range(1285), [pick.expovariate(1) for _ in tokens], k=5349 - 1285)
    questions = (Ticket("p", str(image)) for image in sorted([*range(1285), *extra]))
    bench, ends, seen, now, busy = Bench(8, 8), [], set(), 0.0, 0.0
    await bench.add(*islice(questions, 128))
    while bench.held:
        while bench.order:
            ticket = bench.order.pop(0)
            replica, work = bench.held[ticket], tokens[int(ticket.image)]
            took = (1.4 + 0.0006 * work / (4 if (replica, ticket.image) in seen else 1)) * (1 if replica else slowdown)
            seen.add((replica, ticket.image))
            heappush(ends, (now + took, ticket.rank, ticket))
            busy += took
        now, _, ticket = heappop(ends)
        await bench.finish(ticket)
        await bench.add(*islice(questions, 1))
    assert busy / 64 / now >= 0.987
    assert len(seen) / 1285 <= 1.05
