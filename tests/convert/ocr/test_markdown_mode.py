"""Any vision model as the reader, with scripted replies."""

from types import SimpleNamespace

import pytest
from pydantic import ValidationError

from pagemill.convert.ocr.markdown_steps import PROMPT
from pagemill.convert.ocr.markup import page_markdown
from pagemill.convert.settings import ScanSettings
from pagemill.gateway.types import Reply
from tests.support.scans import LINES, column, encoded, pdf, printed

PAGE = encoded(printed())
ADDRESS = ["Corvid Mutual", "12 Weir Street", "Thirsk"]
LOOP = "\n\n".join(["\n".join(ADDRESS)] * 6)


class Script:
    info = SimpleNamespace(slots=4, model="seer", context_tokens=8192)

    def __init__(self, replies):
        self.replies, self.bodies = list(replies), []

    async def chat(self, body, **_):
        self.bodies.append(body)
        reply = self.replies.pop(0)
        return reply if isinstance(reply, Reply) else Reply(content=reply, finish_reason="stop")


@pytest.fixture
def transcribed(read):
    async def run(*replies, data=PAGE, **settings):
        script = Script(replies)
        [page] = await read(data, script, ocr="gpu", ocr_mode="markdown", **settings)
        assert script.replies == []
        return page, script.bodies

    return run


@pytest.mark.parametrize(("prompt", "sent"), [(None, [PROMPT]), ("Free OCR.", ["Free OCR."]), ("", [])])
async def test_one_request_gives_the_page(transcribed, prompt, sent):
    page, [body] = await transcribed("# Fees\n\nPay *here*.", ocr_prompt=prompt)
    image, *texts = body["messages"][0]["content"]
    assert image["image_url"]["url"].startswith("data:image/jpeg") and [part["text"] for part in texts] == sent
    assert (body["temperature"], body["max_tokens"]) == (0, 4096)
    assert (page.status, page.markdown, page.converter) == ("ok", "# Fees\n\nPay *here*.", "markdown seer")
    assert page.blocks[0]["box"] == [0, 0, 900, 420]


@pytest.mark.parametrize(
    ("reply", "markdown"),
    [
        ("```markdown\r\n# Fees\r\n```", "# Fees"),
        ("<think>Let me see.</think>\nFees", "Fees"),
        ("---\nprimary_language: en\nis_table: False\n---\nFees", "Fees"),
        ("```\na\n```\nand\n```\nb\n```", "```\na\n```\nand\n```\nb\n```"),
        ("<h2>Fees</h2><p>Pay here.</p>", "## Fees\n\nPay here."),
        ("a < b \ud83d", "a < b ?"),
        (
            "Fees\n<table><tr><th>Boat</th><th>Fee</th></tr><tr><td>Petrel</td><td>4</td></tr></table>\nEnd",
            "Fees\n\n| Boat | Fee |\n| --- | --- |\n| Petrel | 4 |\n\nEnd",
        ),
    ],
)
def test_a_reply_loses_its_wrapping(reply, markdown):
    assert page_markdown(reply) == markdown


@pytest.mark.parametrize(
    ("replies", "status"),
    [
        (["", "```\n```"], "off_schema"),
        ([Reply(content="Dear sir, we", finish_reason="length")] * 2, "cut_off"),
        ([Reply("timeout", "too slow")], "timeout"),
    ],
)
async def test_a_failure_is_never_an_empty_success(transcribed, replies, status):
    assert (await transcribed(*replies))[0].status == status


async def test_a_short_loop_is_asked_again_and_then_flagged(transcribed):
    page, _ = await transcribed(LOOP, "Dear sir")
    assert (page.markdown, page.flags) == ("Dear sir", [])
    assert (await transcribed(LOOP, LOOP))[0].flags == ["repetition"]


async def test_a_page_that_really_repeats_itself_is_no_loop(transcribed):
    page, _ = await transcribed(LOOP, data=encoded(printed(ADDRESS * 6, (400, 1100))))
    assert (page.markdown, page.flags) == (LOOP, [])


async def test_a_text_layer_never_reaches_the_model(transcribed):
    assert (await transcribed(data=pdf("".join(column(50, 700, LINES)))))[0].status == "ok"


def test_a_prompt_that_would_go_unused_is_refused():
    with pytest.raises(ValidationError, match="ocr_mode: markdown"):
        ScanSettings(ocr="gpu", ocr_prompt="Read it.")
