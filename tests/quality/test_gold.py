import json
from datetime import date
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pagemill.errors import UsageError
from pagemill.quality.gold import check_gold, load_gold
from pagemill.report import build
from pagemill.stages.labels import Labels
from tests.support.stores import SHOP, at, item, project_of, write_partition

KETTLE = {
    "name": "Kettle é",
    "price": 7.5,
    "sku": "123",
    "released": "2024-03-24",
    "in_stock": True,
    "tags": ["a", "b"],
}
OVEN = {"name": "Oven", "price": 1299, "sku": "0456", "released": "2024-03-04", "in_stock": False, "tags": ["c"]}
SHEETS = {
    "german": (
        "File;Name;PRICE;Sku;Released;In stock;Tags\r\n"
        "pages\\a;KETTLE  É;7,50 €;123;24.03.2024;WAHR;b|a\r\n;;;;;;\r\n"
        "./pages/b;Oven;1.299;'0456;04.03.2024;FALSCH;c\r\n"
    ).encode("utf-16"),
    "american": (
        "Labels for March\n\nfile,name,price,sku,released,in_stock,tags\n"
        'pages/a,Kettle é,$7.50,123.0,3/24/2024,TRUE,"a, b"\n'
        'pages/b,"[""Stove"", ""Oven""]","1,299",0456,3/4/24 0:00,0,[\'c\']\n'
    ).encode("utf-8-sig"),
}


@pytest.fixture(autouse=True)
def no_charts(monkeypatch):
    monkeypatch.setattr(build, "render", lambda report: "")


