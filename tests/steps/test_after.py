import json
import shutil
from datetime import date
from decimal import Decimal

import pytest
from fastapi.testclient import TestClient

from pagemill.capacity.preview import preview
from pagemill.errors import UsageError
from pagemill.report.build import build_report
from pagemill.stages.corrections import catch_up, take_file
from pagemill.stages.labels import Labels
from pagemill.stages.preflight import preflight
from pagemill.web.service.app import create_app
from pagemill.web.service.settings import ServiceSettings
from tests.support.stepped import NAMED, by_page, write_code, write_pages

TIDY = """
    def tidy(record, item):
        if record["name"] == "junk":
            return None
        if record["price"] < 0:
            raise ValueError("no price is negative")
        record["name"] = record["name"].upper() + "!" * int(1 / record["price"] > 9)
        return record
"""
MODELS = """
    from __future__ import annotations
    from datetime import date
    from decimal import Decimal
    from pydantic import BaseModel, Field, field_validator

    class Maker(BaseModel):
        name: str = Field(validation_alias="called")

    class Jug(BaseModel):
        price: Decimal
        listed: date | None = None
        maker: Maker | None = None

        @field_validator("price")
        @classmethod
        def in_range(cls, price):
            assert price < 100, "too dear"
            return abs(price)
"""


def forget_replies(sandbox):
    sandbox.stop()
    shutil.rmtree(sandbox.root / ".pagemill")


def correct(sandbox, *lines):
    work = sandbox.build()
    (sandbox.root / "fixes.csv").write_text("\n".join(["id,index,field,value", *lines]))
    take_file(work, str(sandbox.root / "fixes.csv"))
    catch_up(work, work.plan.entries())


def test_after_changes_drops_doubts_and_fails_one_item_each_and_costs_no_request(sandbox, asked):
    prices = {"good": 2, "junk": 2, "odd": -2, "broken": 0}
    write_pages(sandbox, **{name: {"name": name, "price": price} for name, price in prices.items()})
    sandbox.build()
    forget_replies(sandbox)
    write_code(sandbox, "steps.py", TIDY)
    sandbox.dataset["after"] = "steps.py:tidy"
    sandbox.build()
    assert {row["name"] for row in sandbox.rows("records")} == {"GOOD", "odd"}
    assert {name: row["reason"] for name, row in by_page(sandbox.rows("review")).items()} == {
        "odd": "sent by `after`: steps.py, line 5: ValueError: no price is negative",
        "broken": "`after` failed: steps.py, line 6: ZeroDivisionError: division by zero",
    }
    names = {row["value"]: row["quote"] for row in sandbox.rows("evidence") if row["field"] == "name"}
    assert names == {"GOOD": "good", "odd": "odd"}

    write_code(sandbox, "steps.py", TIDY.replace("upper", "title").replace("< 0", "< -9"))
    sandbox.build()
    assert {row["name"] for row in sandbox.rows("records")} == {"Good", "Odd"}
    assert by_page(sandbox.rows("review")).keys() == {"broken"}
    assert len(asked) == 4


def test_the_service_preview_and_the_reports_labels_see_what_after_leaves(sandbox, asked):
    write_pages(sandbox, good={"name": "good", "price": 2})
    write_code(sandbox, "steps.py", TIDY.replace(".upper()", '.replace("good", "fine")'))
    (sandbox.root / "gold.csv").write_text("file,name\ncrawl/good.md,fine\n")
    sandbox.dataset |= {"after": "steps.py:tidy", "gold": "gold.csv"}
    sandbox.build()
    assert [score.errors for score in Labels(sandbox.project, "pages").scores] == [0]
    assert preview(sandbox.project, "pages", 1).items[0]["record"] == {"name": "fine", "price": 2}
    with TestClient(create_app(sandbox.project, ServiceSettings()), "http://127.0.0.1") as client:
        good, junk = (
            client.post("/v1/extract/pages", json={"markdown": f'REPLY {{"name": "{name}", "price": 2}}'}).json()
            for name in ("good", "junk")
        )
    assert (good["record"]["name"], good["evidence"][0]["quote"], junk["status"]) == ("fine", "good", "skipped")


def test_after_sees_a_correction_and_cannot_change_it(sandbox, asked):
    write_pages(sandbox, odd={"name": "odd", "price": -2})
    write_code(sandbox, "steps.py", TIDY.replace("return record", 'return record | {"price": 100 * record["price"]}'))
    sandbox.dataset["after"] = "steps.py:tidy"
    sandbox.build()
    correct(sandbox, f"{sandbox.rows('records')[0]['_id']},0,price,250")
    [record] = sandbox.rows("records")
    assert (record["name"], record["price"], record["_corrected"]) == ("ODD", 250, ["price"])
    evidence = [(row["value"], row["verdict"]) for row in sandbox.rows("evidence")]
    assert (evidence, sandbox.rows("review")) == ([("ODD", None), ("250", "corrected")], [])


