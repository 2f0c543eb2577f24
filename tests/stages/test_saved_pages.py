"""Loose HTML files that name their own address."""

import json
import os

from benchmarks.tools.make_corpus import synthetic_page

KETTLE, HOME = "https://shop.example/kettle", "https://www.mill.example/"


def save(sandbox, number, address):
    file = sandbox.root / f"crawl/{number}.html"
    file.write_bytes(f'<link rel="canonical" href="{address}">'.encode() + synthetic_page(number))
    os.utime(file, (1_767_225_600 + number,) * 2)


def test_two_saves_of_a_page_are_one_in_latest_and_pages_that_name_a_home_page_are_not(sandbox):
    for number, address in enumerate([KETTLE, KETTLE, HOME, HOME]):
        save(sandbox, number, address)
    sandbox.build()
    assert [row["url"] for row in sandbox.rows("captures")] == [KETTLE, KETTLE, HOME, HOME]
    latest = sandbox.sql("SELECT title, _url FROM pages.latest ORDER BY title")
    assert [tuple(row.values()) for row in latest] == [("PAGE1X", KETTLE), ("PAGE2X", HOME), ("PAGE3X", HOME)]
    report = json.loads(sandbox.cli("report", "pages", "--json"))
    assert set(report["by_site"]) == {"shop.example", "mill.example"}


def test_a_page_that_was_stored_without_its_address_keeps_its_id_and_its_reply(sandbox, monkeypatch):
    sandbox.dataset["prompt_template"] = "{url}\n{markdown}"
    save(sandbox, 0, KETTLE)
    with monkeypatch.context() as patch:
        patch.setattr("pagemill.sources.loose.own_address", lambda html: None)
        patch.setattr("pagemill.stages.captures.Captures.code", lambda self, work: "1")
        sandbox.build()
    (before,) = sandbox.rows("records")
    sandbox.build(refresh=True)
    (after,) = sandbox.rows("records")
    assert (before["_url"], after["_url"]) == (None, KETTLE)
    assert after["_id"] == before["_id"]
    assert len(sandbox.asked()) == 1
