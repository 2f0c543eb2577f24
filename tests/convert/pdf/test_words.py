"""What a page shows of its words: not the covered or the doubled, and the struck and the raised as such."""

import pytest

from tests.support.typeset import japanese, markdown_of, pages_of, set_text, width_of

OLD, NEW = set_text(50, 700, "Due on 3 May 2031 by cheque"), set_text(84, 700, "9 June 2032")


@pytest.mark.parametrize("colour", ["1 g", "0.9 0.9 0.7 rg"])
def test_a_patch_replaces_the_words_beneath_it(colour):
    assert markdown_of(f"{OLD} q {colour} 83 697 54.5 12 re f Q {NEW}") == "Due on 9 June 2032 by cheque"


def test_a_redaction_hides_its_words():
    assert markdown_of(f"{OLD} 83 697 54.5 12 re f") == "Due on by cheque"


def test_a_patch_may_be_a_picture():
    patch = "q 54.5 0 0 12 83 697 cm BI /W 1 /H 1 /BPC 8 /CS /G /F /AHx ID ff> EI Q"
    assert "May" not in markdown_of(f"{OLD} {patch} {NEW}")


@pytest.mark.parametrize(
    "paint",
    [
        "/Half gs 1 1 0 rg 40 690 200 30 re f",
        "/Marker gs 1 1 0 rg 40 690 200 30 re f",
        "0 0 20 20 re W n 1 g 40 690 200 30 re f",
        "1 g 40 690 200 30 re 45 693 190 24 re f*",
    ],
    ids=["see-through", "highlighter", "clipped away", "frame"],
)
def test_paint_that_lets_the_words_show_hides_nothing(paint):
    assert markdown_of(f"{OLD} q {paint} Q") == "Due on 3 May 2031 by cheque"


def test_white_words_count_only_on_a_dark_ground():
    white = "1 g " + set_text(50, 650, "Approve this") + set_text(50, 600, "Terms")
    assert markdown_of(f"{OLD} 40 595 100 20 re f {white}").split("\n\n") == ["Due on 3 May 2031 by cheque", "Terms"]


def test_the_invisible_text_of_an_earlier_ocr_is_kept():
    assert markdown_of(f"1 g 3 Tr {OLD}") == "Due on 3 May 2031 by cheque"


@pytest.mark.parametrize("offset", [(0, 0), (0.4, 0), (1, -1)])
def test_a_page_stamped_onto_itself_is_read_once(offset):
    lines = [f"Row {n} had had 11 1 1 keels" for n in range(9)]
    layers = [set_text(50 + dx, 700 - 12 * n + dy, line) for dx, dy in [(0, 0), offset] for n, line in enumerate(lines)]
    assert markdown_of("".join(layers)) == "\n".join(lines)


def test_letters_drawn_twice_one_by_one():
    text = "Total 1100"
    places = [50 + width_of(text[:at]) for at in range(len(text))]
    commands = [set_text(x + dx, 700, letter) for x, letter in zip(places, text, strict=True) for dx in (0, 0.8)]
    assert markdown_of("".join(commands)) == text


@pytest.mark.parametrize(
    ("before", "struck", "after"),
    [("Now ", "24.00 each", " 19.00"), ("within ", "ten", "six days"), ("", "The whole line.", ""), ("a ", "b", ", c")],
)
@pytest.mark.parametrize("pen", ["{0} 703 m {1} 703 l S", "{0} 702.5 {2} 0.7 re f"])
def test_struck_words_are_marked(before, struck, after, pen):
    left, width = 50 + width_of(before), width_of(struck)
    commands = set_text(50, 700, before + struck + after) + pen.format(left, left + width, width)
    assert markdown_of(commands) == f"{before}~~{struck}~~{after}"


def test_a_reviewers_strike_out_is_marked():
    note = "<< /Subtype /StrikeOut /Rect [50 697 69 709] /QuadPoints [50 709 69 709 50 697 69 697] >>"
    assert markdown_of(OLD, entries=f"/Annots [{note}]").startswith("~~Due~~ on")


@pytest.mark.parametrize("line", ["50 698.5 m 180 698.5 l S", "20 703 m 590 703 l S"], ids=["underline", "grid line"])
def test_other_lines_strike_nothing(line):
    assert markdown_of(OLD + line) == "Due on 3 May 2031 by cheque"


