"""Servers that are not vLLM: what each refuses, where it puts its answer, and how it is greeted."""

import json

import pytest

from pagemill.errors import ServerError
from pagemill.gateway.engines.settings import ServerSettings
from pagemill.gateway.lease import stop_gateway
from pagemill.gateway.strict import allows_strict
from pagemill.gateway.upstream import Upstream
from pagemill.gateway.wire import Completion
from pagemill.status import Status
from tests.support.gateways import backfill, completion, connected, hosted_api, models, page
from tests.support.schemas import STRING, array, obj

CLOSED = obj(name=STRING) | {"required": ["name"], "additionalProperties": False}
NO_THINKING = {"chat_template_kwargs": {"enable_thinking": False}}


def refusal(message, param=None):
    return 400, {"error": {"message": message, "param": param}}, {}


def shaped(number, schema):
    return page(number, response_format={"type": "json_schema", "json_schema": {"name": "r", "schema": schema}})


async def test_a_reasoning_model_is_adapted_to_once_and_for_the_next_run_too(servers):
    refused, answered = [], []

    def respond(body, _):
        if name := next((name for name in ("max_tokens", "temperature", "logprobs") if name in body), None):
            refused.append(name)
            return refusal("This is not supported with this model.", name)
        answered.append(body["max_completion_tokens"])
        return completion()

    with hosted_api(respond) as url:
        server = servers.make(url=url)
        for run in (0, 10):
            bodies = [page(run + number, temperature=0, logprobs=True) for number in range(4)]
            async with connected(server) as client:
                await client.chat(bodies[0], partition="p")
                assert [reply.content for reply in await backfill(client, bodies)] == ["ok"] * 4
            stop_gateway(server)
    assert (refused, answered) == (["max_tokens", "temperature", "logprobs"], [1024] * 8)


async def test_nothing_is_learned_from_a_bad_page_and_the_users_own_choice_stands(servers):
    seen = []

    def respond(body, _):
        seen.append(body)
        text = body["messages"][0]["content"]
        return refusal(f"cannot take {text}") if "bad" in text else completion()

    with hosted_api(respond) as url:
        async with connected(servers.make(url=url, extra_body={"top_p": 0.5})) as client:
            assert (await client.chat(page(1, "bad top_p temperature", temperature=0))).failure is Status.REJECTED
            await client.chat(page(2, temperature=0))
    assert [(body.get("temperature"), body["top_p"]) for body in seen] == [(0, 0.5), (None, 0.5), (0, 0.5)]


async def test_a_hosted_api_gets_strict_where_it_can_and_an_object_at_the_root(servers):
    seen, text = [], '{"reply": [{"name":"é"}] }'

    def respond(body, _):
        shape = body["response_format"]["json_schema"]
        if shape["schema"].get("type") != "object":
            return refusal("Invalid schema for response_format 'r': schema must be of 'type: \"object\"'.")
        if shape.get("strict") and "maxLength" in json.dumps(shape):
            return refusal("Invalid schema for response_format 'r': 'maxLength' is not permitted.")
        seen.append((list(shape["schema"]["properties"]), shape.get("strict")))
        _, reply, _ = completion(text)
        reply["choices"][0]["logprobs"] = {"content": [{"token": t, "logprob": -1} for t in text.partition("é")]}
        return 200, reply, {}

    limited = CLOSED | obj(name=STRING | {"maxLength": 5})
    with hosted_api(respond) as url:
        async with connected(servers.make(url=url)) as client:
            for schema in (obj(name=STRING), limited, CLOSED, array(CLOSED), array(CLOSED)):
                reply = await client.chat(shaped(1, schema), partition="p")
    assert seen == [(["name"], None), (["name"], None), (["name"], True), (["reply"], True)]
    assert (reply.content, reply.replayed, reply.tokens) == ('[{"name":"é"}]', True, [10, 11, 14])


@pytest.mark.parametrize("inner", [{}, obj(a=STRING), {"type": "object"}, {"type": "array"}, {"anyOf": [STRING, {}]}])
def test_what_strict_does_not_allow(inner):
    assert not allows_strict(CLOSED | obj(name=inner))


