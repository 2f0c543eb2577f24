import errno
import os

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from pagemill.errors import PagemillError
from pagemill.stages.views import connect
from pagemill.store.dataset import DatasetStore
from pagemill.store.display import markdown_preview
from pagemill.store.footer import Footer

KEY = "2026-01-01-000001"
ROWS = pa.table({"id": ["a", "b"]})


def test_a_footer_comes_back_whole(sandbox):
    store, footer = DatasetStore(sandbox.project, "pages"), Footer(settings="s", rows=2, summary={"rows": 2})
    store.write("captures", KEY, ROWS, footer)
    assert store.footers("captures") == {KEY: footer}
    assert store.read("captures", KEY) == ROWS


def test_a_full_disk_leaves_the_old_file_and_no_half_one(sandbox, monkeypatch):
    store = DatasetStore(sandbox.project, "pages")
    store.write("captures", KEY, ROWS, Footer())

    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(PagemillError, match=r"1\.parquet could not be written .No space"):
        store.write("captures", KEY, ROWS.slice(1), Footer())
    assert os.listdir(sandbox.root / "store/pages/captures") == [f"{KEY}.parquet"]
    assert store.read("captures", KEY) == ROWS


def test_a_file_from_a_later_release_is_refused_and_not_redone(sandbox):
    store = DatasetStore(sandbox.project, "pages")
    store.write("captures", KEY, ROWS, Footer())
    later = ROWS.replace_schema_metadata({"pagemill": "{}", "pagemill.format_version": "99"})
    pq.write_table(later, sandbox.files("captures")[0])
    with pytest.raises(PagemillError, match="upgrade"):
        store.footer("captures", KEY)


def test_sql_has_every_table_before_any_run_and_in_any_folder(sandbox):
    sandbox.settings["store"] = "it's [a] x=1 *"
    with connect(sandbox.project) as connection:
        assert connection.sql("SELECT count(title) FROM pages.latest").fetchall() == [(0,)]
    sandbox.add_pages([1])
    sandbox.build()
    with connect(sandbox.project) as connection:
        assert connection.sql("SELECT title FROM pages.records").fetchall() == [("PAGE1X",)]


def test_a_preview_keeps_text_as_text():
    preview = markdown_preview(pa.table({"a": ["x | ![i](u) <b>\n\x1b"], "none": [None]}))
    assert preview.splitlines() == ["| a |", "|---|", "| x \\| \\!\\[i\\](u) \\<b\\> \ufffd |"]


@pytest.mark.parametrize("stray", ["._{}.parquet", "{} (copy).parquet", "{}.parquet.bak", "export.parquet"])
def test_a_stray_in_a_tables_folder_is_ignored(sandbox, stray):
    sandbox.add_pages([1])
    store, [file] = sandbox.build().store, sandbox.files("records")
    file.with_name(stray.format(file.stem)).write_bytes(b"\0\5\26\7" if stray[0] == "." else file.read_bytes())
    assert store.keys("records") == [file.stem]
    with connect(sandbox.project) as connection:
        assert connection.sql("SELECT count(*) FROM pages.records").fetchall() == [(1,)]


def test_a_file_of_no_rows_has_no_row_group(sandbox):
    DatasetStore(sandbox.project, "pages").write("captures", KEY, ROWS.slice(0, 0), Footer())
    assert pq.read_metadata(sandbox.files("captures")[0]).num_row_groups == 0
