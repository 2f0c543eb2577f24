import csv
import json
from datetime import UTC, date, datetime

import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagemill.errors import PagemillError, UsageError
from pagemill.store.export.files import spreadsheet_cell, write_file
from pagemill.store.export.postgres import upsert
from tests.support.benches import pagemill
from tests.support.exports import TEXT, Products
from tests.support.simulator import free_port

LAMP = {"name": 'Café "灯",\nnew', "price": -7.5, "stock": 2**62, "sold": True, "offers": [{"shop": "Süd"}]}
TIMES = {"day": date(2024, 2, 29), "_fetched_at": datetime(2026, 1, 2, 3, 4, 5, tzinfo=UTC)}


def read_csv(path):
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


@pytest.fixture
def products(tmp_path):
    products = Products(tmp_path)
    products.write("a", {"_id": "1"} | LAMP | TIMES)
    products.write("b")
    products.write("c", *({"_id": f"c{number}", "name": "=1+1"} for number in range(600)))
    return products


def test_csv(products, tmp_path):
    assert write_file(products.source(), tmp_path / "out/Products.CSV") == 601
    assert (tmp_path / "out/Products.CSV").read_bytes().startswith(b"\xef\xbb\xbf_id,")
    first, *rest = read_csv(tmp_path / "out/Products.CSV")
    assert [first[key] for key in LAMP] == [LAMP["name"], "-7.5", str(2**62), "true", '[{"shop":"Süd"}]']
    assert [first[key] for key in TIMES] == ["2024-02-29", "2026-01-02T03:04:05+00:00"]
    assert [(row["name"], row["price"]) for row in rest] == [("'=1+1", "")] * 600


def test_json_lines_keep_every_value_as_it_is(products, tmp_path):
    write_file(products.source(), tmp_path / "out.jsonl")
    first, second, *rest = map(json.loads, (tmp_path / "out.jsonl").read_bytes().splitlines())
    assert {key: first[key] for key in LAMP} == LAMP and first["day"] == "2024-02-29"
    assert (second["name"], second["price"], len(rest)) == ("=1+1", None, 599)


@pytest.mark.parametrize("text", ["=A1", "+1+1", "-1+A1", "@SUM(A1)", "\tx", "\rx", "  =A1", "\n=A1", "＝A1", "-"])
def test_a_formula_becomes_text(text):
    assert spreadsheet_cell(text) == f"'{text}"


@given(st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from(["-5", "-7,50", "a=b"]))
def test_numbers_and_plain_text_are_left_alone(value):
    assert spreadsheet_cell(value) == str(value)


def test_headers_are_guarded_too(tmp_path):
    products = Products(tmp_path, {"=A1": TEXT})
    products.write("a", {"_id": "1", "=A1": "a\0b"})
    write_file(products.source(), tmp_path / "out.csv")
    assert read_csv(tmp_path / "out.csv")[0]["'=A1"] == "a\ufffdb"


def test_a_failed_export_leaves_the_earlier_file(products, tmp_path):
    (tmp_path / "out").mkdir()
    (target := tmp_path / "out/products.csv").write_text("earlier")
    source = products.source()
    (tmp_path / "store/products/records/2025-06-15-000012.parquet").write_bytes(b"damaged")
    for attempt in (lambda: write_file(source, target), products.source):
        with pytest.raises(PagemillError, match=r"12\.parquet is damaged"):
            attempt()
    assert [path.read_text() for path in target.parent.iterdir()] == ["earlier"]


def test_other_tables(products, tmp_path):
    assert write_file(products.source("review"), tmp_path / "review.csv") == 0
    assert (tmp_path / "review.csv").read_text("utf-8-sig").startswith("id,source,url,field")
    with pytest.raises(UsageError, match="did you mean `records`"):
        products.source("record")


def test_a_dataset_that_has_not_run(tmp_path):
    with pytest.raises(PagemillError, match="pagemill run products"):
        Products(tmp_path).source()


@pytest.mark.parametrize("password", ["hunter2", "a@hunter2", "1/hunter2", "hunter2/a", "hunter2%zz"])
def test_no_error_holds_the_password(products, password):
    # hostaddr keeps even a misread URL on loopback.
    with pytest.raises(PagemillError) as raised:
        upsert(products.source(), f"postgresql://me:{password}@127.0.0.1:{free_port()}/db?hostaddr=127.0.0.1")
    assert "hunter2" not in str(raised.value) and raised.value.__cause__ is None


def test_the_command(products, tmp_path):
    done = pagemill("export", "products", "--to", "out.csv", cwd=tmp_path)
    assert done.returncode == 0 and len(read_csv(tmp_path / "out.csv")) == 601
    wrong = pagemill("export", "products", "--to", "mysql://me:hunter2@127.0.0.1/db", cwd=tmp_path)
    assert wrong.returncode == 2 and "FILE.csv" in wrong.stderr and "hunter2" not in wrong.stderr
