import asyncio
import time

import pytest

from pagemill.errors import ServerError
from pagemill.gateway.lease import stop_gateway
from pagemill.status import Status
from tests.support.gateways import backfill, completion, connected, hosted_api, page

PRICES = {"usd_per_million_input_tokens": 100, "usd_per_million_output_tokens": 1000}  # $0.20 a reply


def failure(status, headers=None, **error):
    return status, {"error": {"message": "no"} | error}, headers or {}


async def test_it_gets_headers_and_no_vllm_fields_at_the_given_rate(servers):
    seen = []

    def respond(body, headers):
        seen.append((time.monotonic(), body, headers["Authorization"], headers["X-Team"]))
        return completion()

    with hosted_api(respond) as url:
        extra = {"temperature": None, "top_p": 0.5, "max_completion_tokens": 1}
        settings = {"api_key": "k", "headers": {"X-Team": "t"}, "context_tokens": 8000, "extra_body": extra}
        async with connected(servers.make(url=url, requests_per_minute=600, **settings)) as client:
            assert (client.info.context_tokens, await client.count_tokens(page(1)["messages"])) == (8000, None)
            began = time.monotonic()
            await backfill(client, [page(n, temperature=0, chat_template_kwargs={"a": 1}) for n in range(6)])
    _, body, *headers = seen[0]
    assert body == {"model": "m", "messages": body["messages"], "max_completion_tokens": 1024, "top_p": 0.5}
    assert headers == ["Bearer k", "t"]
    assert seen[-1][0] - began >= 0.5


async def test_tokens_are_paced_by_their_true_count_on_an_api_without_v1(servers):
    with hosted_api(lambda *_: completion(), base="") as url:
        async with connected(servers.make(url=url, tokens_per_minute=660_000, max_in_flight=1)) as client:
            began = time.monotonic()
            await backfill(client, [page(number, max_tokens=10) for number in range(6)])
            assert time.monotonic() - began >= 0.5


async def test_a_429_pauses_everyone_and_spends_no_attempt(servers):
    times = []

    def respond(*_):
        times.append(time.monotonic())
        return failure(429, {"Retry-After": 0.2}) if len(times) <= 5 else completion()

    with hosted_api(respond) as url:
        async with connected(servers.make(url=url, max_in_flight=1)) as client:
            replies = await backfill(client, [page(number) for number in range(4)])
    assert [(reply.failure, reply.attempts) for reply in replies] == [(None, 1)] * 4
    assert all(times[at + 1] - times[at] >= 0.2 for at in range(5))


async def test_what_no_page_is_to_blame_for_stops_the_run(servers):
    causes = {
        "quota is used up": failure(429, code="insufficient_quota"),
        "add credit": failure(402),
        r"refused the API key \(HTTP 401: bad key \*\*\*\)": failure(401, message="bad key sk-secret-1"),
        "does not have the model": failure(404, code="model_not_found"),
        "correct `model` or `url`": failure(404),
        "denied access": failure(403),
        "a pause of 120 minutes": failure(429, {"Retry-After": 7200}),
        "has refused every request": failure(429, {"Retry-After": 0}),
    }
    now = []
    with hosted_api(lambda *_: now[-1]) as url:
        async with connected(servers.make(url=url, api_key="sk-secret-1", down_timeout_s=0.2)) as client:
            for cause, response in causes.items():
                now.append(response)
                with pytest.raises(ServerError, match=cause):
                    await client.chat(page(1), partition="p")
            now.append(completion())
            assert (await client.chat(page(1), partition="p")).content == "ok"


async def test_one_forbidden_or_odd_reply_fails_its_page_alone(servers):
    replies = {
        "filtered": failure(403),
        "long": failure(400, code="context_length_exceeded"),
        "half": completion("\ud83d\x00"),
        "null": completion(None),
    }
    with hosted_api(lambda body, _: replies.get(body["messages"][0]["content"].split()[-1], completion())) as url:
        async with connected(servers.make(url=url)) as client:
            for _ in range(2):
                got = await backfill(client, [page(1, word) for word in replies])
                assert [(reply.failure, reply.too_long, reply.content) for reply in got] == [
                    (Status.REJECTED, False, None),
                    (Status.REJECTED, True, None),
                    (None, False, "\ud83d\x00"),
                    (None, False, None),
                ]


async def test_max_usd_stops_the_run_and_the_spend_is_remembered(servers):
    paid, bodies = [], [page(number) for number in range(10)]

    async def run(max_usd):
        server = servers.make(url=url, max_usd=max_usd, **PRICES)
        async with connected(server) as client:
            results = await asyncio.gather(*(client.chat(b, partition="p") for b in bodies), return_exceptions=True)
        stop_gateway(server)
        return [str(result) for result in results if isinstance(result, ServerError)]

    with hosted_api(lambda *_: paid.append(1) or completion()) as url:
        assert "has spent $1 of its `max_usd` of $1.1" in (await run(1.1))[0]
        assert len(paid) == 5
        assert len(await run(1.1)) == 5
        assert (await run(2), len(paid)) == ([], 10)
