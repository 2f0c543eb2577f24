import asyncio

from benchmarks.tools.vllm_sim import report
from pagemill.status import Status
from tests.support.gateways import backfill, connected, page


async def test_each_fault_gets_its_status_under_the_limit(servers):
    faults = {
        "SIMFAULT500": (Status.SERVER_ERROR, 3),
        "SIMFAULT500ONCE": (None, 2),
        "SIMFAULTDROPONCE": (None, 2),
        "SIMFAULT400": (Status.REJECTED, 1),
        "SIMFAULTHANG": (Status.TIMEOUT, 2),
        "x" * 200_000: (Status.REJECTED, 1),
    }
    bodies = [page(number, words) for number, words in enumerate([*faults, *[""] * 200])]
    async with connected(servers.simulated(speed=30, max_in_flight=8, request_timeout_s=1)) as client:
        assert servers.asked() == []
        replies = await backfill(client, bodies)
        await asyncio.sleep(0.1)
    assert [(reply.failure, reply.attempts) for reply in replies[:6]] == list(faults.values())
    assert [reply.too_long for reply in replies[:6]] == [False] * 5 + [True]
    assert [reply.content for reply in replies[6:]] == [f"PAGE{number}X" for number in range(6, 206)]
    summary = report([servers.log])
    assert (summary["starts"], summary["peak_in_flight_per_replica"]) == (1, 8)
    assert summary["connections"] < 20
