import json
from datetime import date, datetime
from decimal import Decimal

import openpyxl
import pytest
from pydantic import create_model

from pagemill.errors import UsageError
from pagemill.quality.corrections.log import standing_verdicts
from pagemill.stages.corrections import catch_up, take_file
from pagemill.stages.views import connect
from pagemill.stages.work import Work
from pagemill.store.planner import extend_plan


@pytest.fixture
def take(invoices):
    """Takes a file, in which ONE and TWO stand for the ids. Gives the first invoice's record."""
    project = invoices.build().project

    def take(content, name="fixes.csv", encoding="utf-8"):
        if content is not None:
            content = content.replace("ONE", invoices.id_of("INV-1")).replace("TWO", invoices.id_of("INV-2"))
            (invoices.root / name).write_bytes(content.encode(encoding))
        work = Work(project, "pages")
        take_file(work, str(invoices.root / name))
        assert catch_up(work, work.plan.entries()) == []
        return invoices.records("INV-1")[0]

    return take


CELLS = [
    ("total", "12,00", 12),
    ("total", "1.299,50 €", 1299.5),
    ("total", "", None),
    (" Total ", "12.5", 12.5),
    ("due", "24.12.2026", date(2026, 12, 24)),
    ("due", "46000", date(2025, 12, 9)),
    ("paid", "WAHR", True),
    ("currency", "eur", "EUR"),
    ("number", "'+49 007", "+49 007"),
    ("number", "007", "007"),
    ("tags", "a, b", ["a", "b"]),
    ("lines", '"[{""item"": ""Glue""}]"', [{"item": "Glue", "amount": None}]),
]


def test_cells_as_people_write_them(take):
    for field, cell, value in CELLS:
        record = take(f"Fixes\r\n\r\nID;Field;Value\r\nONE;{field};{cell}\r\n;;\r\n", encoding="utf-8-sig")
        assert record[field.strip().lower()] == value and field.strip().lower() in record["_corrected"], cell


def test_one_cell_settles_how_the_others_are_written(take):
    assert take("id;field;value\nONE;total;1.234\nTWO;total;7,50")["total"] == 1234


BAD_ROWS = [
    ("ONE,,total,abc", "`abc` is no number"),
    ("ONE,,total,1.234", "two ways, so write 1.2340 or 1234"),
    ("ONE,,due,01/02/2026", "two ways, so write 2026-02-01 or 2026-01-02"),
    ("ONE,,due,soon", "schema does not allow it"),
    ("ONE,,currency,GBP", "not one of"),
    ("ONE,,lines[0].amount,-1", "less than the minimum"),
    ("ONE,,lines[3].amount,1", "has no element 3"),
    ("ONE,,totl,1", "did you mean `total`"),
    ("ONE,,number,", "schema requires `number`"),
    ("ONE,1,total,1", "has no record 1"),
    ("ONE,-1,total,1", "no whole number"),
    ("TWO,,number,Y", "line 2 gives `number` another value"),
    ("nobody,,total,1", "no item with the id `nobody`"),
]


def test_one_bad_row_stops_the_whole_file(take, invoices):
    for row, cause in BAD_ROWS:
        with pytest.raises(UsageError, match=f"fixes.csv, line 3: .*{cause}"):
            take(f"id,index,field,value\nTWO,,number,X\n{row}\n")
    assert not (invoices.root / "store/pages/corrections").exists()


def test_a_workbook(take, invoices):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    sheet, id_ = book.create_sheet("Fixes"), invoices.id_of("INV-1")
    cells = {"total": 1.234, "due": datetime(2026, 2, 1), "paid": False, "number": 17}
    for row in (["March"], [], [None, "Id", "Field", "Value"], *([None, id_, *pair] for pair in cells.items())):
        sheet.append(row)
    book.save(invoices.root / "fixes.xlsx")
    record = take(None, "fixes.xlsx")
    assert [record[name] for name in cells] == [1.234, date(2026, 2, 1), False, "17"]
    sheet["D4"] = "=6*2"
    book.save(invoices.root / "fixes.xlsx")
    with pytest.raises(UsageError, match="row 4: the formula under `Value` has no result"):
        take(None, "fixes.xlsx")
    with pytest.raises(UsageError, match="cannot be read as an XLSX workbook"):
        take("id,field,value", "text.xlsx")


