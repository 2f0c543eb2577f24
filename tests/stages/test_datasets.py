import json
import re

import pytest
from PIL import Image, ImageDraw, ImageFont

from benchmarks.tools import make_docvqa
from pagemill.capacity.sample import draw
from pagemill.convert.ocr.availability import tesseract_program
from pagemill.errors import UsageError
from pagemill.stages.ledger import unaccounted
from pagemill.stages.preflight import preflight
from pagemill.stages.request import RunRequest
from tests.support import simulator
from tests.support.projects import SCHEMA

needs_tesseract = pytest.mark.skipif(not tesseract_program(), reason="tesseract is not installed")


def scan(path, texts):
    pages = [Image.new("L", (1000, 400), 255) for _ in texts]
    for page, text in zip(pages, texts, strict=True):
        ImageDraw.Draw(page).text((60, 120), text, fill=0, font=ImageFont.load_default(48))
    pages[0].save(path, save_all=True, append_images=pages[1:], dpi=(200, 200))


def test_every_capture_has_its_rows_with_one_id(sandbox):
    sandbox.add_pages([1])
    for name, data in {
        "empty.html": b"<html><body></body></html>",
        "a.css": b"p {}",
        "bad.html.gz": b"\x1f\x8b\x08junk",
    }.items():
        (sandbox.root / "crawl" / name).write_bytes(data)
    sandbox.build()
    ids = [[row["id"] for row in sandbox.rows(table)] for table in ("captures", "markdown", "extractions")]
    assert ids[0] == ids[1] == ids[2]
    assert sorted(row["status"] for row in sandbox.rows("extractions")) == ["empty", "skipped", "unreadable", "valid"]
    assert sandbox.asked() == ["PAGE1X"]


def test_the_ledger_check_finds_a_lost_and_a_doubled_row(sandbox):
    sandbox.add_pages(range(3))
    work = sandbox.build()
    [key] = work.plan.entries()
    assert unaccounted(work, key) == []
    rows = work.store.read("extractions", key)
    work.store.write("extractions", key, rows.take([0, 1, 1]), work.store.footer("extractions", key))
    assert unaccounted(work, key) == sorted(rows["id"].to_pylist()[1:])


def test_a_second_schema_costs_no_conversion(sandbox):
    (sandbox.root / "counting.py").write_text(
        "import pathlib\n"
        "def convert(html):\n"
        "    with pathlib.Path(__file__).with_name('calls').open('a') as file:\n"
        "        file.write('.')\n"
        "    return html\n"
    )
    sandbox.dataset["converter"] = "counting:convert"
    sandbox.add_pages(range(4))
    sandbox.build()
    listing = {"type": "object", "properties": {"offers": {"type": "array", "minItems": 2, "items": SCHEMA}}}
    second = {"from": "pages", "where": "source NOT LIKE '%0.html'", "schema": listing, "records_from": "offers"}
    sandbox.settings["datasets"]["second"] = second
    sandbox.cli("run", "second")
    assert (sandbox.root / "calls").read_text() == "...."
    assert [row["id"] for row in sandbox.rows("extractions", "second")] == [
        row["id"] for row in sandbox.rows("captures")
    ]
    records = [(row["title"], row["_index"]) for row in sandbox.rows("records", "second")]
    assert records == [(f"PAGE{number}X", index) for number in (1, 2, 3) for index in (0, 1)]
    second["where"] = "nonsense > 1"
    with pytest.raises(UsageError, match="nonsense"):
        preflight(sandbox.project, "second")


def test_markdown_passes_through_and_kept_columns_reach_the_records(sandbox):
    text = "  PAGE5X *as* it <b>was</b>\n\n\n"
    (sandbox.root / "crawl/rows.jsonl").write_text(json.dumps({"markdown": text, "shop": "north"}))
    sandbox.dataset["keep_columns"] = ["shop"]
    sandbox.build()
    assert sandbox.rows("markdown")[0]["markdown"] == text
    assert [(row["title"], row["shop"]) for row in sandbox.rows("records")] == [("PAGE5X", "north")]


