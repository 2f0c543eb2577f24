"""Corrections reach the records, and stay there whatever else is redone."""

import itertools
import json
import os

import pytest

from pagemill.quality.corrections.applying import Lapse
from pagemill.quality.corrections.fields import Refused
from pagemill.quality.corrections.log import Kind, Undo, append, standing_verdicts
from pagemill.quality.corrections.partition import corrected_items
from pagemill.report.build import build_report
from pagemill.stages.corrections import take_file
from pagemill.stages.views import connect
from pagemill.store.generations import prune
from pagemill.tasks.registry import model_task_of
from tests.support.sources import zipped


def sent_back(invoices):
    work = invoices.build()
    items = corrected_items(model_task_of(work.dataset), work.store, *work.plan.entries())
    return [(verdict.field, why) for item in items.values() for verdict, why in item.sent_back]


def test_a_correction_reaches_records_with_no_request_and_the_reply_stays(invoices):
    invoices.judge("INV-1", "total", 12)
    invoices.judge("INV-1", "lines[2].amount", 2)
    invoices.judge("INV-1", "tags[0]", None)
    invoices.judge("INV-1", "number", "INV-1")
    [record] = invoices.records("INV-1")
    assert (record["total"], record["lines"][2]["amount"], record["tags"]) == (12, 2, [None, "rush"])
    assert record["_corrected"] == ["lines[2].amount", "tags[0]", "total"]
    assert invoices.records("INV-2")[0]["_corrected"] is None
    assert {json.loads(row["output"])["total"] for row in invoices.rows("extractions")} == {77}
    assert invoices.requests == 2


def test_an_undo_brings_back_the_verdict_before(invoices):
    first, second = (invoices.judge("INV-1", "total", total, audit=total == 11) for total in (11, 12))
    assert second.audit and second.said == 77
    for verdict, total in ((second, 11), (first, 77)):
        append(invoices.build().store, [Undo(partition=verdict.partition, undoes=verdict.token)])
        invoices.build()
        assert invoices.records("INV-1")[0]["total"] == total
    assert len(list(invoices.root.glob("store/pages/corrections/*/*.jsonl"))) == 4


def test_it_outlives_a_new_generation_a_redo_and_a_prune(invoices):
    invoices.judge("INV-1", "total", 12)
    assert invoices.judge("INV-1", "tags[1]", "rush").kind is Kind.ACCEPT
    invoices.said["INV-1"] |= {"total": 5, "tags": ["rush", "net"]}
    invoices.dataset["instruction"] = "Read the invoice."
    invoices.build()
    prune(invoices.project, "pages", 1)
    invoices.build(where="true")
    [record] = invoices.records("INV-1")
    assert (record["total"], record["tags"], record["_corrected"]) == (12, ["rush", "net"], ["total"])
    assert invoices.requests == 6


def test_it_follows_its_record_when_the_list_changes_order(invoices):
    invoices.dataset["records_from"] = "lines"
    invoices.judge("INV-1", "amount", 2, index=2)
    invoices.judge("INV-1", "total", 12, index=1)
    invoices.said["INV-1"]["lines"] = [{"item": "Varnish", "amount": 50}, {"item": "Bolts", "amount": 4}]
    invoices.build(where="true")
    found = [(row["item"], row["amount"], row["total"], row["_corrected"]) for row in invoices.records("INV-1")]
    assert found == [("Varnish", 2, 12, ["amount", "total"]), ("Bolts", 4, 12, ["total"])]
    invoices.said["INV-1"]["lines"][0]["item"] = "Nails"
    invoices.build(where="true")
    assert invoices.records("INV-1")[0]["amount"] == 50
    assert sent_back(invoices) == [("amount", Lapse.NO_MATCH)]


def test_a_changed_page_sends_it_back_until_it_is_judged_again(invoices):
    invoices.judge("INV-1", "total", 12)
    invoices.write_page("INV-1", "Less a discount: 10.00")
    assert sent_back(invoices) == [("total", Lapse.PAGE_CHANGED)]
    assert invoices.records("INV-1")[0]["total"] == 77
    invoices.judge("INV-1", "total", 10)
    assert sent_back(invoices) == []
    assert [verdict.value for verdict in standing_verdicts(invoices.build().store)] == [10]


