import random

from pagemill.templates.drift import EVERYWHERE, Check, stretch_shown_good


def checks(pattern, variants=None):
    return [
        Check(f"{place:03}", ("price",) * (mark == "x"), True, (f"price\n{variants[place]}",) if variants else ())
        for place, mark in enumerate(pattern)
    ]


def test_a_run_of_failures_ends_the_stretch_short_of_it_on_either_side():
    assert stretch_shown_good(checks("xxx........xxx"), "006") == (("004", "009"), "price")
    assert stretch_shown_good(checks("........xx"), "002") == (EVERYWHERE, None)


def test_a_change_that_touches_one_variant_is_seen_among_the_others():
    stretch, _ = stretch_shown_good(checks("...." * 3 + "x......." * 3, "abbb" * 3 + "abbbbbbb" * 3), "001")
    assert stretch.last == "004"


def test_a_model_that_slips_now_and_then_is_seldom_taken_for_a_change():
    pick = random.Random(0)
    crawls = ["".join(pick.choices(".x", [0.95, 0.05], k=80)) for _ in range(100)]
    assert sum(stretch_shown_good(checks(one), "003")[0] != EVERYWHERE for one in crawls) <= 5
