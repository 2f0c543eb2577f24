import random

import pytest

from pagemill.quality.corrections.anchors import anchor_of, find_element

NAMES = ["Bolts", "Hinges", "Varnish", "Oak plank", "Glue", "Sandpaper", "Dowels", "Wax"]


def line(item, amount, unit="piece"):
    return {"item": item, "amount": amount, "unit": unit}


@pytest.mark.parametrize(
    ("before", "after", "judged", "found"),
    [
        ([line("Bolts", 4), line("Wax", 6)], [line("Wax", 6), line("BOLTS ", 5, "box")], "amount", 1),
        ([line("Bolts", 4)], [line("Wax", 4)], "amount", None),
        ([line("Bo1ts", 4), line("Wax", 6)], [line("Wax", 6), line("Bolts", 4)], "item", 1),
        ([line("Part 1", 4)], [line("Part 2", 4)], "amount", None),
        ([line("Bolts", 4), line("Wax", 6)], [line("Bolts", 1), line("Bolts", 2)], "amount", None),
        ([line("Bolts", 4), line("Bolts", 4)], [line("Wax", 6), line("Bolts", 4)], "amount", None),
        ([line("Bolts", 4), line("Bolts", 5)], [line("Bolts", 5)], "amount", None),
        ([{"day": 1, "amount": 4}, {"day": 2, "amount": 4}], [{"day": 2}, {"day": 1, "amount": 9}], "amount", 1),
    ],
)
def test_the_first_element_is_found_again_or_not_at_all(before, after, judged, found):
    assert find_element(anchor_of(before, 0), after, (judged,), "right") == found


@pytest.mark.parametrize("seed", range(5))
def test_no_shuffle_loss_or_new_amount_leads_to_another_line(seed):
    draw = random.Random(seed)
    for _ in range(100):
        names = draw.sample(NAMES, len(NAMES))
        before = [line(name, draw.randint(1, 3)) for name in names[: draw.randint(1, 6)]]
        after = [line(name, draw.randint(1, 3)) for name in draw.sample(NAMES, draw.randint(0, 8))]
        wanted = next((index for index, one in enumerate(after) if one["item"] == names[0]), None)
        assert find_element(anchor_of(before, 0), after, ("amount",), 2) == wanted
