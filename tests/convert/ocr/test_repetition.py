import pytest

from pagemill.convert.ocr.repetition import is_loop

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
