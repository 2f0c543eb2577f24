import json

import pytest

from pagemill.blocking import each
from pagemill.errors import ServerError, UsageError
from pagemill.gateway.types import Reply, ServerInfo
from pagemill.pipeline.asker import Asker
from pagemill.pipeline.inference import InferenceLoop
from pagemill.project.dataset import DatasetSettings
from pagemill.tasks.answer import AnswerTask
from pagemill.tasks.extract import ExtractTask
from pagemill.tasks.items import Item
from tests.support.projects import SCHEMA


class ScriptedServer:
    """Stands where the gateway's client does. A token is four characters."""

    def __init__(self, reply=None, context=4000, counts=True, structured_output="json_schema"):
        self.info = ServerInfo("m", context, 1, 1, structured_output, {})
        self.reply, self.counts, self.bodies, self.fresh = reply or (lambda body: '{"title": "t"}'), counts, [], []

    @staticmethod
    def tokens(messages):
        return sum(len(message["content"]) for message in messages) // 4

    async def count_tokens(self, messages):
        return self.tokens(messages) if self.counts else None

    async def chat(self, body, fresh, **_):
        self.bodies.append(body)
        self.fresh.append(fresh)
        reply = self.reply(body)
        return reply if isinstance(reply, Reply) else Reply(content=reply, finish_reason="stop", attempts=1)


def asker(server, **settings):
    dataset = DatasetSettings.model_validate({"source": "x", "schema": SCHEMA} | settings)
    return Asker(ExtractTask(dataset), InferenceLoop(server, "p"))


async def test_requests_share_a_prefix_and_the_longest_goes_first():
    server = ScriptedServer(lambda body: json.dumps({"title": body["messages"][1]["content"]}))
    outcomes = await asker(server, extra_body={"seed": 1}).ask_all([Item("b"), Item("aaa"), Item("cc")])
    assert [outcome.value["title"] for outcome in outcomes] == ["b", "aaa", "cc"]
    assert [body["messages"][1]["content"] for body in server.bodies] == ["aaa", "cc", "b"]
    first = server.bodies[0]
    assert all(body["messages"][0] == first["messages"][0] for body in server.bodies)
    assert (first["temperature"], first["max_tokens"], first["seed"]) == (0, 1024, 1)
    assert first["chat_template_kwargs"] == {"enable_thinking": False}


async def test_a_template_is_sent_exactly_and_a_page_stays_text():
    server = ScriptedServer()
    await asker(server, prompt_template='{"a": 1} {{ url }}\n{markdown}!').ask(Item("{url} {schema}", url="u"))
    assert server.bodies[0]["messages"] == [{"role": "user", "content": '{"a": 1} u\n{url} {schema}!'}]


@pytest.mark.parametrize("counts", [True, False])
async def test_a_long_page_leaves_room_for_the_reply(counts):
    server = ScriptedServer(counts=counts)
    outcome = await asker(server).ask(Item("word " * 100_000))
    assert outcome.status == "valid" and outcome.input_truncated
    assert 2000 < server.tokens(server.bodies[0]["messages"]) <= 4000 - 1024


async def test_a_page_is_shortened_when_only_a_refusal_shows_its_length():
    def reply(body):
        return (
            Reply("rejected", "too long", too_long=True)
            if len(body["messages"][1]["content"]) > 2000
            else '{"title": ""}'
        )

    outcome = await asker(ScriptedServer(reply, counts=False)).ask(Item("x" * 5000))
    assert (outcome.status, outcome.input_truncated) == ("valid", True)


async def test_a_prompt_that_leaves_no_room_stops_the_run():
    with pytest.raises(UsageError, match="shorten them"):
        await asker(ScriptedServer(), instruction="long " * 5000).ask(Item("page"))


async def test_a_cut_off_reply_gets_more_room_once():
    server = ScriptedServer(lambda body: Reply(content='{"title": "t"}', finish_reason="length", attempts=1))
    outcome = await asker(server).ask(Item("page"))
    assert (outcome.status, outcome.attempts) == ("cut_off", 2)
    assert [body["max_tokens"] for body in server.bodies] == [1024, 2048]


@pytest.mark.parametrize("content", [None, "", '<think>so</think>{"title": "t"}', "half \ud83d"])
async def test_a_bad_reply_is_tried_again_past_the_stored_ones(content):
    server = ScriptedServer(lambda body: Reply(content=content, finish_reason="stop", attempts=1))
    outcome = await asker(server).ask(Item("page"))
    assert (outcome.status, outcome.value, server.fresh) == ("not_json", None, [False, True])
    assert (outcome.output or "").encode() == (content or "").replace("\ud83d", "\ufffd").encode()