def test_only_failed_and_doubtful_items_go_to_the_second_model(sandbox):
    (sandbox.root / "answers.json").write_text(json.dumps({"PAGE1X": "made up"}))
    sandbox.server["args"] += ["--sim-answers", str(sandbox.root / "answers.json")]
    sandbox.settings["servers"]["large"] = sandbox.simulated("large")
    sandbox.dataset |= {"escalate_to": "large", "max_output_tokens": 100}
    sandbox.add_pages(range(3), {2: "SIMFAULT400"})
    sandbox.build()
    rows = [(row["status"], row["model"], row["escalated"]) for row in sandbox.rows("extractions")]
    assert rows == [("valid", "m", False), ("valid", "large", True), ("rejected", "large", True)]
    assert [(row["title"], row["_model"]) for row in sandbox.rows("records")] == [("PAGE0X", "m"), ("PAGE1X", "large")]


def test_a_value_that_is_not_in_the_page_goes_to_review(sandbox):
    (sandbox.root / "answers.json").write_text(json.dumps({"PAGE1X": "made up"}))
    sandbox.server["args"] += ["--sim-answers", str(sandbox.root / "answers.json")]
    sandbox.add_pages(range(2))
    sandbox.build()
    assert [(row["field"], row["value"]) for row in sandbox.rows("review")] == [("title", "made up")]
    sandbox.dataset["inferred"] = ["title"]
    sandbox.build()
    assert sandbox.rows("review") == [] and len(sandbox.asked()) == 2


def test_each_answer_belongs_to_its_question_and_a_broken_image_fails_its_own(sandbox):
    labels = make_docvqa.write(sandbox.root / "vqa", images=6, questions=24)
    (sandbox.root / "vqa/documents/page_0.png").write_bytes(b"\x89PNG\r\n\x1a\nbroken")
    on_broken = sum(entry["docId"] == 0 for entry in json.loads(labels.read_text())["data"])
    sandbox.settings["datasets"] = {"pages": {"task": "answer", "source": str(labels), "partition_size": 10}}
    sandbox.server["replicas"] = 2
    sandbox.build()
    records = sandbox.rows("records")
    assert len(records) == 24 - on_broken
    assert all(row["answer"] == f"PAGE{row['question_id']}X" and 0 < row["confidence"] < 1 for row in records)
    assert sum(row["status"] == "unreadable" for row in sandbox.rows("extractions")) == on_broken
    assert len({image for event in simulator.events(sandbox.log) for image in event["images"]}) == 5


@needs_tesseract
@pytest.mark.parametrize(("unit", "pages"), [("document", [None]), ("page", [1, 3])])
def test_a_scanned_document_flows_on_to_records(sandbox, unit, pages):
    scan(sandbox.root / "crawl/contract.pdf", ["The first page of the contract", "", "The last page of the contract"])
    sandbox.dataset["unit"] = unit
    sandbox.build()
    markdown = sandbox.rows("markdown")
    assert [(row["page"], row["status"]) for row in markdown] == [(1, "ok"), (2, "empty"), (3, "ok")]
    assert len({row["id"] for row in markdown}) == 3 and re.search("last page", markdown[2]["markdown"])
    assert [row["_page"] for row in sandbox.rows("records")] == pages


def test_a_sample_is_spread_repeatable_and_writes_no_table(sandbox):
    sandbox.add_warc("a.warc.gz", range(200))
    sandbox.add_warc("b.warc.gz", range(200, 400))
    first, again, other = (draw(sandbox.project, "pages", 20, seed) for seed in (0, 0, 1))
    assert first.captures == again.captures != other.captures
    assert (first.total, len({row.id for row in first.captures})) == (400, 20)
    assert len({row.source for row in first.captures}) == 2
    assert not (sandbox.root / "store").exists()


def test_a_dry_run_of_a_second_schema_says_what_its_origin_redoes(sandbox):
    sandbox.add_pages(range(2))
    sandbox.settings["datasets"]["second"] = {"from": "pages", "schema": sandbox.dataset["schema"]}
    sandbox.build("second")
    assert RunRequest(["second"]).describe(sandbox.project) == ["second: nothing to do."]
    sandbox.dataset["converter"] = "full"
    assert RunRequest(["second"]).describe(sandbox.project)[:2] == [
        "pages: would make markdown for 2 items in 1 partition.",
        "second: would make extractions for 2 items in 1 partition.",
    ]
