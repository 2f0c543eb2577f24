import asyncio
import os
import signal
import subprocess
import sys
import threading
import time
from contextlib import contextmanager

import pytest

from benchmarks.tools.vllm_sim import report
from pagemill.errors import ServerError
from pagemill.gateway.lease import gateway_status
from pagemill.status import Status
from tests.support.gateways import backfill, completion, connected, eventually, hosted_api, page
from tests.support.simulator import COMMAND, free_port, running_simulator

# The simulator, but its first process stops answering chat requests after five, while /health still passes.
WEDGING = """
import asyncio, pathlib, sys
sys.path.insert(0, {folder!r})
import vllm_sim
flag = pathlib.Path("wedged")
first, complete = not flag.exists(), vllm_sim.Server.complete
flag.touch()
async def wedging(self, body, entry):
    self.count["seen"] += 1
    await asyncio.sleep(1e9 if first and self.count["seen"] > 5 else 0)
    return await complete(self, body, entry)
vllm_sim.Server.complete = wedging
vllm_sim.main()
"""


@contextmanager
def supervised_simulator(log):
    """Comes back by itself on the same port, as under systemd."""
    port, running, over = free_port(), [], threading.Event()

    def supervise():
        while not over.is_set():
            running.append(subprocess.Popen([*COMMAND, "m", f"--port={port}", "--sim-speed=100", f"--sim-log={log}"]))
            while running[-1].poll() is None and not over.wait(0.01):
                pass

    thread = threading.Thread(target=supervise)
    thread.start()
    try:
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        over.set()
        thread.join()
        running[-1].terminate()
        running[-1].wait()


async def expect_only_the_killers_blamed(server, killers):
    bodies = [page(number, "SIMFAULTCRASH" if number in killers else "") for number in range(100)]
    async with connected(server) as client:
        replies = await backfill(client, bodies)
    assert {n: reply.failure for n, reply in enumerate(replies) if reply.failure} == dict.fromkeys(
        killers, Status.CRASHED_SERVER
    )
    assert all((r.content, r.attempts) == (f"PAGE{n}X", 1) for n, r in enumerate(replies) if n not in killers)


async def test_two_pages_that_kill_the_engine_are_isolated(servers):
    await expect_only_the_killers_blamed(servers.simulated(speed=40), {20, 25})
    assert len(servers.starts()) - 1 <= 4


async def test_a_killer_is_isolated_on_a_url_that_comes_back(servers):
    with supervised_simulator(servers.log) as url:
        await expect_only_the_killers_blamed(servers.make(url=url), {30})
    assert len(servers.starts()) - 1 <= 4


async def test_a_killed_replica_hands_over_and_rejoins(servers):
    server = servers.simulated(speed=20, replicas=2, max_in_flight=8)
    async with connected(server) as client:
        work = asyncio.create_task(backfill(client, [page(number) for number in range(150)]))
        await eventually(lambda: len(servers.asked()) > 20)
        os.kill(gateway_status(server)["replicas"][0]["pid"], signal.SIGKILL)
        replies = await work
        assert [(reply.content, reply.attempts) for reply in replies] == [(f"PAGE{n}X", 1) for n in range(150)]
        await eventually(lambda: [replica["state"] for replica in gateway_status(server)["replicas"]] == ["up", "up"])
        assert {reply.replica for reply in await backfill(client, [page(n) for n in range(200, 216)])} == {0, 1}
    assert len(servers.starts()) == 3


async def test_a_wedged_replica_is_restarted_and_no_page_blamed(servers):
    script = servers.root / "wedging.py"
    script.write_text(WEDGING.format(folder=os.path.dirname(COMMAND[1])))
    args = ["--sim-speed", 100, "--sim-log", str(servers.log)]
    server = servers.make(
        command=[sys.executable, str(script), "serve"], args=args, max_in_flight=4, request_timeout_s=1
    )
    async with connected(server) as client:
        replies = await backfill(client, [page(number) for number in range(30)])
    assert [reply.failure for reply in replies] == [None] * 30
    assert (len(servers.starts()), report([servers.log])["peak_in_flight_per_replica"]) == (2, 4)


async def test_a_url_that_stays_down_stops_the_run(servers):
    simulator = running_simulator(servers.log)
    async with connected(servers.make(url=simulator.__enter__(), down_timeout_s=0.5)) as client:
        simulator.__exit__(None, None, None)
        with pytest.raises(ServerError, match="has not answered"):
            await client.chat(page(1), partition="p")


async def test_a_server_that_fails_everything_stops_the_run(servers):
    with hosted_api(lambda *_: (500, {"error": {"message": "no disk"}}, {})) as url:
        async with connected(servers.make(url=url)) as client:
            results = await asyncio.gather(*(client.chat(page(n)) for n in range(30)), return_exceptions=True)
    stops = [str(result) for result in results if isinstance(result, ServerError)]
    assert len(stops) >= 10
    assert "fails every request (HTTP 500: no disk)" in stops[0]


async def test_a_server_that_dies_on_every_request_blames_no_page(servers):
    script = servers.root / "fragile.py"
    dying = WEDGING.replace('await asyncio.sleep(1e9 if first and self.count["seen"] > 5 else 0)', "self.engine.kill()")
    script.write_text(dying.format(folder=os.path.dirname(COMMAND[1])))
    async with connected(servers.make(command=[sys.executable, str(script), "serve"])) as client:
        with pytest.raises(ServerError, match="goes down on every request"):
            await client.chat(page(1), partition="p")


async def test_backing_off_holds_no_slot(servers):
    times = {}

    def respond(body, _):
        text = body["messages"][0]["content"]
        first = text not in times
        times.setdefault(text, []).append(time.monotonic())
        return (503, {}, {}) if "flaky" in text and first else completion()

    with hosted_api(respond) as url:
        async with connected(servers.make(url=url, max_in_flight=1)) as client:
            await backfill(client, [page(1, "flaky"), page(2)])
    assert times["PAGE2X "][0] < times["PAGE1X flaky"][1]
