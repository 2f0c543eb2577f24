"""Tables, cards, headings and lists."""

import random
import re
from collections import Counter

import pyarrow as pa
import pytest

from pagemill.pipeline.ocr_output import plain_text
from pagemill.rows import PageRow
from pagemill.store.columns import schema_of
from tests.support.scans import LINES, column
from tests.support.typeset import RULES, Style, markdown_of, pages_of, set_table, set_text, tables_of, width_of

HEADER, WIDTHS, FIGURES = ["Date", "Details", "Paid out", "Paid in"], [60, 200, 80, 80], {2, 3}


def placed(rows, xs, top=700, pitch=13, font="F"):
    cells = ((x, top - pitch * n, text) for n, row in enumerate(rows) for x, text in zip(xs, row, strict=False))
    return "".join(set_text(x, y, text, font=font) for x, y, text in cells if text)


def payments(count, paid_in=True):
    return [[f"{n + 1:02} Mar", "Fuel", *[f"{n}1.50", ""][:: -1 if paid_in and n % 2 else 1]] for n in range(count)]


def statement(rows, rules="none", top=740):
    return set_table(rows, WIDTHS, FIGURES, Style(rules), top=top, has_header=rows[0] == HEADER)[0]


def test_amounts_on_the_last_line_of_an_entry():
    lines = [
        HEADER,
        ["02 Mar", "CARD PAYMENT"],
        ["", "QUAY STORES", "12.00"],
        ["", "TRANSFER"],
        ["", "L VARGA", "", "90.00"],
        ["03 Mar", "FEE", "1.00"],
    ]
    assert tables_of(pages_of(placed(lines, [50, 110, 300, 380]))[0]) == [
        [
            HEADER,
            ["02 Mar", "CARD PAYMENT QUAY STORES", "12.00", ""],
            ["", "TRANSFER L VARGA", "", "90.00"],
            ["03 Mar", "FEE", "1.00", ""],
        ]
    ]


def test_columns_made_of_spaces_in_a_fixed_font():
    rows = [HEADER, *payments(4)]
    lines = [[f"{date:8}{details:20}{out:>10}{into:>10}"] for date, details, out, into in rows]
    assert tables_of(pages_of(placed(lines, [50], font="C"))[0]) == [rows]


@pytest.mark.parametrize("rules", RULES)
def test_a_column_that_is_empty_throughout_stays(rules):
    rows = [HEADER, *([date, details, "", out] for date, details, out, _ in payments(3, paid_in=False))]
    assert tables_of(pages_of(statement(rows, rules))[0]) == [rows]


@pytest.mark.parametrize("rules", RULES)
def test_a_table_of_one_row(rules):
    rows = [HEADER, ["02 Mar", "Refund", "", "7.00"]]
    assert tables_of(pages_of(statement(rows, rules))[0]) == [rows]


def test_sections_totals_and_currency_signs_set_apart():
    lines = [
        ["", "", "2031", "", "2030"],
        ["Assets"],
        ["Cash", "$", "1,200", "$", "900"],
        ["Stock", "", "(40)", "", "—"],
    ]
    [table] = tables_of(pages_of(placed([*lines, ["Total", "$", "1,160", "$", "900"]], [50, 270, 300, 370, 400]))[0])
    assert table == [
        ["", "2031", "2030"],
        ["Assets", "", ""],
        ["Cash", "$ 1,200", "$ 900"],
        ["Stock", "(40)", "—"],
        ["Total", "$ 1,160", "$ 900"],
    ]


def test_a_spanning_label_is_repeated_and_a_spanning_amount_is_not():
    rules = "50 640 300 72 re S 50 694 m 350 694 l S 150 676 m 350 676 l S 150 658 m 250 658 l S 50 676 m 150 676 l S"
    rules += " 150 640 m 150 712 l S 250 640 m 250 712 l S"
    rows = [["Boat", "Work", "Fee"], ["Tern", "Paint", "5.00"], ["Petrel", "Hull", "9.00"], ["", "Mast | boom"]]
    [page] = pages_of(placed(rows, [55, 155, 255], pitch=18) + rules)
    assert page.markdown.splitlines()[-2:] == ["| Petrel | Hull | 9.00 |", "| Petrel | Mast \\| boom |  |"]


def test_two_tables_one_above_the_other():
    upper, lower = [HEADER, *payments(3)], [["Date", "Fee", "Rate", "Charged"], ["09 Mar", "Overdraft", "2%", "4.00"]]
    commands, foot = set_table(upper, WIDTHS, FIGURES, Style())
    assert tables_of(pages_of(commands + set_table(lower, WIDTHS, FIGURES, Style(), foot - 14)[0])[0]) == [upper, lower]