def test_records_of_a_list_are_named_by_index_or_by_path(take, invoices):
    invoices.dataset["records_from"] = "lines"
    invoices.build()
    rows = [(2, "amount", 2), (None, "lines[0].amount", 5), (0, "total", 77), (1, "total", 12), (2, "total", 77)]
    lines = (json.dumps({"id": "ONE", "index": index, "field": field, "value": value}) for index, field, value in rows)
    take("\n".join(lines), "fixes.jsonl")
    assert [(row["amount"], row["total"]) for row in invoices.records("INV-1")] == [(5, 12), (6, 12), (2, 12)]
    with pytest.raises(UsageError, match="has 3 records, so give the `index`"):
        take("id,field,value\nONE,amount,1")
    with pytest.raises(UsageError, match="holds no corrections"):
        take("")
    with pytest.raises(UsageError, match="header: there is no `field`"):
        take("ID;Feld;Wert\nONE;total;1")
    with pytest.raises(UsageError, match=r"did you mean `total`\?\n"):
        take("id,field,value\nONE,totl,1")
    with pytest.raises(UsageError, match="line 1: there is no `value`"):
        take('{"id": "ONE", "field": "total"}', "fixes.jsonl")


def test_the_command_reaches_latest_and_the_exports_and_can_be_repeated(invoices):
    invoices.build()
    (invoices.root / "fixes.csv").write_text(f"id,field,value\n{invoices.id_of('INV-1')},total,12\n")
    assert "1 row: 1 corrected" in invoices.cli("correct", "pages", "fixes.csv")
    assert take_file(invoices.build(), str(invoices.root / "fixes.csv")).verdicts == []
    assert len(standing_verdicts(invoices.build().store)) == 1 and invoices.requests == 2
    with connect(invoices.project) as connection:
        assert connection.sql("SELECT total FROM pages.latest ORDER BY number").fetchall() == [(12,), (77,)]
    invoices.cli("export", "pages", "--to", "out.jsonl")
    exported = json.loads((invoices.root / "out.jsonl").read_text().splitlines()[0])
    assert (exported["total"], exported["_corrected"]) == (12, ["total"])


def test_a_partition_that_needs_the_model_waits_for_a_run(invoices):
    work = invoices.build()
    invoices.write_page("INV-2", "Changed.")
    list(extend_plan(invoices.project, "pages"))
    assert catch_up(work, work.plan.entries()) == [*work.plan.entries()] and invoices.requests == 2


def test_a_decimal_keeps_every_digit(invoices):
    invoices.dataset["schema"] = create_model("Invoice", number=str, total=Decimal).model_json_schema()
    work = invoices.build()
    (invoices.root / "fixes.csv").write_text(
        f"id;field;value\n{invoices.id_of('INV-1')};total;1.234.567.890.123.456,78"
    )
    take_file(work, str(invoices.root / "fixes.csv"))
    catch_up(work, work.plan.entries())
    assert invoices.records("INV-1")[0]["total"] == Decimal("1234567890123456.78")


@pytest.mark.parametrize(
    ("kind", "said", "given"),
    [
        (Decimal, "12.00", "12"),
        (Decimal, "3.50", "3,5"),
        (list[Decimal], ["4.00", 6], "[4, 6.0]"),
        (datetime, "2026-03-24T09:30:00+01:00", "2026-03-24T08:30:00Z"),
    ],
)
def test_the_models_value_in_another_spelling_accepts_it(invoices, kind, said, given):
    invoices.dataset["schema"] = create_model("Invoice", total=kind).model_json_schema()
    invoices.said = {number: {"total": said} for number in invoices.said}
    work = invoices.build()
    (invoices.root / "fixes.csv").write_text(f"id;field;value\n{invoices.id_of('INV-1')};total;{given}")
    assert "1 accepted" in invoices.cli("correct", "pages", "fixes.csv")
    assert invoices.records("INV-1")[0]["_corrected"] is None
    assert [verdict.kind for key in work.plan.entries() for verdict in standing_verdicts(work.store, key)] == ["accept"]


def test_a_file_taken_again_after_the_model_has_reordered_the_list_changes_nothing(take, invoices):
    take("id,field,value\nONE,lines[2].amount,2")
    invoices.said["INV-1"]["lines"].reverse()
    invoices.dataset["instruction"] = "Read it from the end."
    invoices.build()
    assert "1 with nothing new" in invoices.cli("correct", "pages", "fixes.csv")
    assert [line["amount"] for line in invoices.records("INV-1")[0]["lines"]] == [2, 6, 4]


def test_an_old_export_that_takes_a_correction_back_says_so(take, invoices):
    assert take("id,field,value\nONE,total,12")["total"] == 12
    (invoices.root / "old.csv").write_text(f"id,field,value\n{invoices.id_of('INV-1')},total,77")
    assert "1 put back to the model's value" in invoices.cli("correct", "pages", "old.csv")
    assert invoices.records("INV-1")[0]["total"] == 77