def labelled(root, rows, **settings):
    (root / "gold.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return project_of(root, gold="gold.jsonl", **settings)


def report_of(project, items):
    write_partition(project, items)
    return build.build_report(project, "shop")


@pytest.mark.parametrize("sheet", [*SHEETS, "parquet"])
def test_a_spreadsheet_reads_as_a_clean_file(tmp_path, sheet):
    path = tmp_path / ("gold.parquet" if sheet == "parquet" else "gold.csv")
    if sheet == "parquet":
        typed = [{"released": date(2024, 3, day), "price": Decimal(price)} for day, price in ((24, "7.5"), (4, "1299"))]
        rows = [KETTLE | typed[0] | {"file": "pages/a"}, OVEN | typed[1] | {"file": "pages/b"}]
        pq.write_table(pa.Table.from_pylist(rows), path)
    else:
        path.write_bytes(SHEETS[sheet])
    project = project_of(tmp_path, gold=path.name)
    report = report_of(project, [item(project, "a", KETTLE), item(project, "b", OVEN)])
    assert (report["quality"]["fields"], report["quality"]["labels"]) == (dict.fromkeys(KETTLE, 1), 12)
    assert report["notes"] == []
    misread = OVEN | {"price": 1.299, "released": "2024-04-03", "sku": "456"}
    fields = report_of(project, [item(project, "b", misread)])["quality"]["fields"]
    assert [name for name, share in fields.items() if share == 0] == ["price", "sku", "released"]


def test_doubtful_cells_are_named(tmp_path):
    (tmp_path / "gold.csv").write_text("url,price,released,sku,notes\nu,1.234,01/02/2024,2.8E+09,\nv,ask,45355,,\n")
    project = project_of(tmp_path, gold="gold.csv")
    assert check_gold(project, "shop") == [
        "gold.csv: these columns are no fields, so they are ignored: notes.",
        "gold.csv, line 2, price: `1.234` is ambiguous, so both 1.234 and 1234.0 count; write the one you mean.",
        "gold.csv, line 3, price: `ask` is no number, so it is no label.",
        "gold.csv, line 2, sku: `2.8E+09` has lost digits in a spreadsheet; save it as text.",
        "gold.csv, line 2, released: `01/02/2024` is ambiguous, so both 2024-02-01 and 2024-01-02 count; "
        "write the one you mean.",
    ]
    assert load_gold(project, "shop").labels[1].values == {"released": ["2024-03-04"]}


def test_failures_count_as_wrong_and_missing_labels_do_not_count(tmp_path):
    prices = {"a": [5, "6.00"], "b": 5, "c": 5, "d": 5, "e": None, "f": "", "g": [], "gone": 5}
    project = labelled(tmp_path, [{"file": f"pages/{name}", "price": price} for name, price in prices.items()])
    items = [item(project, name, {"price": 6}, markdown="6") for name in "abefg"]
    report = report_of(project, [*items, item(project, "c", {"price": 9}), item(project, "d", status="timeout")])
    quality = report["quality"]
    assert (quality["fields"], quality["counts"]) == ({"price": 0.25}, {"price": {"right": 1, "labels": 4}})
    assert quality["intervals"]["price"] == pytest.approx([0.0456, 0.6994], abs=1e-4)
    assert report["gold"] == {"rows": 5, "unmatched": 1, "unmatched_rows": ["line 8 (pages/gone)"]}
    assert report["by_day"]["2025-06-15"]["quality"]["fields"] == {"price": 0.25}
    review = quality["review"]
    assert (review["errors"], review["caught"], review["failed"], review["reviewed_share"]) == (3, 2, 1, 0.5)
    caught = {point["reviewed_share"]: point["caught_share"] for point in review["curve"]}
    assert (caught[0.5], caught[0.75], caught[1]) == (2 / 3, 2.5 / 3, 1)


def test_a_mistaken_list_is_shown_as_json(tmp_path):
    project = labelled(tmp_path, [{"file": "pages/a", "tags": ["é"]}])
    [mistake] = report_of(project, [item(project, "a", {"tags": ["b", "c"]})])["quality"]["mistakes"]
    assert (mistake["expected"], mistake["got"]) == ('["é"]', '["b", "c"]')


def test_an_address_means_its_newest_page_and_an_archive_needs_one(tmp_path):
    rows = [{"url": "http://a.test/#top"}, {"file": "pages/w", "url": "http://b.test"}, {"file": "pages/w"}]
    project = labelled(tmp_path, [row | {"name": "right"} for row in rows])
    archive = {"source": str(tmp_path / "pages/w")}
    items = [
        item(project, "1", {"name": "old"}, url="http://a.test", **archive),
        item(project, "2", {"name": "right"}, url="http://a.test", fetched_at=at(5), **archive),
        item(project, "3", status="skipped", url="http://a.test", fetched_at=at(9), **archive),
        item(project, "4", {"name": "right"}, url="http://b.test/", **archive),
    ]
    report = report_of(project, items)
    assert report["quality"]["counts"] == {"name": {"right": 2, "labels": 2}}
    assert report["gold"]["unmatched_rows"] == ["line 3 (pages/w), which fits 2 different items"]


def test_each_row_of_a_listing_takes_its_own_element(tmp_path):
    seller = {"type": "object", "properties": {"city": {"type": "string"}}}
    schema = {"type": "object", "properties": {"seller": seller, "goods": {"type": "array", "items": SHOP}}}
    goods = [("lamp", 1), ("rug", 2), ("rug", 2), ("vase", 3)]
    rows = [{"file": "pages/a", "name": name, "price": price, "seller.city": "Graz"} for name, price in goods]
    project = labelled(tmp_path, rows, schema=schema, records_from="goods")
    value = {"seller": {"city": "graz"}, "goods": [{"name": "rug", "price": 2}, {"name": "vase", "price": 4}]}
    fields = report_of(project, [item(project, "a", value)])["quality"]["fields"]
    assert fields == {"name": 0.5, "price": 0.25, "seller.city": 1}


def test_an_element_that_no_label_has_is_wrong(tmp_path):
    schema = {"type": "object", "properties": {"shop": {"type": "string"}, "goods": {"type": "array", "items": SHOP}}}
    rows = [{"file": "pages/a", "name": "rug", "shop": "Ann"}, {"file": "pages/b", "shop": "Bo"}]
    project = labelled(tmp_path, rows, schema=schema, records_from="goods", target_accuracy=0.9)
    goods = [{"name": "ghost", "price": 1}, {"name": "rug"}, {"price": 2}]
    items = [item(project, page, {"shop": shop, "goods": goods}) for page, shop in (("a", "Ann"), ("b", "Bo"))]
    quality = report_of(project, items)["quality"]
    assert quality["counts"] == {"name": {"right": 1, "labels": 2}, "shop": {"right": 2, "labels": 2}}
    assert {name: field["labels"] for name, field in quality["accepted"].items()} == {"name": 2, "price": 0, "shop": 2}


def test_a_long_listing_pairs_up_in_any_order(tmp_path):
    schema = {"type": "object", "properties": {"goods": {"type": "array", "items": SHOP}}}
    goods = [{"name": f"n{number // 40}", "price": number % 7, "sku": f"s{number}"} for number in range(200)]
    rows = [{"file": "pages/a"} | one for one in goods[::-1]]
    project = labelled(tmp_path, rows, schema=schema, records_from="goods")
    said = [one | {"sku": "?"} if number % 10 == 0 else one for number, one in enumerate(goods)]
    assert report_of(project, [item(project, "a", {"goods": said})])["quality"]["fields"] == {
        "name": 1,
        "price": 1,
        "sku": 0.9,
    }


def test_a_labelled_list_labels_each_value_in_it_and_templates_stand_apart(tmp_path):
    schema = {"type": "object", "properties": {"lines": {"type": "array", "items": SHOP}}}
    lines = [{"name": "rug", "price": 2}, {"name": "vase", "price": 3}]
    rows = [{"file": f"pages/{page}", "lines": lines} for page in "ab"]
    project = labelled(tmp_path, rows, schema=schema, target_accuracy={"lines[].price": 0.9})
    said = {"lines": [{"name": "vase", "price": 4}, lines[0]]}
    items = [item(project, "a", said), item(project, "b", {"lines": lines[:1]}, model="template:a.test")]
    [(name, field)] = report_of(project, items)["quality"]["accepted"].items()
    assert (name, field["labels"], field["values"], field["templates"]["labels"]) == ("lines.price", 2, 3, 1)
    values = [(one.field, one.right) for one in Labels(project, "shop").values() if one.group == "model"]
    assert values == [("lines.name", True), ("lines.price", False), ("lines.name", True), ("lines.price", True)]


def test_a_moved_project_matches_its_labels_and_no_namesake(tmp_path):
    project = labelled(tmp_path, [{"file": name, "name": name} for name in ("a", "b", "pages/a")])
    (tmp_path / "pages").mkdir()
    (tmp_path / "pages/b").write_text("It has not moved, so it is not the file b.")
    items = [item(project, f"old {name}", {"name": name}, source=f"/gone/old/{name}") for name in ("pages/a", "a")]
    report = report_of(project, [*items, item(project, "b", {"name": "pages/b"})])
    assert report["quality"]["counts"] == {"name": {"right": 2, "labels": 2}}
    assert report["gold"]["unmatched_rows"] == ["line 2 (b)"]


def test_with_a_record_for_each_page_a_label_takes_its_page_or_the_best(tmp_path):
    rows = [{"page": 1, "sku": "x"}, {"name": "two"}]
    project = labelled(tmp_path, [row | {"file": "pages/a"} for row in rows], unit="page")
    values = {1: {"name": "one", "sku": "y"}, 2: {"name": "two", "sku": "x"}}
    items = [item(project, "a", value, id=f"a{page}", page=page) for page, value in values.items()]
    assert report_of(project, items)["quality"]["fields"] == {"name": 1, "sku": 0}


def test_gold_answers_replace_those_of_the_source(tmp_path):
    rows = [{"questionId": 7.0, "answers": [1999]}, {"image": "pages/b", "question": "Who?", "answer": "Ann"}]
    project = labelled(tmp_path, rows, task="answer")
    items = [
        item(project, "a", "1999", question_id="7", question="When?", answers=["never"]),
        item(project, "b", "ann", question_id="8", question="Who?"),
        item(project, "c", "no", question_id="9", question="Who?", answers=["yes"]),
    ]
    quality = report_of(project, items)["quality"]
    assert (quality["exact_match"], quality["labels"]) == (2 / 3, 3)


@pytest.mark.parametrize(
    ("text", "settings", "message"),
    [
        (None, {"gold": "gold.jsonl"}, "gold.jsonl does not exist"),
        (None, {"min_accuracy": {"price": 1}}, "needs labels"),
        (None, {"max_cer": 0}, "is for task ocr"),
        (None, {"target_accuracy": {"prize": 0.9}}, "did you mean `price`"),
        (None, {"target_accuracy": 0.9, "task": "ocr"}, "for the values of records"),
        ("", {}, "has no rows"),
        ('{"price": 1}', {}, "no column `file` or `url`"),
        ('{"url": "u", "cost": 1}', {}, "labels nothing"),
        ('{"url": "u", "price": 1}\n{"url', {}, "line 2"),
        ('{"url": "u", "price": 1}', {"min_accuracy": {"prize": 1}}, "did you mean `price`"),
    ],
)
def test_unusable_labels_are_refused_before_a_run(tmp_path, text, settings, message):
    if text is not None:
        (tmp_path / "gold.jsonl").write_text(text)
        settings = settings | {"gold": "gold.jsonl"}
    with pytest.raises(UsageError, match=message):
        check_gold(project_of(tmp_path, **settings), "shop")
