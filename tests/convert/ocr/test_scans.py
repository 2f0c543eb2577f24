"""Real tesseract on pages with known text."""

import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageChops, ImageDraw, ImageOps

from pagemill.convert.images.ink import find_ink
from pagemill.convert.images.raster import Raster
from pagemill.convert.ocr import availability
from pagemill.convert.ocr.reading import Reading
from pagemill.convert.ocr.scan import read_scan
from pagemill.convert.ocr.tesseract import Tesseract, _words
from pagemill.convert.ocr.upright import plainly_upright, turn_needed
from pagemill.tasks.values.similarity import cer
from tests.support.scans import LINES, TEXT, encoded, pdf, printed, show_through, text_at

PAGE = printed()
A4 = (1654, 2339)


def transparent(colour):
    image = Image.new("RGBA", PAGE.size, colour)
    image.putalpha(ImageOps.invert(PAGE))
    return encoded(image)


def from_a_phone():
    exif = Image.Exif()
    exif[0x0112] = 6
    return encoded(PAGE.rotate(90, expand=True).convert("RGB"), "JPEG", exif=exif, quality=90)


def tesseract():
    return Tesseract(["eng"])


SAME_PAGE = {
    "transparent": (transparent("black"), 0),
    "white ink": (transparent("white"), 0),
    "16-bit": (encoded(Image.fromarray(np.asarray(PAGE).astype(np.uint16) * 257), "TIFF"), 0),
    "cmyk": (encoded(PAGE.convert("CMYK"), "JPEG", quality=90), 0),
    "phone": (from_a_phone(), 0),
    "turned left": (encoded(PAGE.rotate(90, expand=True)), 90),
    "turned right": (encoded(PAGE.rotate(270, expand=True)), 270),
    "upside down": (encoded(PAGE.rotate(180)), 180),
    "poster": (pdf(("", PAGE), size=(13500, 6300)), 0),
}


@pytest.mark.parametrize(("data", "rotation"), SAME_PAGE.values(), ids=SAME_PAGE)
async def test_one_page_reads_the_same_however_it_is_saved(read, data, rotation):
    [page] = await read(data)
    assert " ".join(page.markdown.split()) == TEXT
    assert (page.status, page.flags, page.rotation, page.width, page.height) == ("ok", [], rotation, *PAGE.size)
    assert page.blocks[0]["box"][:2] == pytest.approx([50, 67], abs=5)
    assert [block["order"] for block in page.blocks] == list(range(len(page.blocks)))


async def test_a_posters_huge_type_is_read_at_a_smaller_size(read):
    [page] = await read(encoded(PAGE.resize((5400, 2520))))
    assert " ".join(page.markdown.split()) == TEXT
    assert page.width < 2000


async def test_a_thumbnails_type_is_read_at_a_larger_size(read):
    [page] = await read(encoded(PAGE.resize((270, 126), Image.Resampling.LANCZOS)))
    assert cer(page.markdown, TEXT) < 0.02


def test_a_confident_reading_is_the_only_one(monkeypatch):
    calls, run = [], Tesseract._run
    monkeypatch.setattr(Tesseract, "_run", lambda *arguments: calls.append(arguments) or run(*arguments))
    assert read_scan(1, Raster(PAGE), find_ink(PAGE), tesseract()).status == "ok"
    assert len(calls) == 1


async def test_a_receipts_prices_stay_with_their_items(read):
    items = {"Rye bread": "3.40", "Butter": "2.95", "Pears": "4.10", "Coffee": "8.25", "Total": "18.70"}
    receipt = ImageChops.darker(printed(items), printed(items.values(), at=(700, 60)))
    [page] = await read(encoded(receipt))
    assert [line for line in page.markdown.split("\n") if line] == [f"{name} {price}" for name, price in items.items()]


async def test_columns_are_read_one_after_the_other(read):
    left, right = LINES * 3, LINES[::-1] * 3
    halves = [printed(lines, (1300, 700), font_size=22, at=(x, 60)) for lines, x in ((left, 50), (right, 680))]
    [page] = await read(encoded(ImageChops.darker(*halves)))
    assert cer(page.markdown, " ".join(left + right)) < 0.02


@pytest.mark.parametrize(("ink", "paper"), [(20, 90), (250, 180), (230, 30)])
async def test_print_is_read_on_any_shade_of_paper(read, ink, paper):
    [page] = await read(encoded(printed(ink=ink, paper=paper)))
    assert " ".join(page.markdown.split()) == TEXT


async def test_print_in_a_shadow_is_read(read):
    shadow = Image.linear_gradient("L").rotate(90).resize(PAGE.size).point(lambda level: 255 - 0.75 * level)
    [page] = await read(encoded(ImageChops.multiply(PAGE, shadow)))
    assert cer(page.markdown, TEXT) < 0.02


