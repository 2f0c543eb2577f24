import asyncio
import urllib.request

from benchmarks.tools.vllm_sim import report
from pagemill.gateway.lease import gateway_status
from pagemill.gateway.types import QueueFullError
from pagemill.status import Status
from tests.support.gateways import backfill, connected, eventually, page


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
    assert summary["connections"] < 20 + sum(reply.attempts - 1 for reply in replies)  # A resend has its own.


async def test_replies_are_replayed_merged_and_replaced(servers):
    async with connected(servers.simulated(speed=20)) as client:
        twins = await backfill(client, [page(1, logprobs=True)] * 5)
        again = await client.chat(page(1, logprobs=True), partition="q")
        assert sorted(reply.replayed for reply in twins) == [False] + [True] * 4
        assert (again.replayed, again.content, again.logprobs) == (True, "PAGE1X", [-0.05, -0.05])
        assert (again.prompt_tokens, again.completion_tokens) == (twins[0].prompt_tokens, twins[0].completion_tokens)
        assert servers.asked() == ["PAGE1X"]

        for options in ({"partition": "p", "fresh": True}, {"partition": "p", "store": False}, {}):
            assert not (await client.chat(page(1, logprobs=True), **options)).replayed
        for options in ({}, {"partition": "p", "store": False}, {"partition": "p"}):
            assert not (await client.chat(page(2), **options)).replayed
        failures = [await client.chat(page(3, "SIMFAULT400"), partition="p") for _ in range(2)]
        assert not any(reply.replayed for reply in failures)


async def test_a_larger_limit_keeps_finished_replies_only(servers):
    async with connected(servers.simulated()) as client:
        await backfill(client, [page(1), page(2, "SIMFAULTLONG")])
        same = await client.chat(page(2, "SIMFAULTLONG"), partition="p")
        larger = await backfill(client, [page(1, max_tokens=2048), page(2, "SIMFAULTLONG", max_tokens=2048)])
    assert (same.replayed, same.finish_reason) == (True, "length")
    assert [(reply.replayed, reply.finish_reason) for reply in larger] == [(True, "stop"), (False, "stop")]


async def test_a_client_that_hangs_up_frees_its_slot_and_its_twin_goes_on(servers):
    server = servers.simulated(speed=5, max_in_flight=1)
    async with connected(server) as client:
        hanging = asyncio.create_task(client.chat(page(1, "SIMFAULTHANG")))
        await eventually(lambda: gateway_status(server)["in_flight"] == 1)
        leader = asyncio.create_task(client.chat(page(2), partition="p"))
        await eventually(lambda: gateway_status(server)["queued"] == 1)
        follower = asyncio.create_task(client.chat(page(2), partition="p"))
        await asyncio.sleep(0.05)
        leader.cancel()
        hanging.cancel()
        assert (await asyncio.wait_for(follower, 10)).content == "PAGE2X"
    assert report([servers.log])["peak_in_flight_per_replica"] == 1


async def test_a_backfills_request_that_the_model_has_begun_outlives_its_client_and_a_queued_one_does_not(servers):
    server = servers.simulated(speed=1, max_in_flight=1)
    async with connected(server) as client:
        asking = [asyncio.create_task(client.chat(page(number), partition="p")) for number in (1, 2)]
        await eventually(lambda: gateway_status(server)["queued"] == 1)
        for task in asking:
            task.cancel()
        await eventually(lambda: gateway_status(server)["in_flight"] == 0)
        assert sorted(reply.replayed for reply in await backfill(client, [page(1), page(2)])) == [False, True]


async def test_a_full_online_queue_refuses_and_a_backfill_does_not(servers):
    async with connected(servers.simulated(speed=3, max_in_flight=2, max_online_queue=2)) as client:
        results = await asyncio.gather(*(client.chat(page(n)) for n in range(40)), return_exceptions=True)
        assert sum(isinstance(result, QueueFullError) for result in results) == 36
        assert not any(reply.failure for reply in await backfill(client, [page(n) for n in range(5)]))


async def test_info_counts_and_metrics(servers):
    server = servers.simulated(replicas=2, max_in_flight=3, args=["--max-model-len", 4096], served_name="alias")
    async with connected(server) as client:
        replies = await backfill(client, [page(number, "word " * 20) for number in range(12)])
        info = client.info
        assert (info.model, info.context_tokens, info.slots, info.replicas) == ("alias", 4096, 6, 2)
        assert (info.manifest["simulated"], info.manifest["max_in_flight"]) == (True, 3)
        assert {reply.replica for reply in replies} == {0, 1}
        assert await client.count_tokens([{"role": "user", "content": "x" * 399}]) == 100
        assert (await client.server_metrics())["prompt_tokens_total"] == sum(r.prompt_tokens for r in replies)
    status = gateway_status(server)
    assert status["answers_per_s"] > 0 < status["busy_share"] <= 1
    with urllib.request.urlopen(status["url"].removesuffix("/v1") + "/metrics") as response:
        assert 'pagemill_gateway_requests_total{result="answered"} 12.0' in response.read().decode()
