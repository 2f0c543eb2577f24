"""A step that sorts or filters a list moves no quote, doubt, label or correction to another element."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagemill.stages.corrections import catch_up, take_file
from pagemill.stages.labels import Labels
from pagemill.stages.training import TrainingSet
from pagemill.steps.origins import numbers_of
from tests.support.invoices import Invoices
from tests.support.reviewing import reviewing
from tests.support.stepped import write_code, write_pages

MODELS = """
    from pydantic import BaseModel, field_validator

    class Line(BaseModel):
        item: str
        amount: float

    class Plain(BaseModel):
        lines: list[Line]

    class Filtered(Plain):
        @field_validator("lines")
        @classmethod
        def without_bolts(cls, lines):
            return [line for line in lines if line.item != "Bolts"]

    def in_cents_and_backwards(invoice, item):
        invoice.lines = [Line(item=line.item, amount=100 * line.amount) for line in invoice.lines[:0:-1]]
        return invoice
"""
SETUPS = {
    "validator": ({"schema": "models.py:Filtered"}, 1),
    "validator and records_from": ({"schema": "models.py:Filtered", "records_from": "lines"}, 1),
    "after": ({"schema": "models.py:Plain", "after": "models.py:in_cents_and_backwards"}, 100),
}


@pytest.fixture(params=SETUPS)
def stepped(request, tmp_path, monkeypatch):
    """Bolts are dropped, and the model is wrong about Varnish. Also gives the unit of the amounts."""
    invoices, (keys, unit) = Invoices(tmp_path, monkeypatch, count=1), SETUPS[request.param]
    invoices.said["INV-1"] = {"lines": invoices.said["INV-1"]["lines"]}
    write_code(invoices, "models.py", MODELS)
    invoices.dataset |= keys
    return invoices, unit


def amounts(invoices):
    return {line["item"]: line["amount"] for row in invoices.rows("records") for line in row.get("lines", [row])}


def test_the_row_in_review_corrects_the_value_that_it_shows(stepped):
    invoices, unit = stepped
    work = invoices.build()
    assert {row["value"]: row["quote"] for row in invoices.rows("evidence") if row["quote"]} == {
        "Hinges": "Hinges",
        "Varnish": "Varnish",
        {1: "6", 100: "600.0"}[unit]: "6.00",
    }
    [doubt] = invoices.rows("review")
    assert float(doubt["value"]) == 99 * unit
    (invoices.root / "fixes.jsonl").write_text(json.dumps(doubt | {"value": 2 * unit}))
    take_file(work, str(invoices.root / "fixes.jsonl"))
    catch_up(work, work.plan.entries())
    assert amounts(invoices) == {"Hinges": 6 * unit, "Varnish": 2 * unit} and not invoices.rows("review")


def test_the_review_page_shows_the_doubted_value(stepped):
    invoices, _ = stepped
    invoices.build()
    with reviewing(invoices.project) as reviewer:
        [entry] = reviewer.queue()
        shown = reviewer.value(entry)
    assert (shown["said"], shown["doubt"]) == ("99", "not found in the page")


def test_a_label_calibrates_the_value_that_it_is_about(stepped):
    invoices, unit = stepped
    lines = [{"item": "Hinges", "amount": 6 * unit}, {"item": "Varnish", "amount": 2 * unit}]
    labels = lines if "records_from" in invoices.dataset else [{"lines": lines}]
    rows = (json.dumps({"file": "crawl/INV-1.md"} | label) for label in labels)
    (invoices.root / "gold.jsonl").write_text("\n".join(rows))
    invoices.dataset["gold"] = "gold.jsonl"
    values = Labels(invoices.build().project, "pages").values()
    assert [one.right for one in sorted(values, key=lambda one: one.score)] == [False, True, True, True]


def test_a_correction_in_a_steps_units_is_no_answer_to_train_on(sandbox, asked):
    write_pages(sandbox, jug={"name": "Jug", "price": 2})
    write_code(sandbox, "steps.py", "def cents(record, item): return record | {'price': 100 * record['price']}")
    sandbox.dataset["after"] = "steps.py:cents"
    work = sandbox.build()
    assert len([*TrainingSet(work.project, "pages")]) == 1
    (sandbox.root / "fixes.csv").write_text(f"id,field,value\n{sandbox.rows('records')[0]['_id']},price,250")
    take_file(work, str(sandbox.root / "fixes.csv"))
    catch_up(work, work.plan.entries())
    examples = TrainingSet(work.project, "pages")
    assert not [*examples] and examples.left_out == {"corrected to a value that a step would change": 1}


@given(st.permutations(range(9)), st.integers(1, 9), st.sampled_from([1, 100]))
def test_each_element_is_found_again_after_any_sorting_and_filtering(order, count, unit):
    lines = [{"item": f"Part {'abcdefghi'[number]}", "count": 1, "amount": number % 3 + 1} for number in range(9)]
    left = [lines[number] | {"amount": unit * lines[number]["amount"]} for number in order[:count]]
    assert numbers_of(lines, left) == order[:count]


def test_changed_numbers_stay_in_place_and_an_added_element_is_numbered_on():
    assert numbers_of([1, 2, 4], [2, 4, 8]) == [0, 1, 2]
    assert numbers_of(["net", "rush"], ["new", "rush", "net"]) == [2, 1, 0]