def dirty_leaf():
    leaf = Image.effect_noise(A4, 6).point(lambda level: level + 100)
    draw = ImageDraw.Draw(leaf)
    draw.rectangle((0, 0, 60, A4[1]), 10)
    for x, y in ((300, 500), (900, 1400), (1200, 300)):
        draw.ellipse((x, y, x + 5, y + 4), 30)
    return leaf


BLANK = {
    "white": Image.new("L", A4, 255),
    "black": Image.new("L", A4, 0),
    "one pixel": Image.new("L", (1, 1), 255),
    "show-through": show_through(25),
    "dust, grain and a dark edge": dirty_leaf(),
}


@pytest.mark.parametrize("leaf", BLANK.values(), ids=BLANK)
async def test_a_blank_leaf_is_empty_without_ocr(read, leaf):
    assert find_ink(leaf) is None
    [page] = await read(encoded(leaf, "TIFF"))
    assert (page.status, page.markdown, page.blocks) == ("empty", "", [])


async def test_punched_holes_are_not_letters(read):
    leaf = Image.new("L", (827, 1170), 250)
    for y in (400, 720):
        ImageDraw.Draw(leaf).ellipse((40, y, 64, y + 24), 20)
    [page] = await read(encoded(leaf))
    assert (page.status, page.markdown) == ("empty", "")


async def test_strong_show_through_is_empty(read):
    [page] = await read(encoded(show_through(60, blur=0.8).crop((0, 0, 1000, 420))))
    assert (page.status, page.markdown) == ("empty", "")


@pytest.mark.parametrize(("line", "ink", "flags"), [("Paid", 0, []), ("47", 0, []), (LINES[0], 215, ["faint"])])
async def test_one_short_or_faint_line_is_not_blank(read, line, ink, flags):
    [page] = await read(encoded(printed([line], A4, ink=ink, at=(300, 1900))))
    assert (page.status, page.markdown, page.flags) == ("ok", line, flags)


async def test_a_scan_with_only_a_stamp_as_text_goes_to_ocr(read):
    [page] = await read(pdf((text_at(250, 8, "ARCHIVE 000123", 6), PAGE), size=(324, 151)))
    assert page.converter.startswith("tesseract")
    assert LINES[1] in page.markdown


async def test_a_junk_layer_goes_to_ocr_and_a_sound_one_only_if_asked(read):
    def under_scan(text):
        return pdf(
            ("3 Tr " + "".join(text_at(18, 120 - 20 * row, line, 12) for row, line in enumerate(text)), PAGE),
            size=(324, 151),
        )

    scrambled = ["".join(chr(ord(c) - 29) if c.isalpha() else c for c in line) for line in LINES]
    for data, settings, converter in [
        (under_scan(scrambled), {}, "tesseract"),
        (under_scan(LINES), {}, "text-layer"),
        (under_scan(LINES), {"text_layer": "never"}, "tesseract"),
    ]:
        [page] = await read(data, **settings)
        assert (page.converter.split()[0], " ".join(page.markdown.split())) == (converter, TEXT)


@pytest.mark.parametrize("turn", [0, 90, 180, 270])
def test_the_turn_is_found_for_surya_and_upright_pages_need_no_tesseract(turn):
    raster = Raster(printed(LINES * 2, (900, 700)).rotate(turn, expand=True))
    assert plainly_upright(raster) == (turn == 0)
    assert turn_needed(raster, tesseract()) == turn


@pytest.mark.parametrize(
    ("words", "plain", "text"),
    [(["서", "울", "역"], "서울 역", "서울 역"), (["切符", "は", "A", "4"], "切符 は A 4", "切符は A 4")],
)
def test_words_are_spaced_as_their_script_is(words, plain, text):
    table = "".join(f"5\t1\t1\t1\t1\t{n}\t{n}0\t0\t9\t9\t90\t{word}\n" for n, word in enumerate(words))
    assert [block.text for block in Reading(list(_words(f"{table}{plain}\n"))).blocks()] == [text]


def test_a_turned_page_is_found_with_no_osd_data(monkeypatch, tmp_path):
    listed = subprocess.run([availability.tesseract_program(), "--list-langs"], capture_output=True, text=True).stdout
    (tmp_path / "eng.traineddata").symlink_to(Path(listed.split('"')[1], "eng.traineddata"))
    monkeypatch.setenv("TESSDATA_PREFIX", str(tmp_path))
    monkeypatch.setattr(availability, "_ask", availability._ask.__wrapped__)
    assert availability.tesseract_languages() == ["eng"]
    raster, reader = Raster(printed().rotate(90, expand=True)), Tesseract(["eng"])
    page = read_scan(1, raster, find_ink(raster.image), reader)
    assert (page.markdown.splitlines()[0], page.rotation, turn_needed(raster, reader)) == (LINES[0], 90, 90)
