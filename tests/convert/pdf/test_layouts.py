"""Paragraphs, headings and reading order on pages that are not plain columns of prose."""

import re

import pytest

from pagemill.convert.pdf.patterns import is_figure
from tests.support.typeset import Style, markdown_of, pages_of, set_table, set_text, tables_of, width_of

PROSE = [
    "Every boat that stays in the harbour overnight is entered in the book by the",
    "warden, who walks along the quays at dusk and again before the fleet sails",
    "in the morning.",
]


def lines(x, y, texts, size=10, pitch=12, font="F"):
    return "".join(set_text(x, y - pitch * row, text, size, font) for row, text in enumerate(texts))


def headings(markdown):
    return re.findall("^#+ (.*)", markdown, re.MULTILINE)


def test_a_heading_above_a_lettered_item():
    commands = set_text(50, 700, "Waste", font="B") + lines(50, 687, [f"c. {PROSE[0]}", *PROSE[1:]])
    assert headings(markdown_of(commands)) == ["Waste"]


@pytest.mark.parametrize(("line", "count"), [("Rules for Visiting Boats", 1), ("Thank you for asking", 0)])
def test_a_title_in_the_type_of_the_text(line, count):
    assert headings(markdown_of(set_text(50, 700, line) + lines(50, 675, PROSE))) == [line] * count


def test_the_name_of_an_axis_is_no_heading():
    chart = set_text(200, 500, "Length of stay", font="B") + set_text(50, 480, "Source: the warden's book")
    assert headings(markdown_of(lines(50, 700, PROSE) + chart)) == []


def test_a_tight_caption_does_not_break_up_open_paragraphs():
    caption = lines(400, 600, ["Boats", "at the", "north", "quay", "in the", "early", "spring"], size=8, pitch=9)
    assert "\n".join(PROSE) in markdown_of(lines(50, 700, PROSE, pitch=16) + caption).split("\n\n")


def test_notes_and_a_caption_stay_out_of_a_sentence_that_changes_column():
    left = ["The warden walks along the quays at dusk", *["and counts the boats that lie at the wall and"] * 4]
    right = [*["writes their names in the book of the port and"] * 4, "then goes home."]
    note = ["and was rebuilt in stone after the great storm, as the minutes say,"] * 6
    commands = [
        lines(50, 500, left, size=11, pitch=13),
        lines(50, 420, [*note, "7 The book is kept in the town hall, where anybody may ask for it."], 8, 10),
        lines(320, 500, right, size=11, pitch=13),
        lines(350, 535, ["The north quay at low water,", "seen from the tower."], 8, 10),
    ]
    text = " ".join(markdown_of("".join(commands)).split())
    assert text.startswith(" ".join(["The north quay at low water, seen from the tower.", *left, *right, note[0]]))


def test_panels_are_read_one_by_one_under_their_titles():
    panels = {
        "Moorings": ["There is deep water", "at every state of the tide."],
        "Repairs": ["Our crane lifts boats", "of up to ten tonnes."],
        "Stores": ["We sell rope, paint", "and charts until late."],
    }
    places = list(zip((50, 240, 430), panels, strict=True))
    titles = [set_text(x, 700, title, 14) for x, title in places]
    texts = [lines(x, 655, panels[title], 12, 15) for x, title in places]
    parts = [part for title, text in panels.items() for part in (f"### {title}", "\n".join(text))]
    assert markdown_of("".join(titles + texts)).split("\n\n") == parts


def test_labels_with_their_values_are_no_panels():
    rows = [("Name of the boat", "Petrel of Stromness"), ("Port of registry", "Kirkwall in Orkney")]
    cells = ((x, 700 - 14 * at, text) for at, row in enumerate(rows) for x, text in zip((50, 250), row, strict=True))
    assert markdown_of("".join(set_text(*cell) for cell in cells)).splitlines() == [" ".join(row) for row in rows]


def test_a_note_mark_that_is_raised_high_stays_in_its_line():
    end = 50 + width_of("See the tide table")
    commands = set_text(50, 700, "See the tide table") + set_text(end, 707.4, "3", 7) + set_text(end + 7, 700, "first.")
    assert markdown_of(commands) == "See the tide table^3 first."


def test_numbered_formulas_are_no_table():
    rows = [
        ("A ¼ b h", "where", "h > 0", "(4)"),
        ("V ¼ A d", "where", "d > 0", "(5)"),
        ("M ¼ V r", "if", "r > 0", "(6)"),
    ]
    cells = (
        (x, 700 - 20 * at, text)
        for at, row in enumerate(rows)
        for x, text in zip((150, 250, 320, 500), row, strict=True)
    )
    assert tables_of(pages_of("".join(set_text(*cell) for cell in cells))[0]) == []


@pytest.mark.parametrize("text", ["ISO9001", "INV2024", "GPT4", "RAM8K"])
def test_a_name_with_digits_is_no_amount(text):
    assert not is_figure(text)


@pytest.mark.parametrize("text", ["USD100", "NOK 100", "NOK1,250", "ZAR12.50", "100 SEK", "100SEK"])
def test_an_amount_with_the_code_of_its_currency(text):
    assert is_figure(text)


def test_a_statement_of_two_line_entries_keeps_its_columns_on_a_page_with_no_header():
    def entries(numbers):
        for number in numbers:
            amount = f"{number}.50"
            yield [f"{number} May" * (number % 2), "PAYMENT", "", "", ""]
            yield [
                "",
                f"SHOP {number}",
                amount * (number % 4 > 0),
                amount * (number % 4 == 0),
                "90.00" * (1 - number % 2),
            ]

    def page(rows):
        places = (50, 130, 330, 410, 490)
        cells = ((x, line, text) for line, row in enumerate(rows) for x, text in zip(places, row, strict=True) if text)
        return "".join(set_text(x, 720 - 18 * line, text, font="FB"[rows[line] is header]) for x, line, text in cells)

    header = ["Date", "Details", "Paid out", "Paid in", "Balance"]
    _, second = pages_of(page([header, *entries(range(11, 19))]), page([*entries(range(19, 27))]))
    [[head, *rows]] = tables_of(second)
    assert head == header and [row[3] for row in rows if row[3]] == ["20.50", "24.50"]


def test_a_ruled_row_stays_one_where_its_date_wraps_into_figures():
    rows = [["Ref", "Date", "Text", "Amount"]]
    rows += [[f"A{day}", f"{day} March 2024", "Goods that take Three Lines up", f"${day}.00"] for day in (15, 16, 17)]
    commands, _ = set_table(rows, [50, 45, 75, 70], {3}, Style(rules="grid", valign=0.5))
    assert tables_of(pages_of(commands)[0]) == [rows]
