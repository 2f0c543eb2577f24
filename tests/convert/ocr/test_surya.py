"""Surya's real prompts and parsers, with a scripted model, and through the gateway on the simulator."""

import json
import subprocess
import sys
from types import SimpleNamespace

import pytest
from PIL import Image, ImageDraw

from benchmarks.tools.vllm_sim import report
from pagemill.convert.ocr import surya_package
from pagemill.errors import ServerError
from pagemill.gateway.client import GatewayClient
from pagemill.gateway.engines.settings import Server, ServerSettings
from pagemill.gateway.lease import lease
from pagemill.gateway.types import Reply
from pagemill.status import Status
from tests.support.scans import LINES, column, encoded, full_page, pdf, printed, show_through
from tests.support.simulator import running_simulator

pytestmark = pytest.mark.surya

PAGE = encoded(full_page(1))
LOOP = Reply(content="<p>" + "and so on " * 40, finish_reason="length")
CUT = Reply(content="<p>Dear sir, we", finish_reason="length")


def said(content):
    return Reply(content=content, finish_reason="stop")


def layout(*labels):
    boxes = (f"50 {20 + 160 * at} 950 {160 + 160 * at}" for at in range(6))
    return said(json.dumps([{"label": label, "bbox": next(boxes), "count": 50} for label in labels]))


class Script:
    """A client that gives these replies in turn."""

    info = SimpleNamespace(slots=4, model="surya")

    def __init__(self, *replies):
        self.replies, self.bodies, self.fresh = list(replies), [], []

    async def chat(self, body, *, fresh, **_):
        self.bodies.append(body)
        self.fresh.append(fresh)
        if isinstance(reply := self.replies.pop(0), Exception):
            raise reply
        return reply


@pytest.fixture
def surya(read):
    async def run(*replies, data=PAGE, **settings):
        script = Script(*replies)
        [page] = await read(data, script, ocr="gpu", **settings)
        assert script.replies == []
        return page, script

    return run


async def test_blocks_become_markdown_with_their_labels_and_boxes(surya):
    table = "<table><tr><th>Boat</th><th>Fee</th></tr>" + "<tr><td>Petrel</td><td>4</td></tr>" * 40 + "</table>"
    replies = "```html\n<h2>Fees</h2>\n```", "<p>If <math>a<b</math> <input type='checkbox' checked/>paid</p>", table
    page, script = await surya(layout("Section-Header", "Image", "Text", "Table"), *map(said, replies))
    assert page.markdown.startswith("## Fees\n\nIf $a<b$ [x] paid\n\n|")
    assert (page.status, page.flags, page.markdown.count("Petrel")) == ("ok", [], 40)
    assert [block["label"] for block in page.blocks] == ["SectionHeader", "Picture", "Text", "Table"]
    assert page.blocks[0]["box"] == pytest.approx(
        [0.05 * page.width, 0.02 * page.height, 0.95 * page.width, 0.16 * page.height], abs=0.1
    )
    assert script.bodies[0]["response_format"]["json_schema"]["schema"]["type"] == "array"
    assert script.bodies[1]["max_tokens"] == 150
    assert script.bodies[1]["messages"][0]["content"][0]["image_url"]["url"].startswith("data:image/jpeg")


async def test_full_page_mode_sends_one_request(surya):
    reply = said('<div data-label="Caption" data-bbox="0 0 1000 500"><p>Fees</p></div>')
    page, script = await surya(reply, ocr_mode="page", image_format="png", ocr_max_tokens=900)
    assert (page.markdown, page.blocks[0]["label"], script.bodies[0]["max_tokens"]) == ("Fees", "Caption", 900)
    assert script.bodies[0]["messages"][0]["content"][0]["image_url"]["url"].startswith("data:image/png")


@pytest.mark.parametrize(
    ("replies", "status"),
    [
        ([Reply(Status.SERVER_ERROR, "HTTP 500")], "server_error"),
        ([layout("Text", "Text"), said("<p>one</p>"), Reply(Status.TIMEOUT, "too slow")], "timeout"),
        ([layout("Text"), CUT, CUT], "cut_off"),
        ([CUT, CUT], "cut_off"),
        ([said("Sure!"), said("[1]")], "not_json"),
        ([layout("Text"), said("")], "off_schema"),
    ],
)
async def test_a_failure_is_never_an_empty_success(surya, replies, status):
    page, _ = await surya(*replies)
    assert (page.status, page.markdown) == (status, None)
    assert page.error