@pytest.mark.parametrize(
    ("before", "small", "rise", "after", "expected"),
    [
        ("cost $4,200", "1", 4, " in all", "cost $4,200^1 in all"),
        ("2 x 10", "-3", 4, " mol", "2 x 10^-3 mol"),
        ("25 m", "2", 3.3, ".", "25 m^2."),
        ("10", "3", 4, "5", "10^3 5"),
        ("the 21", "st", 4, " day", "the 21st day"),
        ("H", "2", -2, "O", "H2O"),
        ("101", "2", -2, " is five", "101_2 is five"),
        ("", "7", 4, "12 boats were counted", "7 12 boats were counted"),
        ("S", "MALL", 0, " capitals", "SMALL capitals"),
    ],
)
def test_a_raised_figure_does_not_join_the_number(before, small, rise, after, expected):
    commands = f"BT 50 700 Td /F 10 Tf ({before}) Tj /F 6.5 Tf {rise} Ts ({small}) Tj /F 10 Tf 0 Ts ({after}) Tj ET"
    assert markdown_of(commands) == expected


def test_a_drop_capital_is_part_of_its_word():
    rest = "".join(set_text(76, 700 - 12 * n, line) for n, line in enumerate(["ver the bar the sea", "was calm"]))
    assert markdown_of(set_text(50, 686, "O", 33) + rest).startswith("Over the bar the sea")


@pytest.mark.parametrize(
    ("drawn", "expected"),
    [
        ("[(M) -111 (\xa8) 444 (uller, Espa) -111 (\u02dc) 444 (na)] TJ", "Müller, España"),
        ("[(gar) -83 (\xb8) 416 (con, cafe) 444 (\xb4) -111 ( noir)] TJ", "garçon, café noir"),
        ("[(voil) -111 (`) 444 (a ) -111 (`) 444 (a Paris)] TJ", "voilà à Paris"),
        ("[(une ) -167] TJ 2.5 Ts (\xb4) Tj 0 Ts [500 (Ecole)] TJ", "une École"),
        ("(it\xb4s `code` and x^y ~a) Tj", "it´s `code` and x^y ~a"),
    ],
)
def test_an_accent_joins_only_the_letter_beneath_it(drawn, expected):
    assert markdown_of(f"BT /F 10 Tf 50 700 Td {drawn} ET") == expected


COLUMNS = ["朝の船は七時に出ます", "切符は港で買えます", "雨天中止"]


@pytest.mark.parametrize("pitch", [12, 14, 17])
@pytest.mark.parametrize("step", [1, -1])
def test_vertical_writing_is_read_from_the_right(pitch, step):
    places = list(enumerate(COLUMNS))[::step]
    marks = [(300 - 22 * n, 700 - pitch * at, mark) for n, text in places for at, mark in enumerate(text)]
    assert japanese(marks) == "\n".join(COLUMNS)


def test_a_font_that_writes_downwards():
    assert japanese([(300 - 20 * n, 700, text) for n, text in enumerate(COLUMNS)], "V") == "\n".join(COLUMNS)


def test_a_tables_column_of_single_characters_is_not_vertical_writing():
    names, marks = ["山田太郎", "佐藤花子", "鈴木一郎", "高橋春子", "田中次郎"], "男女男女男"
    cells = [(x, 700 - 16 * n, text) for x, texts in ((50, names), (200, marks)) for n, text in enumerate(texts)]
    assert "男女" not in japanese(cells)


def test_a_slanted_stamp_stays_out_of_the_text_beneath_it():
    stamp = "BT /F 30 Tf 0.7 0.7 -0.7 0.7 60 670 Tm (PAID IN FULL) Tj ET "
    assert markdown_of(stamp + OLD) == "Due on 3 May 2031 by cheque\n\nPAID IN FULL"


@pytest.mark.parametrize("rotate", [0, 90])
def test_each_word_has_its_own_box(rotate):
    commands = set_text(50, 700, "Ask the har-") + set_text(50, 688, "bour master")
    [page] = pages_of(commands, entries=f"/Rotate {rotate}")
    boxes = {page.markdown[word["start"] : word["end"]]: word["box"] for word in page.words}
    assert list(boxes) == ["Ask", "the", "har", "bour", "master"]
    assert boxes["master"] == pytest.approx([50 + width_of("bour "), 96.2, 50 + width_of("bour master"), 106], abs=0.2)


def test_a_sparse_page_that_is_drawn_glyph_by_glyph_keeps_its_words():
    rows = [(f"Card {number}", f"{number}4.89") for number in range(1, 9)]
    glyphs = [
        set_text(left + width_of(text[:at]), 700 - 14 * line, mark)
        for line, row in enumerate(rows)
        for left, text in zip((50, 500), row, strict=True)
        for at, mark in enumerate(text)
        if mark != " "
    ]
    assert markdown_of("".join(glyphs)).splitlines() == list(map(" ".join, rows))


def test_small_cents_on_the_line_stay_apart():
    assert markdown_of(set_text(50, 700, "19", 20) + set_text(50 + width_of("19", 20), 700, "99 EUR")) == "19 99 EUR"
