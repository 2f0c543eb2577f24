import json
from itertools import pairwise

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pagemill.gateway.wire import Completion
from tests.support.gateways import backfill, completion, connected, hosted_api, page


def parsed(content, steps):
    choice = {"message": {"content": content}, "finish_reason": "stop", "logprobs": {"content": steps}}
    return Completion.parse(json.dumps({"choices": [choice]}).encode())


def texts(*tokens):
    return [{"token": token, "logprob": -0.5, "bytes": list(token.encode())} for token in tokens]


@settings(derandomize=True)
@given(st.text("a é€😀", min_size=1, max_size=20), st.sets(st.integers(1, 80)))
def test_a_token_ends_past_the_last_character_that_it_has_a_part_in(content, cuts):
    data = content.encode()
    edges = [0, *sorted(cut for cut in cuts if cut < len(data)), len(data)]
    pieces = [data[start:end] for start, end in pairwise(edges)]
    steps = [{"token": piece.decode(errors="backslashreplace"), "logprob": -1, "bytes": [*piece]} for piece in pieces]
    owners = [index for index, character in enumerate(content) for _ in character.encode()]
    assert parsed(content, steps).tokens == [owners[end - 1] + 1 for end in edges[1:]]


@pytest.mark.parametrize(
    ("content", "steps", "ends"),
    [
        ("5 €!", texts("5", " ", "", "€", "!", "<|im_end|>"), [1, 2, 3, 3, 4, 4]),
        ("5 🦩!", texts("5", "", "", " 🦩", "!"), [1, 3, 3, 3, 4]),
        ("41", texts("<think>", "41", "?", "</think>", "4", "1"), [0, 0, 0, 0, 1, 2]),
        ("{}", texts(" {", "}"), [1, 2]),
        ("red", texts("bl", "ue"), None),
        ("red", [{"logprob": -0.5}], None),
    ],
    ids=["vLLM", "vLLM with a space first", "reasoning first", "leading space", "other text", "no text"],
)
def test_tokens_as_servers_spell_them(content, steps, ends):
    reply = parsed(content, steps)
    assert (reply.tokens, reply.logprobs) == (ends, [-0.5] * len(steps))


def test_odd_probabilities_do_not_cost_the_reply():
    assert parsed("a", [{"token": "a", "logprob": None}]) == Completion("a", "stop", None, 0, 0)
    assert parsed("a", [{"token": "a", "logprob": float("-inf")}]).logprobs == [-9999]


async def test_a_reply_replays_whether_or_not_probabilities_are_asked_for(servers):
    async with connected(servers.simulated()) as client:
        await client.chat(page(1), partition="p")
        late = await client.chat(page(1, logprobs=True), partition="p")
        assert (late.replayed, late.content, late.tokens) == (True, "PAGE1X", None)
        for options in ({"fresh": True}, {}):
            reply = await client.chat(page(1, logprobs=True), partition="p", **options)
            assert (reply.replayed, reply.logprobs, reply.tokens) == (not options, [-0.05, -0.05], [4, 6])


async def test_a_server_that_refuses_probabilities_is_asked_for_them_once(servers):
    seen = []

    def respond(body, _):
        seen.append("logprobs" in body)
        return (400, {"error": {"message": "Logprobs is not enabled"}}, {}) if seen[-1] else completion()

    with hosted_api(respond) as url:
        async with connected(servers.make(url=url)) as client:
            replies = [await client.chat(page(0, logprobs=True), partition="p")]
            replies += await backfill(client, [page(number, logprobs=True) for number in range(1, 4)])
    assert [(reply.content, reply.attempts) for reply in replies] == [("ok", 1)] * 4
    assert seen == [True] + [False] * 4