async def test_a_fenced_reply_is_stored_as_json_where_decoding_is_free():
    server = ScriptedServer(lambda body: '```json\n{"title": "t"}\n```', structured_output="none")
    assert json.loads((await asker(server).ask(Item("page"))).output) == {"title": "t"}
    assert "response_format" not in server.bodies[0]


async def test_a_long_document_is_split_and_nothing_is_lost():
    schema = {"type": "object", "properties": {"clauses": {"type": "array", "items": {"type": "string"}}}}
    server = ScriptedServer(
        lambda body: json.dumps(
            {"clauses": [word for word in body["messages"][1]["content"].split() if word[0] == "C"]}
        )
    )
    text = "\n\n".join(f"C{number} " + "filler " * 200 for number in range(60))
    outcome = await asker(server, schema=schema).ask(Item(text, is_document=True))
    assert json.loads(outcome.output) == outcome.value == {"clauses": [f"C{number}" for number in range(60)]}
    assert len(server.bodies) > 5 and not outcome.input_truncated and not outcome.incomplete


@pytest.mark.parametrize(
    ("failure", "status", "incomplete"), [("rejected", "valid", True), ("timeout", "timeout", False)]
)
async def test_a_failed_part_is_never_hidden(failure, status, incomplete):
    server = ScriptedServer(
        lambda body: Reply(failure, "no") if "END" in body["messages"][1]["content"] else '{"title": "t"}'
    )
    outcome = await asker(server).ask(Item("word " * 5000 + "END", is_document=True))
    assert (outcome.status, outcome.incomplete) == (status, incomplete)


async def test_an_answers_confidence_is_the_probability_of_its_tokens():
    task, info = AnswerTask(DatasetSettings(task="answer", source="x")), ScriptedServer().info
    outcome = await task.judge(Reply(content=" 42 \n", logprobs=[-0.5, -0.193147]), info)
    assert (outcome.value, outcome.confidence) == ("42", pytest.approx(0.5))
    assert (await task.judge(Reply(content=None), info)).status == "off_schema"


@pytest.mark.parametrize(
    ("reply", "answer"),
    [(" $183.50.", "$183.50"), ("Boston.", "Boston"), ("U.S.", "U.S."), ("Acme Inc.", "Acme Inc."), ("so...", "so...")],
)
async def test_an_answer_loses_only_the_full_stop_of_a_sentence(reply, answer):
    task = AnswerTask(DatasetSettings(task="answer", source="x"))
    assert (await task.judge(Reply(content=reply), ScriptedServer().info)).output == answer


async def test_the_first_error_stops_the_rest():
    started = []

    async def work(number):
        started.append(number)
        raise UsageError("stop")

    with pytest.raises(UsageError):
        await each(range(100), work, 3)
    assert len(started) <= 3


@pytest.mark.parametrize(("error", "most_sent"), [("Model Not Exist", 4), ("bad response_format", 4), ("No", 23)])
async def test_a_server_that_rejects_every_request_stops_the_run(error, most_sent):
    server = ScriptedServer(lambda body: Reply("rejected", f"HTTP 400: {error}"))
    with pytest.raises(ServerError, match=f"rejects every request .HTTP 400: {error}"):
        await asker(server).ask_all([Item(str(number)) for number in range(100)])
    assert len(server.bodies) <= most_sent


async def test_many_rejected_pages_keep_their_rows_where_the_server_is_sound():
    refusal = Reply("rejected", "HTTP 400: the model will not read this")
    server = ScriptedServer(lambda body: refusal if "bad" in body["messages"][1]["content"] else '{"title": "t"}')
    outcomes = await asker(server).ask_all([Item(f"bad {number}") for number in range(30)])
    assert [outcome.status for outcome in outcomes] == ["rejected"] * 30
    assert len(server.bodies) == 32


@pytest.mark.parametrize("context", [1500, None])
@pytest.mark.parametrize("is_document", [True, False])
async def test_a_context_that_proves_shorter_splits_a_document_and_shortens_a_page(context, is_document):
    def reply(body):
        fits = server.tokens(body["messages"]) <= 1500
        return '{"title": "t"}' if fits else Reply("rejected", "too long", too_long=True, context_tokens=context)

    server, lines = ScriptedServer(reply, context=32768, counts=False), [f"Line {n}." for n in range(2000)]
    outcome = await asker(server).ask(Item("\n".join(lines), is_document=is_document))
    assert (outcome.status, outcome.input_truncated) == ("valid", not is_document)
    assert ("\n".join(outcome.sent).splitlines() == lines) == is_document
    if context:
        assert len(server.bodies) == len(outcome.sent) + 1


async def test_a_reply_that_is_all_thought_names_its_field():
    server = ScriptedServer(lambda body: Reply(finish_reason="stop", thought_in="reasoning_content"))
    outcome = await asker(server).ask(Item("page"))
    assert outcome.status == "not_json"
    assert "`reasoning_content` field" in outcome.error
