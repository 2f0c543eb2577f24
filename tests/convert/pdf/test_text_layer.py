import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagemill.convert.lines import compounds, join_lines, unbroken
from pagemill.convert.page_text import Block
from pagemill.convert.pdf.bidi import logical_order, logical_word
from pagemill.convert.pdf.order import reading_order
from pagemill.convert.pdf.pieces import Piece
from tests.support.scans import LINES, TEXT, column, pdf, text_at

TITLE, FOOTER = "Notes for the visitors to our small and sheltered harbour", "Page 7"
COLUMNS = [[f"{name} column, line {row} of the page" for row in range(8)] for name in ("left", "middle", "right")]


def words(page):
    return " ".join(page.markdown.split())


def drawn(order):
    columns = [column(50 + 180 * at, 680, lines) for at, lines in enumerate(COLUMNS)]
    title, footer = text_at(50, 720, TITLE, 18), text_at(50, 40, FOOTER)
    commands = {
        "in order": [title, *itertools.chain(*columns), footer],
        "across the page": [title, *itertools.chain(*zip(*columns, strict=True)), footer],
        "right to left": [footer, *itertools.chain(*columns[::-1]), title],
    }
    return "".join(commands.get(order) or random.Random(1).sample(commands["in order"], 26))


@pytest.mark.parametrize("order", ["in order", "across the page", "right to left", "shuffled"])
async def test_columns_are_in_reading_order_however_they_are_drawn(read, order):
    [page] = await read(pdf(drawn(order)))
    assert words(page) == " ".join(["##", TITLE, *itertools.chain(*COLUMNS), FOOTER])
    assert [block["label"] for block in page.blocks] == ["SectionHeader", "Text", "Text", "Text", "Text"]


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize(
    ("matrix", "upright"), [("1 0 0 1 0 0", 0), ("0 1 -1 0 800 0", 90), ("-1 0 0 -1 800 800", 180)]
)
async def test_turned_text_is_read_upright(read, rotate, matrix, upright):
    [page] = await read(pdf(f"{matrix} cm {drawn('in order')}", size=(800, 800), page_entries=f"/Rotate {rotate}"))
    assert words(page) == " ".join(["##", TITLE, *itertools.chain(*COLUMNS), FOOTER])
    assert page.rotation == (upright - rotate) % 360
    assert page.blocks[0]["box"][:2] == pytest.approx([50, 66], abs=1)


@pytest.mark.parametrize("by_rows", [True, False])
async def test_a_tables_rows_stay_together(read, by_rows):
    rows = [(f"Mooring rope, size {n}", str(n), f"{n}2.50") for n in range(1, 8)]
    columns = [column(x, 700, cells) for x, cells in zip((50, 300, 400), zip(*rows, strict=True), strict=True)]
    [page] = await read(pdf("".join(itertools.chain(*(zip(*columns, strict=True) if by_rows else columns)))))
    assert page.markdown.splitlines()[2:] == [f"| {' | '.join(row)} |" for row in rows]
    assert page.blocks[0]["label"] == "Table"


