import csv
import gzip
import io
import json
from datetime import UTC, date, datetime
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from pagemill.errors import UsageError
from pagemill.sources.tabular import read_rows
from tests.support.sources import Folder, as_parquet, bodies, picture, statuses

ROWS = [{"url": f"https://shop.example/{n}", "html": f'<p class="a">Café; {n},\n\n5" |</p>'} for n in range(7)]
PAGES = [row["html"].encode() for row in ROWS]


def as_csv(rows, separator=",", newline="\n", **options):
    file = io.StringIO()
    writer = csv.DictWriter(file, list(rows[0]), delimiter=separator, lineterminator=newline, **options)
    writer.writeheader()
    writer.writerows(rows)
    return file.getvalue()


def as_jsonl(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


CSV, JSONL = as_csv(ROWS), as_jsonl(ROWS)
SAVED = {
    "clean.csv": CSV,
    "bom.CSV": CSV.replace("\n", "\r\n").encode("utf-8-sig"),
    "mac.csv": CSV.replace("\n", "\r"),
    "windows.csv": as_csv(ROWS, ";").encode("cp1252"),
    "unicode.tsv": as_csv(ROWS, "\t").replace("\n", "\r\n").encode("utf-16"),
    "stated.csv": "sep=|\n" + as_csv(ROWS, "|"),
    "titled.csv": "Pages, as of May; all\nText,\n\n" + CSV,
    "padded.csv": CSV.replace("url,html", " URL , Html ,").replace("\nhttps", "\n,\n\nhttps").rstrip(),
    "packed.csv.gz": gzip.compress(CSV.encode()),
    "clean.jsonl": JSONL,
    "part-0000": JSONL,
    "noted.jsonl": "# Saved in May\n" + JSONL,
    "bom.jsonl": JSONL.replace("\n", "\r\n\r\n").replace('"html"', '"HTML"').encode("utf-8-sig"),
    "wide.jsonl": ("\ufeff" + JSONL).encode("utf-16-be"),
    "lines.json": JSONL.rstrip(),
    "array.json": json.dumps(ROWS, indent=2),
    "wrapped.json": json.dumps({"data": ROWS}),
    "one.parquet": as_parquet(ROWS),
    "groups.bin": as_parquet(ROWS, row_group_size=2),
}


@pytest.mark.parametrize("name", SAVED)
def test_a_table_reads_the_same_however_it_was_saved(tmp_path, name):
    folder = Folder(tmp_path)
    spans, captures = folder.check_splits(folder.write(name, SAVED[name]), 3)
    assert [span.items for span in spans] == [3, 3, 1]
    assert [{"url": capture.url, "html": capture.body.decode()} for capture in captures] == ROWS
    assert [row for _, row in read_rows(str(tmp_path / name), ["url", "html"])] == ROWS


CELLS = st.text('ab,;|\t"\n é', max_size=12).map(lambda text: f"x{text}")


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=6), st.sampled_from(",;\t|"), st.booleans())
def test_any_cells_come_back(tmp_path, cells, separator, quote_all):
    rows = [{"file": first, "text": second} for first, second in cells]
    Folder(tmp_path).write("a.csv", as_csv(rows, separator, quoting=csv.QUOTE_ALL if quote_all else csv.QUOTE_MINIMAL))
    assert [row for _, row in read_rows(str(tmp_path / "a.csv"), ["file"])] == rows


def test_a_header_is_found_with_no_help_and_lines_are_an_editor_s(tmp_path):
    Folder(tmp_path).write("a.csv", 'Stock list\n\nsku;size\n1;"a\nb"\n2;5" nail\n')
    assert list(read_rows(str(tmp_path / "a.csv"))) == [
        (4, {"sku": "1", "size": "a\nb"}),
        (6, {"sku": "2", "size": '5" nail'}),
    ]


def test_a_table_inside_a_cell_is_not_the_header(tmp_path):
    text = "Links\n| url | text | content |\n| a | b | c |"
    assert bodies(Folder(tmp_path).of("a.csv", as_csv([{"n": 1, "markdown": text}]))) == [text.encode()]


def test_the_only_line_of_json_lines_is_a_row(tmp_path):
    row = {"file": "a.html", "items": [{"sku": 12345678901234567890123}]}
    Folder(tmp_path).write("a.jsonl", as_jsonl([row]))
    assert list(read_rows(str(tmp_path / "a.jsonl"))) == [(1, row)]


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("a.csv", "a,b\n1,2\n1,2,3\n4,5\n", "a.csv, line 3: the row has 3 cells"),
        ("a.csv", 'a,b\n1,"2\n3,4\n', "a.csv, line 2: a quote"),
        ("a.csv", "a,A\n1,2\n", "the column a twice"),
        ("a.csv", "a,b;c\n1,2;3\n", "line 1 could be split at ',' or at ';'"),
        ("a.jsonl", '{"a": 1}\n\n{"a": \n', "a.jsonl, line 3: is not valid JSON"),
        ("a.json", '[\n{"a": 1},\n{"a": }]', "at line 3"),
        ("a.parquet", as_parquet(ROWS)[:-20], "cut short or corrupt"),
    ],
    ids=range(7),
)
def test_what_is_unclear_names_file_line_and_cause(tmp_path, name, data, message):
    with pytest.raises(UsageError, match=message):
        list(read_rows(str(tmp_path / Folder(tmp_path).write(name, data))))


