import shutil

import pytest

from pagemill.errors import PagemillError, UsageError
from pagemill.stages.definition import adopt, pending_change
from pagemill.stages.work import Work
from pagemill.store import generations

OTHER_SCHEMA = {"type": "object", "properties": {"size": {"type": "integer"}}, "required": ["size"]}


def times(sandbox, table):
    return [file.stat().st_mtime_ns for file in sandbox.files(table)]


@pytest.fixture
def built(sandbox):
    sandbox.add_pages(range(4))
    sandbox.build()
    return sandbox


def test_a_new_schema_redoes_the_model_and_keeps_the_old_rows(built):
    markdown = times(built, "markdown")
    built.dataset["schema"] = OTHER_SCHEMA
    assert pending_change(built.project, "pages").keys == ["schema"]
    built.build()
    assert times(built, "markdown") == markdown
    assert [row["size"] for row in built.rows("records")] == [7] * 4
    assert built.sql("SELECT count(title) AS n FROM pages.records_g1") == [{"n": 4}]


@pytest.mark.parametrize(
    ("section", "change", "first"),
    [
        ("dataset", {"instruction": "Other"}, "extractions"),
        ("dataset", {"converter": "trafilatura"}, "markdown"),
        ("dataset", {"exclude": ["*1.html"]}, "captures"),
        ("server", {"model": "other"}, "extractions"),
        ("server", {"max_in_flight": 3, "request_timeout_s": 9}, None),
        ("dataset", {"min_valid_share": 0.1, "partition_size": 2, "unit": "document"}, None),
    ],
)
def test_a_change_reaches_just_the_tables_it_affects(sandbox, section, change, first):
    adopt(sandbox.project, "pages")
    getattr(sandbox, section).update(change)
    found = pending_change(sandbox.project, "pages")
    assert (found and found.tables[0]) == first


def test_going_back_takes_up_the_old_files(built):
    records, schema = times(built, "records"), built.dataset["schema"]
    built.dataset["schema"] = OTHER_SCHEMA
    built.build()
    built.dataset["schema"] = schema
    built.build()
    assert times(built, "records") == records
    assert [one["generation"] for one in generations.listing(built.project, "pages")] == [2]


def test_restore_and_prune(built):
    built.dataset["schema"] = OTHER_SCHEMA
    built.build()
    assert "Put schema back" in built.cli("generations", "pages", "--restore", "1")
    assert "title" in built.rows("records")[0]
    assert "no earlier generation" in built.cli("generations", "pages", "--prune", "2")
    with pytest.raises(UsageError, match="no earlier generation 2"):
        generations.restore(built.project, "pages", 2)


def test_a_backfill_keeps_the_definition_that_it_started_with(sandbox):
    sandbox.dataset["instruction"] = "First"
    adopt(sandbox.project, "pages", backfill="abc")
    sandbox.dataset["instruction"], sandbox.server["model"] = "Second", "other"
    work = Work(sandbox.project, "pages", adopt(sandbox.project, "pages", backfill="abc"))
    assert (work.dataset.instruction, work.project.server("main").settings.model) == ("First", "m")
    later = Work(sandbox.project, "pages", adopt(sandbox.project, "pages", backfill="def"))
    assert later.dataset.instruction == "Second"


def test_a_run_under_a_replaced_definition_writes_nothing(built):
    old = Work(built.project, "pages")
    built.dataset["exclude"] = ["*1.html"]
    adopt(built.project, "pages")
    with pytest.raises(PagemillError, match="changed the definition"):
        old.build("captures", next(iter(old.plan.entries())))
    assert built.files("captures") == []


def test_converting_leaves_records_of_a_changed_schema_alone(built):
    built.dataset["schema"] = OTHER_SCHEMA
    adopt(built.project, "pages", until="markdown")
    assert len(built.rows("records")) == 4


def test_a_launch_takes_up_a_setting_that_needs_no_generation(sandbox):
    adopt(sandbox.project, "pages")
    sandbox.dataset["max_output_tokens"] = 4096
    assert adopt(sandbox.project, "pages", until="records").settings["max_output_tokens"] == 4096


def test_the_store_alone_knows_what_is_finished(built):
    built.stop()
    shutil.rmtree(built.root / ".pagemill")
    built.build()
    assert len(built.asked()) == 4


def test_secrets_stay_out_of_the_store(sandbox):
    sandbox.server["api_key"], sandbox.dataset["pdf_password"] = "key-hunter2", "word-hunter2"
    sandbox.add_pages([1])
    sandbox.build()
    files = [file for file in (sandbox.root / "store").rglob("*") if file.is_file()]
    assert files and not any(b"hunter2" in file.read_bytes() for file in files)
