import asyncio
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from benchmarks.tools.vllm_sim import report
from pagemill.errors import ServerError, UsageError
from pagemill.gateway.lease import gateway_status, lease, prune_replies, start_gateway, stop_gateway, sweep_orphans
from pagemill.gateway.processes import end_family, is_running, stamp_of
from tests.support.gateways import backfill, connected, eventually, page
from tests.support.simulator import free_port, running_simulator, wait_until


def started(servers):
    return [stamp_of(start[key]) for start in servers.starts() for key in ("pid", "engine")]


def gateway_pid(server):
    with lease(server):
        return gateway_status(server)["pid"]


def test_many_leases_share_one_load_and_a_stop_leaves_nothing(servers):
    server = servers.simulated(args=["--sim-startup", 0.3])
    assert not gateway_status(server)["running"]
    with ThreadPoolExecutor(6) as threads:
        [pid] = set(threads.map(gateway_pid, [server] * 6))
    ours = [stamp_of(pid), *started(servers)]
    assert len(ours) == 3 and all(map(is_running, ours))
    assert stop_gateway(server)
    assert not any(map(is_running, ours))
    assert not stop_gateway(server)


def test_it_stops_when_idle_unless_started_by_hand(servers):
    kept, idle = servers.simulated("kept", idle_stop_s=0), servers.simulated("idle", idle_stop_s=0.2)
    start_gateway(kept)
    with lease(idle):
        ours = started(servers)[2:]
    wait_until(lambda: not any(map(is_running, ours)) and not gateway_status(idle)["running"])
    assert gateway_status(kept)["state"] == "ready"


def test_other_settings_restart_it_unless_it_is_leased(servers):
    first, second = servers.simulated(), servers.simulated(max_in_flight=3)
    with lease(first):
        for options in ({"server": second}, {"server": first, "exclusive": True}):
            with pytest.raises(ServerError, match="is in use"), lease(**options):
                pass
    with lease(second):
        assert gateway_status(second)["slots"] == 3
    with lease(second, exclusive=True):
        assert len(servers.starts()) == 3
    assert not gateway_status(second)["running"]


def test_a_death_while_loading_shows_its_cause_and_no_key(servers):
    script = "import os; print('loading'); raise MemoryError('CUDA out of memory for ' + os.environ['VLLM_API_KEY'])"
    server = servers.make(command=[sys.executable, "-c", script], api_key="very-secret")
    with pytest.raises(ServerError, match=r"died while loading \(exit status 1\): MemoryError: CUDA out of") as caught:
        gateway_pid(server)
    assert "very-secret" not in str(caught.value)
    wait_until(lambda: not gateway_status(server)["running"])


@pytest.mark.parametrize(
    ("settings", "cause"),
    [({"api_key": "wrong"}, "refused the API key"), ({"api_key": "right", "model": "n"}, "one that it serves: m")],
)
def test_a_wrong_key_or_model_is_refused_at_once(servers, settings, cause):
    with running_simulator(servers.log, "--api-key", "right") as url, pytest.raises(ServerError, match=cause):
        gateway_pid(servers.make(url=url, **settings))


async def test_a_killed_gateway_is_swept_and_only_what_was_in_flight_is_asked_again(servers):
    server, bodies = servers.simulated(speed=20, max_in_flight=8), [page(number) for number in range(100)]
    async with connected(server) as client:
        ours, work = started(servers), asyncio.create_task(backfill(client, bodies))
        await eventually(lambda: len(servers.asked()) > 40)
        os.kill(gateway_status(server)["pid"], signal.SIGKILL)
        with pytest.raises(ServerError, match="was lost"):
            await work
    os.kill(ours[0][0], signal.SIGKILL)  # Its engine lives on.
    await eventually(lambda: sweep_orphans(server.state_dir))
    assert not any(map(is_running, ours))
    async with connected(server) as client:
        replies = await backfill(client, bodies)
        assert [reply.content for reply in replies] == [f"PAGE{number}X" for number in range(100)]
        assert sum(reply.replayed for reply in replies) > 30
        assert report([servers.log])["asked_again"] <= 16
        assert (prune_replies(server, 3600), prune_replies(server, 0)) == (0, 100)
        assert not (await client.chat(bodies[0], partition="p")).replayed


def test_a_sweep_spares_a_process_that_was_given_the_same_pid():
    with subprocess.Popen(["sleep", "60"], start_new_session=True) as stranger:
        pid, started_at = stamp_of(stranger.pid)
        assert end_family("no-such-owner", [(pid, started_at - 5)]) == 0
        assert stranger.poll() is None
        assert end_family("no-such-owner", [(pid, started_at)]) == 1


async def test_a_remote_gateway_needs_its_key_and_keeps_it_secret(servers):
    key, port = "a-very-secret-key", free_port()
    host = servers.simulated(api_key=key)
    start_gateway(host, port=port)
    remote = {"name": "far", "gateway": f"http://127.0.0.1:{port}"}
    async with connected(servers.make(**remote, api_key=key)) as client:
        assert (await client.chat(page(1), partition="p")).content == "PAGE1X"
    for settings, cause in (({"api_key": "no"}, "refused the API key"), ({"api_key": key, "model": "n"}, "serves m")):
        with pytest.raises(ServerError, match=cause):
            gateway_pid(servers.make(**remote, **settings))
    gateway = psutil.Process(gateway_status(host)["pid"])
    assert not any(key in " ".join(process.cmdline()) for process in [gateway, *gateway.children()])
    assert not any(key.encode() in file.read_bytes() for file in servers.root.rglob("*") if file.is_file())
    stop_gateway(host)
    with pytest.raises(ServerError, match="No gateway answers"):
        gateway_pid(servers.make(**remote))


def test_another_address_needs_a_key(servers):
    with pytest.raises(UsageError, match="api_key"):
        start_gateway(servers.simulated(), host="0.0.0.0")


async def test_servers_take_turns_on_a_gpu(servers):
    first, second = servers.simulated("first", gpus=[0], idle_stop_s=2), servers.simulated("second", gpus=0)
    async with connected(first) as client:
        hanging = asyncio.create_task(client.chat(page(1, "SIMFAULTHANG")))
        waiter = asyncio.create_task(asyncio.to_thread(gateway_pid, second))
        await eventually(lambda: gateway_status(second)["gpu_waiting_for"] == ["first"])
        assert (gateway_status(first)["gpu_waiters"], len(servers.starts())) == (["second"], 1)

        hanging.cancel()  # A lease that is not used gives way, and its next request brings the model back.
        await waiter
        assert gateway_status(first)["state"] == "standby"
        assert (await client.chat(page(2))).content == "PAGE2X"
    assert [is_running(stamp) for stamp in started(servers)[::2]] == [False, False, True]
    assert not gateway_status(second)["running"]


def test_a_copy_of_the_project_leaves_the_originals_model_alone(servers, tmp_path):
    server = servers.simulated()
    with lease(server):
        copy = shutil.copytree(server.state_dir, tmp_path / "copy")
        assert sweep_orphans(copy) == 0
        assert all(map(is_running, started(servers)))