def test_bad_rows_cost_only_themselves(tmp_path):
    lines = [
        '{"html": "<p>a',
        "[1]",
        '{"html": null}',
        '{"html": 5}',
        "[" * 100_000,
        '{"html": "%s"}' % ("a" * 400_000),
    ]
    text = "\n".join(['{"html": "<p>\\ud83d"}', *lines, JSONL])
    folder = Folder(tmp_path, max_page_bytes=1000)
    _, captures = folder.check_splits(folder.write("a.jsonl", text), 2)
    assert statuses(captures)[1:7] == ["unreadable", "unreadable", "empty", *["unreadable"] * 3]
    assert bodies(captures) == ["<p>\ufffd".encode(), *PAGES]
    assert captures[1].error.startswith("a.jsonl, line 2: is not valid JSON")


def test_huge_cells_are_read_up_to_the_limit(tmp_path):
    rows = [{"url": "a", "html": '<p a="">\n' * 100_000}, {"url": "b", "html": '"x' * 3_000_000}, ROWS[0]]
    captures = Folder(tmp_path, max_page_bytes=1_000_000).of("a.csv", as_csv(rows))
    assert bodies(captures) == [rows[0]["html"].encode(), PAGES[0]]
    assert "max_page_bytes" in captures[1].error


def test_a_packed_table_that_is_cut_says_so(tmp_path):
    captures = Folder(tmp_path).of("a.jsonl.gz", gzip.compress(JSONL.encode())[:-5])
    assert bodies(captures) == PAGES and "cut short" in captures[-1].error


def test_named_columns_and_kept_values(tmp_path):
    kept = {"sku": "007", "n": 2**60, "ok": True, "price": Decimal("1.50"), "day": date(2026, 1, 2), "tags": ["é"]}
    table = pa.Table.from_pylist([{"Page Text": "# Hi\r\n", "at": "https://shop.example/", "none": None, **kept}])
    table = table.append_column("seen", pa.array([1_769_851_800_000_000_001], pa.timestamp("ns")))
    keys = {"markdown_column": "page_text", "url_column": "at", "time_column": "seen", "keep_columns": [*kept, "none"]}
    [capture] = Folder(tmp_path, **keys).of("a.parquet", as_parquet(table))
    assert (capture.kind, capture.body, capture.url) == ("markdown", b"# Hi\r\n", "https://shop.example/")
    assert capture.fetched_at == datetime(2026, 1, 31, 9, 30, tzinfo=UTC)
    assert list(capture.kept.values()) == ["007", str(2**60), "true", "1.50", "2026-01-02", '["é"]', None]


def test_an_unclear_time_is_a_warning(tmp_path):
    [capture] = Folder(tmp_path).of("a.csv", "html,fetched_at\n<p>a,01/02/2026\n")
    assert (capture.status, capture.fetched_at) == ("ok", None) and "'01/02/2026' is ambiguous" in capture.error


def test_a_column_of_content_is_told_by_each_value(tmp_path):
    captures = Folder(tmp_path).of("a.jsonl", as_jsonl([{"content": "<html>a"}, {"content": "# a <b>"}]))
    assert [capture.kind for capture in captures] == ["html", "markdown"]


@pytest.mark.parametrize("task", ["extract", "ocr", "answer"])
def test_a_table_of_no_use_is_skipped_in_a_folder_and_refused_by_name(tmp_path, task):
    folder = Folder(tmp_path, task=task)
    folder.write("in/gold.jsonl", as_jsonl([{"file": "a.png", "text": "Hello"}]))
    assert statuses(folder.captures("in")) == ["skipped"]
    with pytest.raises(UsageError, match="its columns are file, text"):
        folder.plan("in/gold.jsonl")


def test_a_misspelt_column_is_refused(tmp_path):
    with pytest.raises(UsageError, match="no column skus"):
        Folder(tmp_path, keep_columns="skus").of("a.jsonl", JSONL)


def test_embedded_images_for_ocr(tmp_path):
    rows = [{"image": {"bytes": data, "path": "a.png"}} for data in (picture(), b"junk", None)]
    captures = Folder(tmp_path, task="ocr").of("a.parquet", as_parquet(rows))
    assert statuses(captures) == ["ok", "unreadable", "unreadable"]
    assert (captures[0].body, captures[0].media_type) == (picture(), "image/png")


def test_one_huge_row_group_is_spooled_as_small_ones(tmp_path):
    folder, rows = Folder(tmp_path), [{"html": f"<p>{n}"} for n in range(2500)]
    spans = folder.plan(folder.write("a.parquet", as_parquet(rows)), 100)
    assert bodies(folder.read(spans[-2:])) == [row["html"].encode() for row in rows[-200:]]
    [copy] = folder.state.rglob("data")
    assert pq.ParquetFile(copy).num_row_groups >= 10


def test_a_corrupt_row_group_fails_only_its_rows(tmp_path):
    data = bytearray(as_parquet(ROWS, row_group_size=2))
    at = pq.ParquetFile(io.BytesIO(data)).metadata.row_group(1).column(1).data_page_offset
    data[at : at + 20] = b"\xff" * 20
    captures = Folder(tmp_path).of("a.parquet", bytes(data))
    assert statuses(captures) == ["ok"] * 2 + ["unreadable"] * 2 + ["ok"] * 3


def test_a_list_of_image_paths_among_scans_is_skipped(tmp_path):
    folder = Folder(tmp_path, task="ocr")
    folder.write("in/labels.csv", "image,text\na.png,Hello\nb.png,World\n")
    assert statuses(folder.captures("in")) == ["skipped"]
