"""RapidOCR's real models, on small pages."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageFont

from pagemill.convert.ocr.rapid import Line
from pagemill.convert.ocr.rapid_page import _in_order
from pagemill.convert.ocr.registry import check_ocr
from pagemill.convert.page_text import Word
from pagemill.convert.settings import ScanSettings
from pagemill.errors import UsageError
from pagemill.workers import ONE_THREAD
from tests.support.scans import LINES, encoded, printed, show_through

NOTE = printed(LINES[:2], (820, 190))


def written(size, *texts):
    image = Image.new("L", size, 255)
    for place, text in texts:
        ImageDraw.Draw(image).text(place, text, 0, ImageFont.load_default(22))
    return image


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
async def test_a_page_is_read_upright_with_each_words_box(read, turn):
    [page] = await read(encoded(NOTE.rotate(turn, expand=True)), ocr="rapidocr")
    assert (page.markdown, page.rotation, page.flags) == ("\n".join(LINES[:2]), turn, [])
    assert (page.width, page.height, page.converter.split()[0]) == (*NOTE.size, "rapidocr")
    boxes = {page.markdown[word["start"] : word["end"]]: word["box"] for word in page.words}
    font = ImageFont.load_default(32)
    left, top, right, bottom = boxes["office"]
    assert (left, right) == pytest.approx([50 + font.getlength(LINES[0][:end]) for end in (12, 18)], abs=10)
    assert 50 < top < 75 < bottom < 110


async def test_a_price_stays_with_its_item_on_a_skewed_receipt(read):
    rows = [("Bread", "2", "4.80"), ("Butter", "1", "3.15"), ("Honey", "7", "12.00"), ("Amount to pay", "", "19.95")]
    cells = [
        ((x, 50 + 32 * at), text) for at, row in enumerate(rows) for x, text in zip((30, 330, 560), row, strict=True)
    ]
    slip = written((660, 260), ((30, 15), "The little shop beside the old lighthouse"), *cells)
    [page] = await read(encoded(slip.rotate(3, Image.Resampling.BICUBIC, fillcolor=255)), ocr="rapidocr")
    assert [line.split() for line in page.markdown.splitlines()[1:]] == [" ".join(row).split() for row in rows]


async def test_columns_of_prose_are_read_one_after_the_other(read):
    lines = [f"{word} boats leave the harbour" for word in ("Green", "Brown", "Large", "Small", "Other", "Seven")]
    cells = [((20 + 380 * (at // 3), 20 + 28 * (at % 3)), line) for at, line in enumerate(lines)]
    [page] = await read(encoded(written((740, 130), *cells)), ocr="rapidocr")
    assert page.markdown.split() == " ".join(lines).split()


async def test_show_through_is_no_text_and_tesseract_is_not_needed(read, no_tesseract):
    [page] = await read(encoded(show_through(40).crop((400, 40, 1000, 300))), ocr="rapidocr")
    assert page.status == "empty"


async def test_a_language_that_it_cannot_read_stops_the_run(read):
    check_ocr(ScanSettings(ocr="rapidocr", languages=["deu+jpn"]))
    with pytest.raises(UsageError, match="RapidOCR cannot read rus, ara: use `ocr: tesseract`"):
        await read(encoded(NOTE), ocr="rapidocr", languages="rus+eng+ara")


def test_the_missing_extra_is_named(monkeypatch):
    monkeypatch.setattr("pagemill.gateway.engines.extras.find_spec", lambda name: None)
    with pytest.raises(UsageError, match=r"pip install -e '.\[rapidocr\]'"):
        check_ocr(ScanSettings(ocr="rapidocr"))


def test_it_loads_once_and_needs_no_network_thread_or_display():
    code = """
import os, socket, psutil
from pagemill.convert.ocr import rapid
from tests.support.scans import printed
socket.socket.connect = socket.getaddrinfo = None
image = printed(["Paid in full"], (300, 120))
for _ in range(2):
    assert [line.text for line in rapid.read_lines(image, rapid.find_lines(image))] == ["Paid in full"]
assert rapid._engine.cache_info().misses == 1 and os.environ["ORT_DISABLE_TELEMETRY"] == "1"
assert psutil.Process().num_threads() == 1
assert not any("libGL" in one.path for one in getattr(psutil.Process(), "memory_maps", list)())
"""
    subprocess.run([sys.executable, "-c", code], check=True, env=os.environ | ONE_THREAD)


def test_columns_that_a_caption_cuts_up_are_read_whole():
    def line(text, left, right, row):
        quad = np.array([(left, 0), (right, 0), (right, 24), (left, 24)], np.float32) + np.array([0, 24 * row])
        return Line(quad, text, 1, [(Word(text, (left, 24 * row, right, 24 * row + 24)), True)])

    texts = [[f"{side} column, line {row:02} of the page" for row in range(18)] for side in ("left", "right")]
    inset = [100 * (5 <= row < 13) for row in range(18)]
    lines = [line(text, 0, 400 - inset[row], row) for row, text in enumerate(texts[0])]
    lines += [line(text, 440 + inset[row], 840, row) for row, text in enumerate(texts[1])]
    read = [word.text for word in _in_order([*lines, line("Roofs", 360, 480, 7)])]
    assert [text for text in read if text != "Roofs"] == texts[0] + texts[1]
