import pytest

from pagemill.convert.ocr.repetition import is_loop, short_loop

ROW = "<tr><td>Washer</td><td>0.10</td></tr>"


@pytest.mark.parametrize(
    ("reply", "cut_off", "looped"),
    [
        ("<p>Dear sir, " + "and so on " * 20 + "and s", True, True),
        ("<table>" + ROW * 9 + ROW[:11], True, True),
        ("<p>" + "and so on " * 100, False, True),
        ("<p>" + "and so on " * 100 + "</p>", False, True),
        ("<p>A letter that breaks off in the mid", True, False),
        ("<table>" + ROW * 200 + "</table>", False, False),
        ("<p>Washer 0.10</p>" * 12, False, False),
        ("<p>" + "Washer 0.10<br/>" * 50 + "</p>", False, False),
        ("<p>" + "and so on<br/>" * 300 + "</p>", False, True),
        ("<p>Signed " + "." * 300 + "</p>", False, False),
        ("", True, False),
    ],
)
def test_a_stuck_model_is_told_from_rows_that_really_repeat(reply, cut_off, looped):
    assert is_loop(reply, cut_off) == looped


ADDRESS = "<p>Corvid Mutual<br/>12 Weir Street<br/>Thirsk YO7 1AA</p>"


@pytest.mark.parametrize(
    ("reply", "copies"),
    [
        (ADDRESS * 12, 12),
        (f"<h1>Statement</h1>{ADDRESS * 5}<p>Page 1 of 2</p>", 5),
        ("".join(f'<div data-bbox="0 {at} 9 9">{ADDRESS}</div>' for at in range(8)), 8),
        ("We thank you for your custom. " * 6, 6),
        ("Thirsk YO7 1AA\n\n" * 12, 12),
        ("| 01 March | Bus fare to the market and back | 2.40 |\n" * 9, 9),
        ("本公司不承担任何责任。" * 10, 10),
        (ADDRESS * 2, None),
        ("<p>Washer 0.10</p>" * 40, None),
        ("<table>" + ROW * 200 + "</table>", None),
        ("| a | b |\n| --- | --- |\n" + "| Yes | Yes |\n" * 60, None),
        ("Signed " + ". " * 300, None),
        ("".join(f"{day:02} March Bus fare to the market and back 2.40\n" for day in range(1, 30)), None),
        ("", None),
    ],
)
def test_a_passage_that_comes_a_few_times_running_is_noticed(reply, copies):
    repeat = short_loop(reply)
    assert (repeat and repeat.copies) == copies


def test_equal_rows_of_markdown_are_no_long_loop():
    assert not is_loop("| Washer | 0.10 |\n" * 50, False)
