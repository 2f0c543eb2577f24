"""Content whose markup makes it look like boilerplate."""

import pytest

from tests.convert.html.support import STORY, TEXT, body

CARE = "Wash it by hand in warm water, dry it at once, and rub in a little oil about once a month."
GOODS = "".join(f'<li><a href="/{n}">Kettle {n}</a><p>{TEXT}</p><p>${n}9.00</p></li>' for n in range(1, 7))
SHOP = f"<div><p>{CARE}</p><p>{CARE} Ask us in the shop.</p><p>{CARE} Or write to us.</p></div>"


def test_a_main_that_is_hidden_until_a_script_has_run():
    text = body(f'{SHOP}<main><div style="display:none"><ul>{GOODS}</ul></div></main>')
    assert "Kettle 6" in text
    assert "$69.00" in text


def test_what_is_hidden_beside_the_title_stays_hidden():
    assert "$69.00" not in body(f"{SHOP}<main><h1>Pan</h1><p>$5.00</p><div hidden><ul>{GOODS}</ul></div></main>")


def test_a_drawer_of_prose_is_a_fold_of_the_text():
    assert CARE in body(f'<h1>Pan</h1>{STORY}<div class="careDrawer"><h2>Care</h2><p>{CARE}</p></div>')


@pytest.mark.parametrize(
    "drawer",
    [
        '<div class="drawer"><p>{} Taxes are added at checkout.</p></div>',
        '<div class="drawer"><p>{}</p><a href="/pans">All pans</a></div>',
        '<div class="drawer" hidden><p>{}</p></div>',
        '<div class="modal"><p>{}</p></div>',
    ],
)
def test_other_overlays_stay_out(drawer):
    assert CARE not in body(f"<h1>Pan</h1>{STORY}{drawer.format(CARE)}")


def test_reviews_are_an_appendix_only_below_the_text():
    reviews = f'<div class="reviews"><p>{CARE}</p></div>'
    assert CARE in body(f"<h1>Pan</h1>{reviews}{STORY}")
    assert CARE not in body(f"<h1>Pan</h1>{STORY}{reviews}")


@pytest.mark.parametrize(
    ("name", "is_kept"),
    [("c41e07ad", True), ("Card_box__3nav9x", True), ("ad300x250", False), ("ad2", False), ("Page_nav__3x9k", False)],
)
def test_a_generated_name_hints_at_nothing(name, is_kept):
    box = f'<div class="{name}"><p>{CARE}</p><a href="/pan">Our pick</a></div>'
    assert (CARE in body(f"<h1>Pans</h1>{STORY}{box}<p>{TEXT}</p>")) == is_kept