def test_with_records_from_each_record_keeps_its_index_and_sees_its_siblings(sandbox, asked):
    lines = [{"name": "junk", "price": 1}, {"name": "lid", "price": 3}, {"name": "pot", "price": 4}]
    write_pages(sandbox, order={"shop": "Wren", "lines": lines})
    write_code(sandbox, "steps.py", TIDY.replace(".upper()", ' + record["shop"]'))
    properties = {"shop": {"type": "string"}, "lines": {"type": "array", "items": NAMED}}
    sandbox.dataset |= {"schema": {"properties": properties}, "records_from": "lines", "after": "steps.py:tidy"}
    sandbox.build()
    correct(sandbox, f"{sandbox.rows('records')[0]['_id']},2,name,pan")
    assert [(row["_index"], row["name"]) for row in sandbox.rows("records")] == [(1, "lidWren"), (2, "pan")]
    assert {row["index"] for row in sandbox.rows("evidence")} == {1, 2}


def test_a_list_that_after_sorts_keeps_its_correction_and_its_quotes(sandbox, asked):
    write_pages(sandbox, order={"tags": ["net", "rush", "bulk"]})
    write_code(sandbox, "steps.py", "def tidy(record, item): return {'tags': sorted(record['tags'])}")
    schema = {"properties": {"tags": {"type": "array", "items": {"type": "string"}}}}
    sandbox.dataset |= {"schema": schema, "after": "steps.py:tidy"}
    sandbox.build()
    correct(sandbox, f"{sandbox.rows('records')[0]['_id']},0,tags[0],urgent")
    assert sandbox.rows("records")[0]["tags"] == ["bulk", "rush", "urgent"]
    evidence = [(row["field"], row["quote"]) for row in sandbox.rows("evidence")]
    assert evidence == [("tags[2]", "bulk"), ("tags[1]", "rush"), ("tags[0]", None)]


def test_a_class_judges_and_types_replies_and_a_mended_validator_costs_no_request(sandbox, asked):
    write_code(sandbox, "models.py", MODELS)
    write_code(sandbox, "steps.py", "from models import Jug\ndef same(jug, item): return Jug.model_copy(jug)")
    cheap = {"price": "-19.99", "listed": "2026-03-04", "maker": {"called": "Wren"}}
    write_pages(sandbox, cheap=cheap, dear={"price": 120.5})
    sandbox.dataset |= {"schema": "models.py:Jug", "after": "steps.py:same"}
    sandbox.build()
    [record] = sandbox.rows("records")
    assert (record["price"], record["listed"], record["maker"]) == (Decimal("19.99"), date(2026, 3, 4), cheap["maker"])
    dear = by_page(sandbox.rows("extractions"))["dear"]
    assert dear["status"] == "off_schema"
    assert dear["error"] == "refused by the class: at `price`: models.py, line 17: AssertionError: too dear"

    forget_replies(sandbox)
    write_code(sandbox, "models.py", MODELS.replace("< 100", "< 200"))
    sandbox.build()
    assert sum(row["price"] for row in sandbox.rows("records")) == Decimal("140.49")
    assert len(asked) == 2


def test_a_decimal_in_the_pages_spelling_reaches_the_class_as_a_number_and_keeps_its_quote(sandbox, asked):
    write_code(sandbox, "models.py", MODELS)
    write_pages(sandbox, jug={"price": "19,90 €"})
    sandbox.dataset["schema"] = "models.py:Jug"
    sandbox.build()
    [record], [evidence], [row] = (sandbox.rows(table) for table in ("records", "evidence", "extractions"))
    assert (record["price"], evidence["quote"]) == (Decimal("19.9"), "19,90")
    assert json.loads(row["output"]) == {"price": "19,90 €"}


def test_items_that_after_fails_on_are_named_by_every_run_and_count_against_the_valid_share(sandbox, asked):
    write_pages(sandbox, good={"name": "good", "price": 2}, broken={"name": "broken", "price": 0})
    write_code(sandbox, "steps.py", TIDY)
    sandbox.dataset["after"] = "steps.py:tidy"
    project = sandbox.build().project
    report = build_report(project, "pages")
    [check] = report["checks"]
    assert (check["passed"], check["value"]) == (False, 0.5) and "a failure of `after` (1)" in check["message"]
    lost = "1 valid item gave no record; `after` failed: steps.py, line 6: ZeroDivisionError: division by zero"
    assert lost in sandbox.cli("status") and f"{lost}." in report["notes"]

    write_code(sandbox, "steps.py", "def tidy(record, item): return None")
    report = build_report(sandbox.build().project, "pages")
    assert report["checks"][0]["passed"] and "gave no record" not in sandbox.cli("status")


@pytest.mark.parametrize(
    ("keys", "source", "message"),
    [
        ({"after": "gone.py:tidy"}, "", "There is no file .*gone.py"),
        ({"after": "steps.py:tidy"}, "def tidi(a, b): pass", "steps.py has no `tidy`"),
        ({"after": "steps.py:tidy"}, "def tidy(record): pass", "two arguments"),
        ({"before": "steps.py:tidy"}, "\nx = 1\ndef tidy(", "steps.py, line 2: SyntaxError"),
        ({"before": "steps.py:tidy"}, "import absent_package", "steps.py, line 1: ModuleNotFoundError"),
        ({"before": "tidy"}, "", "write FILE.py:NAME"),
        ({"schema": "steps.py:Jug"}, "class Jug: pass", "no Pydantic class"),
        ({"schema": "steps.py"}, "", "Name the class too"),
    ],
)
def test_code_that_cannot_be_used_is_refused_before_any_request(sandbox, keys, source, message):
    write_code(sandbox, "steps.py", source)
    sandbox.dataset |= keys
    with pytest.raises(UsageError, match=message):
        preflight(sandbox.project, "pages")
