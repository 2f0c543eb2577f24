import json
from dataclasses import replace

import pytest

from benchmarks.tools.make_sites import crawl
from pagemill.capacity.savings import savings_in_words
from pagemill.report.templates import templates_of
from pagemill.report.totals import Totals
from pagemill.stages.corrections import take_file
from pagemill.stages.lapses import Positions
from pagemill.stages.remaking import take_corrections
from pagemill.stages.selection import unfinished
from pagemill.stages.work import Work
from tests.support.templates import with_sites


def wrong(box, pages):
    rows = {row["_url"]: row for row in box.rows("records")}
    return [page.url for page in pages if not page.record.items() <= rows[page.url].items()]


def served(box):
    return [row for row in box.rows("extractions") if (row["model"] or "").startswith("template:")]


def test_concurrent_runs_share_lessons_and_a_silent_change_is_mended_before_the_run_ends(sandbox):
    pages = list(crawl(["shop0", "shop1"], 300, changing="shop1"))
    box = with_sites(sandbox, pages, partition_size=75)
    assert "might be asked about as few as 60 of 300 pages" in savings_in_words(box.project, "pages")
    assert "Templates served" in box.cli("run")
    asked = len(box.asked())
    assert wrong(box, pages) == []
    assert asked == len(set(box.asked())) <= 110
    report = json.loads((box.root / "store/pages/report/report.json").read_text())["templates"]
    assert (report["asked"], report["served"]) == (asked, 300 - asked)
    assert sum(one["items"] for one in report["templates"]) == report["served"]
    assert report["gpu_seconds_saved"] > 0
    assert {one["site"] for one in report["templates"] if one["state"] == "withdrawn"} == {"shop1.example"}
    assert "the model disagreed on price" in (box.root / "store/pages/report/report.html").read_text()
    assert "price: the text after “Price: $” at the start of a line" in box.cli("templates", "pages")
    box.build()
    assert len(box.asked()) == asked


def test_a_withdrawal_leaves_finished_partitions_for_the_schedule(sandbox):
    pages = list(crawl(["shop1"], 80, changing="shop1"))
    box = with_sites(sandbox, pages, partition_size=42)
    work = box.build()
    assert [entry.key for entry in unfinished(work)] == [min(work.plan.entries())]
    assert unfinished(box.build()) == []
    assert wrong(box, pages) == []
    assert len(box.asked()) <= 44


def test_a_run_that_dies_before_its_file_is_written_loses_no_lesson(sandbox, monkeypatch):
    pages = list(crawl(["shop0"], 60))
    box = with_sites(sandbox, pages)
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(Positions, "served", lambda *_: 1 / 0)
        box.build()
    asked = len(box.asked())
    box.build()
    assert wrong(box, pages) == []
    assert len(box.asked()) - asked <= 6
    assert {row["url"] for row in served(box)}.isdisjoint(page.url for page in pages if page.marker in box.asked())


def test_templates_serve_tomorrows_crawl_and_turn_on_and_off_without_paying_again(sandbox):
    pages = list(crawl(["shop2"], 120))
    box = with_sites(sandbox, pages, name="later.jsonl", templates=False)
    (box.root / "crawl/later.jsonl").unlink()
    with_sites(box, pages[:10], name="0.jsonl", templates=False).build()
    box.dataset["templates"] = True
    box.build()
    assert (len(box.asked()), served(box)) == (10, [])
    with_sites(box, pages[10:60], name="1.jsonl").build()
    asked = len(box.asked())
    with_sites(box, pages[60:], name="2.jsonl").build()
    assert len(box.asked()) - asked <= 12
    assert wrong(box, pages) == []
    evidence = [row for row in box.rows("evidence") if row["id"] == served(box)[0]["id"] and row["field"] == "price"]
    assert evidence[0]["quote"] and evidence[0]["confidence"] > 0.9

    one = served(box)[0]
    box.build(where=f"id = '{one['id']}'")
    assert one["id"] not in {row["id"] for row in served(box)}

    box.dataset["templates"] = False
    box.build()
    assert served(box) == []
    assert sorted(box.asked()) == sorted(page.marker for page in pages)


def test_a_store_that_is_no_local_folder_keeps_the_templates(sandbox):
    box = with_sites(sandbox, list(crawl(["shop0"], 40)))
    box.settings["store"] = f"memory://{box.root.name}"
    box.build()
    found = templates_of(box.project, Totals(box.project, "pages"))
    assert found["served"] == sum(one["items"] for one in found["templates"]) == 40 - len(box.asked()) >= 20


def test_sites_of_one_page_are_asked_about_and_leave_no_file(sandbox):
    pages = [replace(page, url=f"https://site{number}.example/") for number, page in enumerate(crawl(["shop0"], 30))]
    box = with_sites(sandbox, pages, partition_size=10)
    box.build()
    assert len(box.asked()) == 30
    assert not (box.root / "store/pages/templates").exists()


def test_loose_files_of_two_sites_with_no_address_are_told_apart(sandbox):
    pages = list(crawl(["shop0", "shop2"], 100))
    box = with_sites(sandbox, pages)
    (box.root / "crawl/crawl.jsonl").unlink()
    for page in pages:
        (box.root / f"crawl/{page.marker}.html").write_text(page.html)
    box.build()
    rows = {row["sku"]: row for row in box.rows("records")}
    assert all(page.record.items() <= rows[page.marker].items() for page in pages)
    assert len(box.asked()) <= 40


def test_the_field_that_no_rule_can_give_is_named(sandbox):
    pages = list(crawl(["reviews"], 30))
    box = with_sites(sandbox, pages, schema={"type": "object", "properties": {"mood": {"type": "string"}}})
    box.build()
    found = templates_of(box.project, Totals(box.project, "pages"))
    assert (found["asked"], found["served"]) == (30, 0)
    assert [[*one["fields"]] for one in found["unlearned"]] == [["mood"]]


def test_corrections_outweigh_a_model_that_always_takes_the_wrong_price(sandbox):
    pages = list(crawl(["shop0"], 80))
    compared = [float(page.html.split("Compare: $")[1].split("<")[0].replace(",", "")) for page in pages]
    box = with_sites(
        sandbox, pages, [page.record | {"price": price} for page, price in zip(pages, compared, strict=True)]
    )
    box.build()
    by_url = {page.url: page.record["price"] for page in pages}
    lines = [{"id": row["id"], "field": "price", "value": by_url[row["url"]]} for row in served(box)[:20:5]]
    (box.root / "fixes.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    take_file(Work(box.project, "pages"), str(box.root / "fixes.jsonl"))
    take_corrections(Work(box.project, "pages"))
    box.build()
    assert len(served(box)) >= 40
    assert {row["url"] for row in served(box)}.isdisjoint(wrong(box, pages))
