"""A store of format version 2, with evidence, verdicts, thresholds and a template, opens whole."""

import json
import os
import shutil
from decimal import Decimal
from pathlib import Path

import pytest

from benchmarks.harness import running_simulator
from pagemill.project.loader import load_project
from pagemill.quality.corrections.log import standing_verdicts
from pagemill.report.build import build_report
from pagemill.stages.definition import adopt
from pagemill.stages.work import Work
from pagemill.store.planner import extend_plan
from pagemill.tables.sql import connect
from tests.formats.pinned import STORED_AT, paid_rows, recording_server

CORRECTED = "SELECT price, _corrected FROM shop.records WHERE name LIKE 'Mug%'"


@pytest.fixture
def requests(sandbox, monkeypatch):
    shutil.copytree(Path(__file__).parent / "v2", sandbox.root, dirs_exist_ok=True)
    for file in sandbox.root.glob("pages/*"):
        os.utime(file, (STORED_AT, STORED_AT))
    with recording_server() as (url, bodies):
        monkeypatch.setenv("SIMULATOR_URL", url)
        yield bodies


def query(root, text):
    with connect(load_project(root)) as connection:
        return connection.sql(text).fetchall()


def build(root):
    list(extend_plan(project := load_project(root), "shop"))
    work = Work(project, "shop", adopt(project, "shop"))
    for key in work.plan.entries():
        for table in work.tables:
            work.build(table, key)
    return work


def test_it_reads_whole_and_is_current(sandbox, requests):
    root, stored = sandbox.root, paid_rows(sandbox.root)
    assert query(root, "SELECT count(*), sum(price) FROM shop.latest") == [(41, Decimal("1207.25"))]
    assert query(root, "SELECT quote, len(box) FROM shop.evidence WHERE verdict = 'corrected'") == [("7.25", 4)]
    work = build(root)
    assert (requests, paid_rows(root, stored)) == ([], stored)
    assert len(standing_verdicts(work.store)) == 2
    quality = build_report(work.project, "shop")["quality"]
    assert (quality["accepted"]["price"]["at_least"], quality["audited"]["name"]["right"]) == (0.5, 1)


def test_its_correction_outlives_the_records(sandbox, requests):
    shutil.rmtree(sandbox.root / "store/shop/records")
    build(sandbox.root)
    assert (query(sandbox.root, CORRECTED), requests) == ([(Decimal("7.25"), ["price"])], [])


def test_its_template_serves_new_pages(sandbox, requests, monkeypatch):
    records = {f"PAGE{number}X": {"name": f"Kettle PAGE{number}X", "price": number + 0.5} for number in range(50, 60)}
    with (sandbox.root / "pages/later.jsonl").open("w") as file:
        for mark, record in records.items():
            text = f"# {record['name']}\n\nPrice: ${record['price']:.2f}\n\nShips in two days."
            print(json.dumps({"url": f"https://shop.example/{mark}", "markdown": text}), file=file)
    (answers := sandbox.root / "answers.json").write_text(json.dumps(records))
    with running_simulator(sandbox.log, "--sim-answers", str(answers)) as url:
        monkeypatch.setenv("SIMULATOR_URL", url)
        build(sandbox.root)
    served = "SELECT count(*) FROM shop.records WHERE _model = 'template:42b2ad8b98' AND price >= 50"
    assert query(sandbox.root, served)[0][0] == 10 - len(sandbox.asked()) >= 5
