"""What users stored with a release opens, whole, in every later one."""

import os
import shutil
from datetime import date
from pathlib import Path

import pyarrow.parquet as pq
import pytest

from benchmarks.harness import pagemill
from benchmarks.tools.make_corpus import synthetic_page
from pagemill.project.loader import load_project
from pagemill.stages import upgrade
from pagemill.stages.definition import current_definition
from pagemill.tables.sql import connect
from tests.formats.pinned import paid_rows
from tests.support import simulator

STORED_AT = 1_767_225_600  # the time that its source files had; git does not keep it


@pytest.fixture
def project(sandbox, monkeypatch):
    shutil.copytree(Path(__file__).parent / "v1", sandbox.root, dirs_exist_ok=True)
    for file in (*sandbox.root.glob("pages/*"), *sandbox.root.glob("scans/*")):
        os.utime(file, (STORED_AT, STORED_AT))
    with simulator.running_simulator(sandbox.log) as url:
        monkeypatch.setenv("SIMULATOR_URL", url)
        yield sandbox.root


def query(project, text):
    with connect(load_project(project)) as connection:
        return connection.sql(text).fetchall()


def test_every_table_of_version_1_reads_whole(project):
    assert query(project, "SELECT status, count(*) FROM pages.extractions GROUP BY 1 ORDER BY 1") == [
        ("rejected", 1),
        ("valid", 4),
    ]
    assert query(project, "SELECT price, released, tags FROM pages.latest WHERE title = 'PAGE1X'") == [
        (7.5, date(2024, 2, 29), ["PAGE1X"])
    ]
    assert query(project, "SELECT count(*) FROM pages.records_g1") == [(4,)]
    assert query(project, 'SELECT sum("count") FROM second.records') == [(14,)]
    assert query(project, "SELECT question, answer FROM questions.records") == [("What is PAGE9X?", "PAGE9X")]
    assert query(project, "SELECT contains(markdown, '20417'), len(blocks) > 0 FROM scans.markdown") == [(True, True)]


def test_a_run_on_version_1_redoes_nothing_and_adds_what_is_new(project, sandbox):
    stored = paid_rows(project)
    (project / "pages/new.html").write_bytes(synthetic_page(5))
    pagemill(project, "run")
    assert sandbox.asked() == ["PAGE5X"] * 2  # once for each schema
    assert paid_rows(project, stored) == stored
    assert query(project, "SELECT count(DISTINCT _id) FROM pages.records") == [(5,)]


def test_an_upgrade_that_was_stopped_reads_whole_and_is_finished(project, monkeypatch):
    def schemas():
        return {pq.read_schema(file).remove_metadata() for file in project.glob("store/pages/**/extractions/*.parquet")}

    def stop_at_the_second(store, table, key, generation):
        if (table, generation) == ("extractions", None) and key.endswith("2"):
            raise KeyboardInterrupt
        widen(store, table, key, generation)

    stored, widen = paid_rows(project), upgrade._widen
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(upgrade, "_widen", stop_at_the_second)
        current_definition(load_project(project), "pages")
    assert len(schemas()) == 2
    assert query(project, "SELECT count(*), count(disputes) FROM pages.extractions") == [(5, 0)]
    current_definition(load_project(project), "pages")
    assert len(schemas()) == 1
    assert paid_rows(project, stored) == stored