def test_a_new_schema_sends_back_only_what_it_cannot_hold(invoices):
    for field, value in (("total", 12), ("due", "2026-03-01"), ("paid", True)):
        invoices.judge("INV-1", field, value)
    invoices.dataset["schema"]["properties"]["total"]["minimum"] = 50
    del invoices.dataset["schema"]["properties"]["due"]
    assert sent_back(invoices) == [("due", Lapse.NO_MATCH), ("total", Lapse.OFF_SCHEMA)]
    assert invoices.records("INV-1")[0]["_corrected"] == ["paid"]


def test_a_part_of_a_list_that_was_given_whole(invoices):
    invoices.judge("INV-1", "tags[0]", "gross")
    invoices.judge("INV-1", "tags", ["a", "b", "c"])
    invoices.judge("INV-1", "tags[1]", "x")
    assert [(row["tags"], row["_corrected"]) for row in invoices.records("INV-1")] == [(["a", "x", "c"], ["tags"])]
    with pytest.raises(Refused, match="less than the minimum"):
        invoices.judge("INV-1", "lines[0].amount", -1)


def test_latest_keeps_it_through_a_new_crawl_until_the_page_changes(invoices):
    def crawl(day, words):
        page = f"<!-- saved from url=(0022)https://shop.example/3 --><h1>Invoice INV-3</h1><p>{words}</p>"
        (file := invoices.root / f"crawl/day-{day}.html").write_text(f"{page}<script>visit({day})</script>")
        os.utime(file, (day * 86400, day * 86400))
        invoices.build()
        with connect(invoices.project) as connection:
            return connection.sql(
                "SELECT total, day(_last_fetched_at) FROM pages.latest WHERE _url NOT NULL"
            ).fetchall()

    invoices.said["INV-3"] = {"number": "INV-3", "total": 77}
    assert crawl(1, "The total is 12.00.") == [(77, 2)]
    invoices.judge("day-1", "total", 12)
    assert crawl(2, "The total is 12.00.") == [(12, 3)]
    invoices.judge("day-2", "number", "No. 3")
    with connect(invoices.project) as connection:
        both = connection.sql("SELECT number, total, _corrected FROM pages.latest WHERE _url NOT NULL").fetchall()
    assert both == [("No. 3", 12, ["number", "total"])]
    invoices.judge("day-2", "total", 12.5)
    assert crawl(2, "The total is 12.00.") == [(12.5, 3)]
    assert crawl(3, "The total is 13.00.") == [(77, 4)]


@pytest.mark.parametrize("name", ["pages.csv", "pages.zip"])
def test_it_follows_its_page_when_the_file_gains_or_loses_others(invoices, name):
    def run(numbers):
        texts = {f"INV-{number}": f"Invoice INV-{number} comes to 12.00" for number in numbers}
        table = "url,markdown\n" + "".join(f"https://a.example/{key},{text}\n" for key, text in texts.items())
        members = zipped({f"{key}.md": text for key, text in texts.items()})
        (file := invoices.root / "crawl" / name).write_bytes(table.encode() if name.endswith("csv") else members)
        os.utime(file, (next(seconds),) * 2)
        build_report(invoices.build().project, "pages")
        return {row["number"]: row for row in invoices.rows("records")}

    def correct(row, total):
        (invoices.root / "fixes.csv").write_text(f"id,field,value\n{row['_id']},total,{total}")
        take_file(invoices.build(), str(invoices.root / "fixes.csv"))

    for file in invoices.root.glob("crawl/*"):
        file.unlink()
    invoices.said = {f"INV-{number}": {"number": f"INV-{number}", "total": 77} for number in range(1, 7)}
    invoices.dataset["partition_size"], seconds = 2, itertools.count(1000)
    rows = run([2, 3, 4, 5])
    for number, total in ((3, 1), (3, 13), (4, 14), (5, 77)):
        correct(rows[f"INV-{number}"], total)
    for numbers in ([1, 2, 3, 4, 5], [3, 4, 5], [2, 3, 4, 5, 6]):
        totals = {number: row["total"] for number, row in run(numbers).items() if row["_corrected"]}
        assert totals == {"INV-3": 13, "INV-4": 14}
        assert [row["reason"] for row in invoices.rows("review")] == ["not found in the page"] * (len(numbers) - 3)