async def test_wrapped_cells_stay_whole(read):
    cells = [
        [f"row {row} side {side} has words on line {n}" for n in range(3)] for row in range(3) for side in range(2)
    ]
    commands = [column(50 + 250 * (at % 2), 700 - 42 * (at // 2), cell) for at, cell in enumerate(cells)]
    [page] = await read(pdf("".join(itertools.chain(*commands))))
    assert words(page) == " ".join(itertools.chain(*cells))


async def test_a_late_mark_disturbs_only_its_own_line(read):
    buyer, carrier = ["Bill to", "Petrel Ltd", "Quay Street"], ["Ship to", "Berth 12", "North Wall"]
    late = text_at(300, 600, "signed") + text_at(50, 600, "Date")
    [page] = await read(pdf("".join(column(50, 700, buyer) + column(400, 700, carrier)) + late))
    assert words(page) == " ".join([*buyer, *carrier, "Date signed"])


async def test_values_printed_onto_a_form_follow_their_labels(read):
    [page] = await read(pdf("".join(column(50, 700, ["Boat:", "Berth:"]) + column(150, 700, ["Petrel", "12"])[::-1])))
    assert page.markdown == "Boat: Petrel\nBerth: 12"


async def test_what_was_typed_into_a_form_field_is_read(read):
    look = "BT /F 10 Tf 2 4 Td (Petrel) Tj ET"
    objects = [
        b"<< /Type /Annot /Subtype /Widget /FT /Tx /T (boat) /V (Petrel) /F 4 "
        b"/Rect [98 696 200 712] /AP << /N 5 0 R >> >>",
        f"<< /Subtype /Form /BBox [0 0 102 16] /Resources << /Font << /F 3 0 R >> >> /Length {len(look)} >>\n"
        f"stream\n{look}\nendstream".encode(),
    ]
    form = {"page_entries": "/Annots [4 0 R]", "catalog_entries": "/AcroForm << /Fields [4 0 R] >>"}
    [page] = await read(pdf(text_at(50, 700, "Boat:"), extra_objects=objects, **form))
    assert page.markdown == "Boat: Petrel"


async def test_hyphens_are_closed_and_text_off_the_page_is_left_out(read):
    [page] = await read(pdf("".join(column(50, 700, ["Ask the har-", "bour master."])) + text_at(900, 700, "cut")))
    assert words(page) == "Ask the harbour master."


async def test_figures_alone_are_a_sound_layer(read):
    rows = [f"2031-0{n}-1{n} {n}4.20 -{n}.5% ({n}00) ........ {n}" for n in range(1, 9)]
    [page] = await read(pdf("".join(column(50, 700, rows))))
    assert (page.converter.split()[0], words(page)) == ("text-layer", " ".join(rows))


async def test_a_text_layer_needs_no_tesseract(read, no_tesseract):
    pages = await read(pdf("".join(column(50, 700, LINES)), "", text_at(300, 40, "3")))
    assert [(page.status, words(page)) for page in pages] == [("ok", TEXT), ("empty", ""), ("ok", "3")]


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["a har-", "bour wall"], "a harbour\nwall"),
        (["the Anglo-", "Saxon"], "the Anglo-Saxon"),
        (["well-known and well-", "known"], "well-known and well-known"),
        (["pages 10-", "12"], "pages 10-\n12"),
        (["Total -", "paid"], "Total -\npaid"),
        (["INV-", "ABC"], "INV-\nABC"),
        (["Ha\u00ad", "fen\u00admeister"], "Hafenmeister"),
    ],
)
def test_words_split_by_a_line_break(lines, text):
    assert join_lines(lines, compounds(lines)) == text


def test_a_caption_between_two_halves_of_a_sentence_goes_last():
    first = Block("Text", (0, 0, 90, 400), "The boats come in\nwith the")
    footer, caption = Block("Text", (0, 420, 90, 430), "Page 7"), Block("Text", (60, 300, 140, 320), "The quay.")
    rest = Block("Text", (110, 0, 200, 400), "evening tide, and\nleave at dawn.")
    assert unbroken([first, footer, caption, rest]) == [first, rest, caption, footer]
    assert unbroken([rest, footer, caption, first]) == [rest, footer, caption, first]


def logical_line(words):
    return " ".join(words[at] for at in logical_order(words))


def test_right_to_left_text_is_in_logical_order():
    assert logical_word(list("שלום"), [30, 20, 10, 0]) == logical_word(list("שלום"[::-1]), [0, 10, 20, 30]) == [*"שלום"]
    assert logical_word(["س", "ا", "ل", "م"], [20, 10, 10, 0]) == list("سلام")
    assert logical_line(["עולם", "New", "York", "12", "שלום", "לכם"]) == "לכם שלום 12 New York עולם"
    assert logical_line(["say", "עולם", "שלום", "to", "everyone"]) == "say שלום עולם to everyone"


@given(st.lists(st.tuples(*[st.integers(0, 40)] * 3, st.integers(0, 1)), max_size=60))
def test_ordering_loses_and_repeats_nothing(places):
    pieces = [
        Piece(f"{n} " + "word " * length, 15 * x, 12 * y, 15 * x + 5 * length, 12 * y + 10, 10, turn)
        for n, (x, y, length, turn) in enumerate(places)
    ]
    assert sorted(piece.text for piece in reading_order(pieces)) == sorted(piece.text for piece in pieces)


@pytest.mark.parametrize(
    ("lines", "text"),
    [
        (["to anna.meier-", "schulz@ex.com today"], "to anna.meier-schulz@ex.com\ntoday"),
        (["https://my-", "shop.example"], "https://my-shop.example"),
        (["INV-", "2024-", "0042"], "INV-2024-0042"),
        (["on 2024-", "03-15."], "on 2024-03-15."),
        (["Rent 850,00-", "15 May"], "Rent 850,00-\n15 May"),
        (["TOTAL-", "12.00"], "TOTAL-\n12.00"),
    ],
)
def test_an_address_or_a_code_keeps_the_hyphen_that_ends_its_line(lines, text):
    assert join_lines(lines, set()) == text
