"""The embedded engine as its own process, on real small models."""

import base64
import io
import json
import math
import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import openai
import psutil
import pytest
from PIL import Image, ImageDraw, ImageFont

from pagemill.gateway.engines.launch import plan_launch
from pagemill.gateway.engines.settings import Server, ServerSettings
from pagemill.gateway.wire import Completion
from tests.support.simulator import free_port, listening, wait_until

pytestmark = pytest.mark.model

PAGE = "The Blue Kettle costs 24.50 euros. Give the product's name and price."
SCHEMA = {
    "type": "object",
    "properties": {"name": {"type": "string"}, "price": {"type": "number"}, "kind": {"enum": ["zq1", "zq2"]}},
    "required": ["name", "price", "kind"],
}
COUNTING = "Continue this list up to 1000: 1, 2, 3, 4, 5, 6, 7, 8"


@contextmanager
def engine(model, profile, *args):
    settings = ServerSettings(model=model, engine="embedded", served_name="m", args=list(args))
    launch, port = plan_launch(Server("main", settings, Path.cwd(), Path.cwd(), profile)), free_port()
    assert len(launch.manifest["revision"]) == 40
    process = subprocess.Popen(launch.argv(0, port), env=os.environ | launch.env(0) | {"VLLM_API_KEY": "key"})
    try:
        wait_until(lambda: listening(port) or process.poll() is not None, 240)
        with openai.OpenAI(base_url=f"http://127.0.0.1:{port}/v1", api_key="key", max_retries=0) as client:
            yield client, psutil.Process(process.pid)
    finally:
        process.kill()
        process.wait()


@pytest.fixture(scope="module")
def text_engine():
    with engine("HuggingFaceTB/SmolLM2-135M-Instruct", "text", "--max-model-len", "2048") as running:
        yield running


@pytest.fixture
def client(text_engine):
    return text_engine[0]


def ask(client, content, **options):
    options = {"model": "m", "temperature": 0, "max_tokens": 60} | options
    return client.chat.completions.create(messages=[{"role": "user", "content": content}], **options)


def constrained(schema):
    return {"type": "json_schema", "json_schema": {"name": "record", "schema": schema}}


def image_part(url):
    return {"type": "image_url", "image_url": {"url": url}}


def picture(text):
    image, file = Image.new("RGB", (512, 256), "white"), io.BytesIO()
    ImageDraw.Draw(image).text((20, 40), text, fill="black", font=ImageFont.load_default(40))
    image.save(file, "PNG")
    return image_part("data:image/png;base64," + base64.b64encode(file.getvalue()).decode())


def test_decoding_is_held_to_the_schema(client):
    choice = ask(client, PAGE, response_format=constrained(SCHEMA)).choices[0]
    record = json.loads(choice.message.content)
    assert (record["price"], choice.finish_reason) == (24.5, "stop")
    assert "Kettle" in record["name"]
    assert record["kind"] in ("zq1", "zq2")
    assert "\n" not in choice.message.content


def test_a_stream_gives_the_same_reply_with_its_logprobs(client):
    whole = ask(client, COUNTING, max_tokens=8, logprobs=True, top_logprobs=2)
    choice = whole.choices[0]
    *chunks, last = ask(client, COUNTING, max_tokens=8, stream=True, stream_options={"include_usage": True})
    assert "".join(chunk.choices[0].delta.content for chunk in chunks) == choice.message.content
    assert chunks[-1].choices[0].finish_reason == choice.finish_reason == "length"
    assert last.usage == whole.usage
    assert len(choice.logprobs.content) == whole.usage.completion_tokens == 8
    for token in choice.logprobs.content:
        assert token.logprob == token.top_logprobs[0].logprob
        assert 0 < sum(math.exp(other.logprob) for other in token.top_logprobs) <= 1.001


def test_guessing_ahead_and_the_kept_prompt_change_no_reply(client):
    text, options = "We sell fine things. " * 60 + PAGE, {"response_format": constrained(SCHEMA), "logprobs": True}
    first, again = (ask(client, text, **options).choices[0] for _ in range(2))
    one_by_one = ask(client, text, extra_body={"repetition_penalty": 1 + 1e-9}, **options).choices[0]
    assert first == again
    assert first.message.content == one_by_one.message.content


def test_tokens_have_their_places_under_a_grammar(client):
    reply = ask(client, "hi", response_format=constrained({"const": "Zoë 🦩 5"}), logprobs=True)
    done = Completion.parse(reply.model_dump_json().encode())
    assert len(done.tokens) == len(done.logprobs) == done.completion_tokens
    assert done.tokens.count(done.content.index("🦩") + 1) > 1
    assert done.tokens[-2:] == [len(done.content)] * 2


def test_a_seed_fixes_a_sample(client):
    first, again, other = (
        ask(client, "Invent a word.", temperature=1.5, seed=seed, max_tokens=8).choices[0].message.content
        for seed in (1, 1, 2)
    )
    assert first == again != other


def test_tokenize_counts_as_a_completion_does(client):
    body = {"model": "m", "messages": [{"role": "user", "content": PAGE}]}
    counted = client.post(str(client.base_url.join("/tokenize")), body=body, cast_to=object)
    assert counted["count"] == ask(client, PAGE, max_tokens=1).usage.prompt_tokens
    assert counted["max_model_len"] == client.models.list().data[0].max_model_len == 2048


@pytest.mark.parametrize(
    ("content", "options", "status", "param"),
    [
        ("word " * 3000, {}, 400, "input_tokens"),
        ("word " * 100_000, {}, 400, "input_text"),
        ("hi", {"model": "other"}, 404, "model"),
        ("hi", {"max_tokens": 0}, 400, "max_tokens"),
        ("hi", {"response_format": constrained({"type": "nothing"})}, 400, "response_format"),
        ([picture("x")], {}, 400, "image_url"),
        ("hi", {"extra_headers": {"Authorization": "Bearer wrong"}}, 401, None),
    ],
    ids=["long", "very long", "model", "max_tokens", "schema", "image", "key"],
)
def test_a_wrong_request_is_refused_as_vllm_does(client, content, options, status, param):
    with pytest.raises(openai.APIStatusError) as refusal:
        ask(client, content, **options)
    assert (refusal.value.status_code, refusal.value.param) == (status, param)


def test_work_stops_when_the_client_hangs_up(text_engine):
    client, process = text_engine
    endless = constrained({"type": "array", "items": {"const": 1}, "minItems": 900})
    with pytest.raises(openai.APITimeoutError):
        ask(client, "Count.", max_tokens=None, response_format=endless, timeout=1)
    wait_until(lambda: process.cpu_percent(0.5) < 3, 15)
    assert ask(client, "hi", max_tokens=1).usage.completion_tokens == 1


def test_a_vision_model_answers_from_each_image():
    with engine("HuggingFaceTB/SmolVLM-256M-Instruct", "documents", "--image-edge", "512") as (client, _):

        def answer(image, question):
            return ask(client, [image, {"type": "text", "text": question}], max_tokens=12).choices[0].message.content

        invoice = picture("Invoice number: 4711\nTotal: 82 dollars")
        assert "4711" in answer(invoice, "What is the invoice number?")
        assert "82" in answer(invoice, "What is the total?")
        assert "935" in answer(picture("Total: 935 dollars"), "What is the total?")
        for url in ("data:image/png;base64,AAAA", str(client.base_url)):
            with pytest.raises(openai.BadRequestError, match="image"):
                answer(image_part(url), "What is it?")