async def test_a_lost_server_stops_the_run(surya):
    with pytest.raises(ServerError):
        await surya(layout("Text", "Text"), Reply(Status.TIMEOUT, "too slow"), ServerError("gone"))


@pytest.mark.parametrize("first", [LOOP, CUT])
async def test_a_bad_reply_is_asked_again_with_more_room(surya, first):
    page, script = await surya(layout("Text"), first, said("<p>Dear sir</p>"))
    assert (page.markdown, page.flags, script.fresh) == ("Dear sir", [], [False, False, True])
    assert script.bodies[2]["max_tokens"] > script.bodies[1]["max_tokens"]
    assert script.bodies[2]["temperature"] > script.bodies[1]["temperature"] == 0


async def test_a_reply_that_loops_again_is_kept_and_flagged(surya):
    page, _ = await surya(layout("Text"), LOOP, LOOP)
    assert (page.status, page.flags, page.markdown.count("and so on")) == ("ok", ["repetition"], 40)


async def test_a_short_loop_that_ends_by_itself_is_asked_again_and_flagged(surya):
    dozen = said("<p>Corvid Mutual<br/>12 Weir Street<br/>Thirsk YO7 1AA</p>" * 12)
    assert (await surya(layout("Text"), dozen, dozen))[0].flags == ["repetition"]


async def test_a_page_over_the_cap_is_flagged(surya):
    page, _ = await surya(layout("Text", "Image", "Text", "Text"), said("a"), said("b"), max_blocks=2)
    assert (page.markdown, page.flags, len(page.blocks)) == ("a\n\nb", ["too_many_blocks"], 4)


async def test_text_seen_on_bare_paper_is_not_asked_for(surya):
    page, _ = await surya(layout(*["Text"] * 6), said("Paid"), data=encoded(printed(["Paid in full"], (1200, 1600))))
    assert len(page.blocks) == 1


async def test_a_page_whose_layout_is_empty_is_read_as_one_block(surya):
    page, _ = await surya(layout(), said("<p>Dear sir</p>"))
    assert (page.markdown, page.blocks[0]["box"]) == ("Dear sir", [0, 0, page.width, page.height])


async def test_a_turned_page_is_sent_upright(surya):
    page, _ = await surya(layout("Text"), said("a"), data=encoded(full_page(1).rotate(90, expand=True)))
    assert (page.rotation, page.width, page.height) == (90, *full_page(1).size)


async def test_blank_leaves_and_text_layers_never_reach_the_model(surya):
    blot = Image.new("L", (1200, 1600), 255)
    ImageDraw.Draw(blot).ellipse((500, 500, 512, 514), 0)
    for leaf in (show_through(25), show_through(60, blur=0.8), blot):
        assert (await surya(data=encoded(leaf)))[0].status == "empty"
    assert (await surya(data=pdf("".join(column(50, 700, LINES)))))[0].status == "ok"


async def test_surya_needs_no_tesseract(surya, no_tesseract):
    assert (await surya(layout("Text"), said("a")))[0].markdown == "a"


async def test_many_pages_fill_exactly_the_servers_slots(read, tmp_path):
    log, scans = tmp_path / "log", pdf(*(("", full_page(number)) for number in range(12)))
    with running_simulator(log, "--max-num-seqs", "64", speed=2) as url:
        settings = ServerSettings(model="m", url=url, max_in_flight=16, idle_stop_s=0)
        with lease(Server("gpu", settings, tmp_path, tmp_path / "state", "surya")) as endpoint:
            async with GatewayClient(endpoint) as client:
                pages = await read(scans, client, ocr="gpu", dpi=100)
    assert [page.markdown for page in pages] == ["\n\n".join(["simulated block"] * 6)] * 12
    assert report([log])["peak_in_flight_per_replica"] == 16


def test_our_defaults_are_suryas_and_workers_do_not_import_torch():
    def python(code):
        return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()

    names = ["SURYA_MAX_TOKENS_LAYOUT", "SURYA_MAX_TOKENS_BLOCK_CEILING", "SURYA_MAX_TOKENS_FULL_PAGE", "BBOX_SCALE"]
    ours = surya_package.LAYOUT_TOKENS, surya_package.BLOCK_TOKENS, surya_package.PAGE_TOKENS, surya_package.BOX_SCALE
    theirs = python(f"from surya.settings import settings; print(*(getattr(settings, name) for name in {names}))")
    assert tuple(map(int, theirs)) == ours
    assert "torch" not in python(f"import sys, {surya_package.__name__} as s; s.surya(); print(*sys.modules)")