def test_a_table_in_one_of_two_columns_of_prose():
    rows = [["Tide", "Hour", "Height"], ["High", "6", "4.1"], ["Low", "12", "0.7"]]
    left = [*column(50, 700, LINES), placed(rows, [50, 130, 200], top=625), *column(50, 570, LINES)]
    [page] = pages_of("".join(left + column(320, 700, LINES * 3)))
    assert [block["label"] for block in page.blocks] == ["Text", "Table", "Text", "Text"]
    assert tables_of(page) == [rows]


@pytest.mark.parametrize("rules", RULES)
@pytest.mark.parametrize("count", [1, 6])
def test_a_continued_table_keeps_its_header_and_its_empty_column(rules, count):
    rest = payments(count, paid_in=False)
    pages = pages_of(
        statement([HEADER, *payments(5)], rules), *[statement(payments(4), rules)] * 5, statement(rest, rules)
    )
    assert tables_of(pages[1]) == [[HEADER, *payments(4)]]
    assert tables_of(pages[-1]) == [[HEADER, *rest]]
    assert pages[-1].markdown[pages[-1].words[0]["start"] :].startswith("01 Mar")


def test_data_is_never_passed_off_as_a_header():
    other = set_table([["Name", "Berths"], ["Petrel", "2"], ["Tern", "4"]], [300, 100], {1}, Style("grid"))[0]
    assert tables_of(pages_of(other, statement(payments(4), "grid"))[1]) == [[[""] * 4, *payments(4)]]


def test_each_cells_words_have_their_own_boxes():
    [page] = pages_of(statement([HEADER, ["02 Mar", "Fuel", "120.00", ""], ["03 Mar", "Fuel", "", "120.00"]], "grid"))
    boxes = [word["box"] for word in page.words if page.markdown[word["start"] : word["end"]] == "120.00"]
    assert [box[2] for box in boxes] == pytest.approx([384, 464], abs=0.2)
    assert boxes[1][1] - boxes[0][1] == pytest.approx(18, abs=0.2)
    assert len(page.words) == 14
    assert pa.array([page.words], schema_of(PageRow).field("words").type).to_pylist()[0][0] == {
        **page.words[0],
        "box": pytest.approx(page.words[0]["box"]),
    }


@pytest.mark.parametrize(
    "cards",
    [
        [
            ["Lieferant", "Nordholz GmbH", "Kaiweg 3", "24103 Kiel"],
            ["Kunde", "Ida Brandt", "Am Deich 12", "25813 Husum"],
        ],
        [
            ["Basic", "One boat", "5 nights", "$9"],
            ["Fleet", "Ten boats", "50 nights", "$29"],
            ["Port", "All", "365 nights", "$99"],
        ],
        [["Sold to", "Ansel Brook", "Thirsk"], ["Deliver to", "Mira Quist", "Oban"]],
        [
            [
                "Oak stool",
                "Turned by hand from a single",
                "piece of oak, and then oiled",
                "twice over with linseed.",
                "Price: 41.00",
            ],
            [
                "Ash bench",
                "Seats three people, and folds",
                "flat for the winter months in",
                "the shed or the boathouse.",
                "Price: 120.00",
            ],
        ],
    ],
)
@pytest.mark.parametrize("by_rows", [True, False])
def test_cards_are_read_one_after_the_other(cards, by_rows):
    columns = [column(50 + 180 * at, 700, card) for at, card in enumerate(cards)]
    commands = [command for group in (zip(*columns, strict=True) if by_rows else columns) for command in group]
    assert markdown_of("".join(commands)) == "\n\n".join(map("\n".join, cards))


@pytest.mark.parametrize(
    "rows",
    [
        [["Name", "Ansel Brook"], ["Street", "4 Mill Lane"], ["Town", "Thirsk"], ["Berth", "12"]],
        [["Subtotal", "113.00"], ["Tax", "22.60"], ["Total", "135.60"]],
        [["1.", "Moor the boat"], ["2.", "Pay the fee"], ["3.", "Ask for a key"]],
        [["Preface", "vii"], ["Tides", "3"], ["Winds", "19"], ["Charts", "40"], ["Index", "88"]],
    ],
    ids=["names and values", "totals", "list", "contents"],
)
def test_what_only_lines_up_is_no_table(rows):
    assert markdown_of(placed(rows, [50, 150])) == "\n".join(map(" ".join, rows))


