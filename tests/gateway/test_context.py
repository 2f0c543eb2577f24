"""A server that cuts a prompt and says nothing. A token here is four characters."""

from types import SimpleNamespace

import pytest

from pagemill.gateway import wire
from pagemill.gateway.context import ContextWatch
from pagemill.gateway.dispatch import Result
from pagemill.gateway.makes import HOSTED, LLAMA_CPP, OLLAMA
from pagemill.gateway.request import Dialect
from pagemill.gateway.upstream import Kind, Outcome
from tests.support.gateways import completion, connected, hosted_api, models, page


class Watched:
    def __init__(self, count, make=HOSTED, finish="stop"):
        self._watch = ContextWatch("main", SimpleNamespace(make=make, model="m", knows_context=False, any_up=list))
        self._count, self._finish, self.sent = count, finish, []

    async def _send(self, request):
        self.sent.append(len(wire.loads(request.payload)["messages"][0]["content"]) // 4)
        done = wire.Completion("ok", self._finish, None, self._count(self.sent[-1]), 5)
        return Result(Outcome(Kind.ANSWERED, completion=done))

    async def ask(self, tokens):
        body = wire.dumps(page(1, "word" * (tokens - 2) + "x"))
        request = Dialect("m", ["m"], "", {}).prepare(body, is_vllm=False, from_pipeline=True, keyed=False)
        return (await self._watch.ask(request, self._send)).outcome


@pytest.mark.parametrize(
    ("server", "sizes", "context"),
    [
        (Watched(lambda tokens: min(tokens, 4096)), [4200], 4096),
        (Watched(lambda tokens: min(tokens, 1300)), [4200], 1300),
        (Watched(lambda tokens: min(tokens, 3300)), [3400, 100, 4200], 3300),
        (Watched(lambda tokens: tokens if tokens < 4096 else 2050, OLLAMA), [3900, 4200], 2050),
        (Watched(int, LLAMA_CPP, "length"), [4091], 4096),
    ],
    ids=["round", "far too few", "stuck", "to half", "no room to reply"],
)
async def test_a_cut_prompt_is_too_long_and_the_user_is_told_once(server, sizes, context):
    *_, first, again = [await server.ask(size) for size in [*sizes, sizes[-1]]]
    assert [(cut.too_long, cut.context_tokens, cut.completion) for cut in (first, again)] == [(True, context, None)] * 2
    assert (f"reads only {context:,} tokens" in first.notice, again.notice) == (True, None)
    server.sent.clear()
    assert [(await server.ask(size)).too_long for size in (9000, 900)] == [True, False]
    assert server.sent == [900]


@pytest.mark.parametrize(("count", "probes"), [(int, 2), (lambda _: 1024, 1), (lambda _: 0, 0)])
async def test_a_round_count_or_a_made_up_one_is_no_cut(count, probes):
    server = Watched(count)
    assert not any([(await server.ask(size)).too_long for size in (4096, 3072, 9001, 50)])
    assert len(server.sent) == 4 + probes


async def test_ollama_is_asked_for_its_context_and_a_cut_reply_is_not_stored(servers, caplog):
    routes = models("library") | {"/api/ps": {"models": [{"name": "m:latest", "context_length": 1050}]}}
    with hosted_api(lambda *_: completion(), get=routes.get) as url:
        async with connected(servers.make(url=url)) as client:
            for _ in range(2):
                reply = await client.chat(page(1), partition="p")
                assert (reply.too_long, reply.context_tokens, reply.replayed) == (True, 1050, False)
    assert caplog.text.count("OLLAMA_CONTEXT_LENGTH") == 1