@pytest.mark.parametrize(
    ("routes", "sent", "polled"),
    [
        (models("library"), {"reasoning_effort": "none"}, False),
        (models("someone") | {"/api/version": {"version": "0.24.0"}}, {"reasoning_effort": "none"}, False),
        (models("llamacpp"), NO_THINKING, True),
        (models("sglang"), NO_THINKING, True),
        (models("openai"), {}, False),
    ],
    ids=["Ollama", "Ollama with a published model", "llama.cpp", "SGLang", "LiteLLM"],
)
async def test_thinking_is_turned_off_and_health_is_asked_only_where_it_is_free(servers, routes, sent, polled):
    seen, asked = [], []

    def get(path):
        asked.append(path)
        return (routes | {"/health": {}}).get(path)

    def respond(body, _):
        seen.append(body)
        return completion() if len(seen) > 1 else (500, {}, {})

    with hosted_api(respond, get=get) as url:
        async with connected(servers.make(url=url)) as client:
            assert (await client.chat(page(1, **NO_THINKING), partition="p")).content == "ok"
    assert seen[-1] == {"model": "m"} | page(1) | sent
    assert ("/health" in asked) == polled


@pytest.mark.parametrize(
    ("message", "content", "field"),
    [
        ({"content": None, "reasoning": '{"a": 1}'}, '{"a": 1}', None),
        ({"content": "\n", "reasoning_content": "[1]"}, "[1]", None),
        ({"content": "", "reasoning": 'Maybe {"a": 1}, or not.'}, "", "reasoning"),
        ({"content": "2", "reasoning": '{"a": 1}'}, "2", None),
    ],
)
def test_a_record_in_the_reasoning_field_is_used_and_a_thought_is_not(message, content, field):
    done = Completion.parse(json.dumps({"choices": [{"message": message}]}).encode())
    assert (done.content, done.thought_in) == (content, field)
    assert Completion.parse(done.render(brief=True)) == done


@pytest.mark.parametrize(
    "usage",
    [
        {"completion_tokens": 1000, "total_tokens": 1010, "completion_tokens_details": {"reasoning_tokens": 900}},
        {"completion_tokens": 100, "total_tokens": 1010},
        {"completion_tokens": 100, "completion_tokens_details": {"reasoning_tokens": 900}},
    ],
    ids=["inside", "in the total", "apart"],
)
async def test_reasoning_tokens_count_once_towards_max_usd(servers, usage):
    prices = {"usd_per_million_input_tokens": 0, "usd_per_million_output_tokens": 1000, "max_usd": 1.5}
    with hosted_api(lambda *_: (200, completion()[1] | {"usage": {"prompt_tokens": 10} | usage}, {})) as url:
        async with connected(servers.make(url=url, **prices)) as client:
            await client.chat(page(1))
            with pytest.raises(ServerError, match=r"has spent \$1 of"):
                await client.chat(page(2))


@pytest.mark.parametrize(
    ("message", "too_long"),
    [
        ("The input (9000 tokens) is longer than the model's context length (8192 tokens).", True),
        ("Input length (9000 tokens) exceeds the maximum allowed length (8186 tokens).", True),
        ("request (5161 tokens) exceeds the available context size (4096 tokens), try increasing it", True),
        ("The input token count (34000) exceeds the maximum number of tokens allowed (32768).", True),
        ("This model's maximum prompt length is 131072 but the request contains 537812 tokens.", True),
        ("prompt is too long: 210000 tokens > 200000 maximum", True),
        ("Input is too long for requested model.", True),
        ("Please reduce the length of the messages or completion.", True),
        ("Input tokens exceed the configured limit of 272000 tokens.", True),
        ("`inputs` tokens + `max_new_tokens` must be <= 32769.", True),
        ("max_tokens is too large: 9000. This model supports at most 4096 completion tokens.", False),
        ("Invalid schema: In context=('properties',), 'default' is not permitted.", False),
    ],
)
def test_each_servers_words_for_too_long(message, too_long):
    upstream = Upstream(None, ServerSettings(model="m"), "http://127.0.0.1/v1")
    assert upstream.judge(400, json.dumps({"error": {"message": message}}).encode(), {}).too_long == too_long