def test_justified_prose_is_no_table():
    lines = [
        "the boats come in with the tide",
        "Harbour dues follow",
        "Pilots charge separately",
        "and leave again at dawn",
    ]
    spaces = [(170 - width_of(line)) / line.count(" ") for line in lines]
    commands = [
        f"{space} Tw {set_text(50, 700 - 12 * n, line)}"
        for n, (line, space) in enumerate(zip(lines, spaces, strict=True))
    ]
    assert markdown_of("".join(commands)) == "\n".join(lines)


def test_headings_and_lists():
    commands = [
        set_text(50, 740, "Harbour rules", 18),
        set_text(50, 712, "2.1 Mooring", font="B"),
        *column(50, 700, LINES[:2]),
        placed([["•", "Ropes"], ["•", "Fenders, which hang"], ["", "on both sides"]], [50, 65], top=665, pitch=12),
        set_text(50, 610, "Total due: 12.00", font="B"),
        set_text(50, 580, "Table 2: Fees", font="B"),
    ]
    assert markdown_of("".join(commands)).split("\n\n") == [
        "## Harbour rules",
        "### 2.1 Mooring",
        "\n".join(LINES[:2]),
        "- Ropes\n- Fenders, which hang\n  on both sides",
        "Total due: 12.00",
        "Table 2: Fees",
    ]


@pytest.mark.parametrize(
    ("title", "font"), [("Night arrivals", "C"), ("NIGHT ARRIVALS", "F"), ("4.2 Night arrivals", "F")]
)
def test_a_heading_no_larger_than_the_text(title, font):
    commands = [
        set_text(50, 770, "Port handbook", font="B"),
        *column(50, 700, LINES),
        set_text(50, 625, title, font=font),
    ]
    markdown = markdown_of("".join(commands + column(50, 605, LINES)))
    assert re.findall("^#+ (.*)", markdown, re.MULTILINE) == [title]


def test_plain_text_has_none_of_the_marks():
    [page] = pages_of(set_text(50, 760, "Fees", 18) + statement(payments(2), "grid") + set_text(50, 600, "# of boats"))
    assert plain_text(page) == "Fees\n\n01 Mar\tFuel\t01.50\t\n02 Mar\tFuel\t\t11.50\n\n# of boats"


def test_footnotes_follow_both_columns():
    note = set_text(50, 560, "1 As the almanac has it.", 7)
    [page] = pages_of("".join([*column(50, 700, LINES * 2), note, *column(320, 700, LINES * 2)]))
    assert page.markdown.endswith("lifeboat.\n\n1 As the almanac has it.")


def scattered(seed):
    """Words that are all different, on a coarse grid so that they often line up, among random rules and shading."""
    chance = random.Random(seed)
    places = [(x, y) for x in range(chance.randint(2, 6)) for y in range(chance.randint(2, 14))]
    places = [place for place in places if chance.random() < chance.choice([0.5, 0.95])] or places
    forms = ["{}.50", "Item {}", "and {} more", "Name{}:", "{}", "• Point {}", "A much longer text with {}", "${}"]
    commands, numbers = [], [str(number) for number in range(1000, 1000 + len(places))]
    for (x, y), number in zip(chance.sample(places, len(places)) if seed % 2 else places, numbers, strict=True):
        form = forms[(x + seed) % len(forms)] if chance.random() < 0.7 else chance.choice(forms)
        left, top = 20 + 140 * x + chance.choice([0, 0, 0, 4]), 700 - 16 * y + chance.choice([0, 0, 0, 2])
        commands.append(set_text(left, top, form.format(number), chance.choice([8, 10, 10]), chance.choice("FFFB")))
    for _ in range(chance.choice([0, 3, 12])):
        x, y = 15 + 140 * chance.randint(0, 3), 712 - 16 * chance.randint(0, 8)
        box = f"{x} {y} {140 * chance.randint(0, 4)} {-16 * chance.randint(0, 6)} re"
        commands.insert(0, chance.choice([f"{box} S ", f"q 0.9 g {box} f Q "]))
    return "".join(commands), numbers


@pytest.mark.parametrize("start", range(0, 200, 50))
def test_no_layout_loses_a_word_or_counts_an_amount_twice(start):
    for seed in range(start, start + 50):
        commands, numbers = scattered(seed)
        [page] = pages_of(commands, size=(900, 792))
        assert set(re.findall(r"1\d{3}", page.markdown)) == set(numbers), seed
        assert max(Counter(re.findall(r"\d+\.50", page.markdown)).values(), default=1) == 1, seed
