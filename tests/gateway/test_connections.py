import asyncio
import socket
from collections import Counter

import pytest

from pagemill.errors import ServerError
from pagemill.gateway.connections import open_session, proxy_for
from pagemill.gateway.lease import gateway_status, lease, start_gateway, stop_gateway
from tests.support.gateways import backfill, completion, connected, eventually, hosted_api, page
from tests.support.simulator import free_port


async def test_a_dropped_request_is_resent_on_a_new_connection(servers):
    served = Counter()

    def respond(_, headers):
        served[headers.connection] += 1
        return None if served[headers.connection] > 1 else completion()

    with hosted_api(respond, keep_alive=True) as url:
        async with connected(servers.make(url=url, max_in_flight=8)) as client:
            replies = await backfill(client, [page(number) for number in range(60)])
    assert Counter((reply.content, reply.attempts) for reply in replies).keys() == {("ok", 1), ("ok", 2)}


async def test_408_and_409_are_tried_again(servers):
    statuses = [408, 409]
    with hosted_api(lambda *_: (statuses.pop(), {}, {}) if statuses else completion()) as url:
        async with connected(servers.make(url=url)) as client:
            reply = await client.chat(page(1))
    assert (reply.content, reply.attempts) == ("ok", 3)


async def test_a_request_that_was_given_up_never_reaches_a_stalled_server():
    size = 30 << 20
    with socket.create_server(("127.0.0.1", 0)) as listener:
        async with open_session({}, idle_s=3, connect_s=30) as session:
            sending = asyncio.create_task(
                session.post(f"http://127.0.0.1:{listener.getsockname()[1]}", data=b"x" * size)
            )
            connection, _ = await asyncio.to_thread(listener.accept)
            with connection:
                received = len(await asyncio.to_thread(connection.recv, 1 << 16))
                sending.cancel()
                await asyncio.wait([sending])
                while chunk := await asyncio.to_thread(connection.recv, 1 << 20):
                    received += len(chunk)
    assert received < size / 2


@pytest.fixture
def proxies(monkeypatch):
    def use(**values):
        for name in ("http", "https", "all", "no"):
            monkeypatch.delenv(f"{name}_proxy", raising=False)
            monkeypatch.setenv(f"{name.upper()}_PROXY", values.get(name, ""))

    return use


def test_which_proxy_a_url_gets(proxies):
    proxies(https="secure:1", all="http://any:2", no="inside.test, 10.0.0.0/8")
    hosts = ["https://api.test", "http://api.test", "https://a.inside.test", "http://10.1.2.3:80", "http://[::1]:80"]
    assert list(map(proxy_for, hosts)) == ["http://secure:1", "http://any:2", None, None, None]


async def test_requests_go_through_the_proxy_with_its_login(servers, proxies):
    seen = []

    def respond(_, headers):
        seen.append((headers["Proxy-Authorization"], headers["Authorization"]))
        return completion()

    with hosted_api(respond, base="http://api.test/v1") as url:
        proxies(http=url.removesuffix("http://api.test/v1").replace("//", "//a:b@"))
        async with connected(servers.make(url="http://api.test/v1", api_key="k")) as client:
            assert (await client.chat(page(1))).content == "ok"
    assert seen == [("Basic YTpi", "Bearer k")]


async def test_a_backfill_outlasts_a_restart_of_its_remote_gateway(servers):
    port, host = free_port(), servers.simulated(speed=20, max_in_flight=4)
    start_gateway(host, port=port)
    remote = servers.make("far", gateway=f"http://127.0.0.1:{port}")

    def next_partition():
        with lease(remote, items=1):
            return "leased"

    async with connected(remote) as client:
        work = asyncio.create_task(backfill(client, [page(number) for number in range(40)]))
        await eventually(lambda: len(servers.asked()) > 8)
        await asyncio.to_thread(stop_gateway, host)
        late = asyncio.create_task(asyncio.to_thread(next_partition))
        assert not work.done()
        await asyncio.to_thread(start_gateway, host, port=port)
        assert [reply.content for reply in await work] == [f"PAGE{number}X" for number in range(40)]
        assert await late == "leased"
        await eventually(lambda: gateway_status(host)["leases"] == 1)
    assert len(servers.asked()) <= 44
    await eventually(lambda: gateway_status(host)["leases"] == 0)


async def test_a_remote_gateway_that_stays_away_or_changes_its_model_stops_the_run(servers):
    port, host = free_port(), servers.simulated()
    start_gateway(host, port=port)
    far = {"name": "far", "gateway": f"http://127.0.0.1:{port}"}
    async with connected(servers.make(**far, down_timeout_s=0.3)) as hasty, connected(servers.make(**far)) as patient:
        stop_gateway(host)
        with pytest.raises(ServerError, match=r"has not come back in 0\.3 s"):
            await hasty.chat(page(1), partition="p")
        waiting = asyncio.create_task(patient.chat(page(1), partition="p"))
        await asyncio.sleep(0.05)
        await asyncio.to_thread(start_gateway, servers.simulated(model="other"), port=port)
        with pytest.raises(ServerError, match="another model, other"):
            await waiting
