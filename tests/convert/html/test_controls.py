"""Ticked boxes, chosen options, filled fields and icons."""

import pytest

from tests.convert.html.support import STORY, body

COUNTRIES = "".join(f"<option{' selected' * (number == 7)}>Land {number}" for number in range(40))
STATES = {
    '<label><input type="RADIO" checked>Gas</label> <label><input type="radio">Oil</label>': "[x] Gas [ ] Oil",
    '<span role="switch" aria-checked="true"></span>Heating': "[x] Heating",
    '<ul><li><input type="checkbox" checked><div>Lift</div></ul>': "- [x] Lift",
    "Size <select><option>S<option selected>M</select>": "Size S / [x] M",
    f"Country <select>{COUNTRIES}</select>": "Country [x] Land 7",
    '<button aria-pressed="false">S</button><button aria-pressed="true">M</button>': "S [x] M",
    '<ul><li role="option" aria-selected="false">Red<li role="option" aria-selected="true">Blue</ul>':
        "- Red\n- [x] Blue",
    'Guests <input type="number" value="4"> Note <textarea>Late\narrival</textarea>': "Guests 4 Note Late arrival",
    'Sign in <input type="password" value="a1"><input type="hidden" value="b2"><input type="submit" value="Go">':
        "Sign in",
    'Left: 3 <input name="qty" value="1"><textarea><p>{{name}}</p></textarea>': "Left: 3",
    '<p>Parking <svg role="img"><title>Available</title></svg></p>': "Parking Available",
    '<p><span role="img" aria-label="4 out of 5">★★★★☆</span></p>': "★★★★☆ 4 out of 5",
    '<p>Buy <a href="/"><svg aria-label="Share"></svg></a><svg aria-hidden="true"><title>Dot</title></svg></p>': "Buy",
}  # fmt: skip
CELLS = {
    "<svg><title>Yes</title><path/></svg>": "Yes",
    '<svg aria-hidden="true"><use href="/i.svg#icon-check"/></svg>': "✓",
    '<svg class="lucide lucide-x w-4 translate-x-1"></svg>': "✗",
    '<svg class="translate-x-1"></svg>1': "1",
    '<i class="fa fa-check" title="Included"></i>': "Included",
    '<i class="fa-solid fa-circle-xmark"></i>': "✗",
    '<i class="fa fa-check"></i><span class="sr-only">Yes</span>': "Yes",
    '<span aria-label="not-included"></span>': "not-included",
    '<span class="material-icons" aria-label="No">close</span>': "No",
    '<div title="Yes"><svg></svg></div>': "Yes",
    '<button><svg aria-label="Yes"></svg></button>': "Yes",
    '<img src="y.png" title="Yes">': "![Yes]()",
    '<img src="/i/icon-check.svg?v=2">': "✓",
    '<img src="cross.png" alt="">': "✗",
    '<img src="no-photo.png"><img src="x.gif">1': "1",
    '<svg data-testid="CheckCircleIcon" aria-hidden="true"></svg>': "✓",
    '<i class="bi bi-check2"></i>': "✓",
    '<input type="checkbox" disabled>': "[ ]",
    '<span title="A tip">5 GB</span>': "5 GB",
}


@pytest.mark.parametrize(("html", "expected"), STATES.items())
def test_state(html, expected):
    assert body(html) == expected


@pytest.mark.parametrize(("html", "expected"), CELLS.items())
def test_a_cell(html, expected):
    assert body(f"<table><tr><th>Feature<th>Team<tr><td>Log<td>{html}</table>").endswith(f"| Log | {expected} |")


def test_a_blank_form_goes_and_a_filled_one_stays():
    page = f"<h1>Flat</h1>{STORY}<form><p>Your message <textarea>{{}}</textarea></p></form><p>Built in 1931.</p>"
    assert "Your message" not in body(page.format(""))
    assert "Your message Is it free?" in body(page.format("Is it free?"))
