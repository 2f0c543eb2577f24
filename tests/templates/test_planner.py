import os
import random
from dataclasses import replace
from functools import cache

import pytest

from benchmarks.tools.make_sites import crawl, with_slips
from pagemill.templates.layout import Layout
from pagemill.templates.planner import Planner
from pagemill.templates.template import Sheet
from tests.support.templates import Crawl, markdown_of


@cache
def site(name, changes=False):
    pages = list(crawl([name], 100, name if changes else None))
    return list(map(markdown_of, pages)), [page.record for page in pages]


def priced(line, pages=120):
    """`line` gives the price's line from a page's number, its price and a higher one."""
    pick = random.Random(0)
    prices = [pick.randint(1000, 7000) / 100 for _ in range(pages)]
    texts = [f"# Item {n}\n\n{line(n, f'{one:.2f}', f'{one + 9:.2f}')}\n\nAdd to cart" for n, one in enumerate(prices)]
    return texts, [{"name": f"Item {number}", "price": price} for number, price in enumerate(prices)]


@pytest.mark.parametrize("name", ["shop2", "shop4", "jobs", "laden", "news", "menus"])
def test_a_small_site_pays_off_though_a_tenth_of_the_answers_are_wrong(name):
    texts, records = site(name)
    done = Crawl(texts, with_slips(records, 0.1)).run()
    assert done.wrong(records) == []
    assert len(done.asked) <= 36


@pytest.mark.parametrize("name", ["shop3", "jobs"])
@pytest.mark.parametrize(("size", "backwards"), [(1000, False), (10, False), (10, True)])
def test_a_change_is_found_in_whatever_order_the_partitions_come(name, size, backwards):
    texts, records = site(name, changes=True)
    done = Crawl(texts, records).run(size, backwards)
    assert done.wrong(records) == []
    assert len(done.asked) <= 50


def test_a_change_to_only_the_pages_on_sale_is_found():
    texts, records = priced(
        lambda n, now, was: f"${now}" if n % 4 else f"${now} ${was}" if n < 60 else f"${was} ${now}"
    )
    done = Crawl(texts, records).run()
    assert done.wrong(records) == []
    assert len(done.served) >= 60


def test_one_page_of_a_new_shape_goes_to_the_model():
    odd = {51: "Price: ${1}\n\nMembers: ${0}", 72: "Price: ${1} now ${0}", 93: "Price: ${1}\n\nPrice: ${0}"}
    texts, records = priced(lambda n, now, was: odd.get(n, "Price: ${0}").format(now, was))
    texts[101], records[101] = texts[101].replace("Price: $", "Price: $1999"), {"name": "Item 101"}
    done = Crawl(texts, records).run()
    assert {"51", "72", "93", "101"} <= done.asked
    assert len(done.asked) <= 30


def test_layouts_that_nothing_tells_apart_are_left_to_the_model():
    pick = random.Random(1)
    texts, records = priced(lambda n, now, was: "\n\n".join(f"${one}" for one in pick.sample([now, was], 2)))
    assert len(Crawl(texts, records).run().wrong(records)) <= 2


@pytest.mark.parametrize("share", [0.5, 0.75])
def test_a_judgement_is_not_served_for_being_mostly_the_same(share):
    pick = random.Random(2)
    texts, records = priced(lambda n, now, was: f"Price: ${now}")
    records = [record | {"is_good": pick.random() < share} for record in records]
    assert Crawl(texts, records).run().wrong(records) == []


def test_a_model_that_invents_a_tenth_of_all_values_costs_few_more_requests():
    pick = random.Random(0)
    texts, records = priced(lambda n, now, was: f"Price: ${now}", 600)
    answers = [{key: value * 7 if pick.random() < 0.1 else value for key, value in one.items()} for one in records]
    done = Crawl(texts, answers).run()
    assert done.wrong(records) == []
    assert len(done.asked) <= 70


def test_audits_never_stop_and_a_record_that_fails_the_schema_is_not_served():
    texts, records = priced(lambda n, now, was: f"Price: ${now}", 1500)
    sheets = [Sheet(str(number), f"{number:05}", text) for number, text in enumerate(texts)]
    planner, layout, ids, asked = Planner(sheets, lambda record: record["name"] != "Item 777"), Layout("s", 0), [], []
    while not planner.is_done:
        ids = planner.step(layout, {id_: records[int(id_)] for id_ in ids})
        asked += map(int, ids)
    assert 777 in asked and len(asked) < 90
    assert all(any(start <= number < start + 100 for number in asked) for start in range(0, 1500, 50))


def test_a_run_waits_for_another_runs_lesson_unless_that_one_has_died():
    texts, _ = priced(lambda n, now, was: f"Price: ${now}", 40)
    sheets, layout = [Sheet(str(number), f"{number:05}", text) for number, text in enumerate(texts)], Layout("s", 0)
    first, second = Planner(sheets[:20], bool), Planner(sheets[20:], bool)
    assert len(first.step(layout, {})) == 5
    assert (second.step(layout, {}), second.is_done) == ([], False)
    layout.claims = {key: replace(claim, pid=os.getpid() + 2**22) for key, claim in layout.claims.items()}
    assert len(second.step(layout, {})) == 5


def generated(page, seed, pages=150):
    """`page` gives a text and its record. Gives the pages served wrongly, and whether at most half were asked."""
    pick = random.Random(seed)
    texts, records = zip(*(page(pick, number) for number in range(pages)), strict=True)
    done = Crawl([*texts], [*records]).run()
    return done.wrong(records), len(done.asked) <= pages / 2


def a_rare_remote_job(pick, number):
    is_remote, city = number in (61, 97), f"{pick.choice('BCDFGHKLMN')}{pick.choice('aeiou')}rton"
    text = f"# Job {number}\n\nLocation: {'Remote' if is_remote else city}\n\nReference: Z{number}"
    return text, {"title": f"Job {number}", "city": None if is_remote else city, "remote": is_remote}


def a_withheld_name(pick, number):
    company = None if number % 17 == 16 else f"{pick.choice('BCDFGHKLMN')}{pick.choice('aeiou')}rlington"
    return f"# Job {number}\n\nCompany: {company or 'Confidential'}\n\nApply now", {"company": company}


def a_badge_of_a_related_item(pick, number):
    is_free, badge = pick.random() < 0.35, "Free delivery\n\n"
    others = f"## You may also like\n\n### Lamp {number + 1}\n\n{badge * (number % 13 == 12)}"
    return f"# Jug {number}\n\nPrice: $9\n\n{badge * is_free}{others}More", {"free_delivery": is_free}


@pytest.mark.parametrize("page", [a_rare_remote_job, a_withheld_name, a_badge_of_a_related_item])
def test_a_value_that_the_page_does_not_spell_is_right_and_cheap(page):
    assert [generated(page, seed) for seed in range(6)] == [([], True)] * 6
