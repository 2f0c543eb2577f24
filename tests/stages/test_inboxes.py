"""A folder of everyday files, all the way to records."""

import json
import logging
import os
import shutil
from pathlib import Path

import pytest

from pagemill.errors import UsageError
from pagemill.report.build import build_report
from pagemill.stages.selection import outdated
from pagemill.stages.work import Work
from tests.formats.pinned import STORED_AT
from tests.support.office import docx, mail
from tests.support.sources import zipped

RELEASED = Path(__file__).parents[1] / "formats/skipped_by_5291af4"


def titles(sandbox):
    return {row["_source"].removeprefix(f"{sandbox.root}/crawl/"): row["title"] for row in sandbox.rows("records")}


def test_refresh_reads_what_the_first_release_skipped_and_pays_for_nothing_else(sandbox, caplog):
    shutil.copytree(RELEASED, sandbox.root, dirs_exist_ok=True)
    for file in (sandbox.root / "crawl").iterdir():
        os.utime(file, (STORED_AT, STORED_AT))
    caplog.set_level(logging.INFO, "pagemill")
    sandbox.build()
    assert "skipped 3 files that this one may read; `pagemill run --refresh` would read them" in caplog.text
    assert sandbox.asked() == []
    said = sandbox.cli("run", "--refresh")
    assert "valid share 100.0%, 2 files skipped (1 .css, 1 .mp4)" in said
    assert titles(sandbox) == {
        "a.html": "PAGE1X",
        "b.docx": "PAGE2X",
        "c.eml": "PAGE3X",
        "c.eml!d.txt": "PAGE4X",
        "e.zip!f.docx": "PAGE5X",
    }
    assert len(sandbox.asked()) == 4
    assert outdated(Work(sandbox.project, "pages")) == {}


def test_the_report_counts_the_user_s_skipped_files_but_not_a_filter_s(sandbox):
    sandbox.add_pages([1])
    sandbox.dataset["exclude"] = "*.log"
    for name in ("a.msg", "b.MSG", "c.log", "README"):
        (sandbox.root / "crawl" / name).write_text("words")
    sandbox.build()
    assert build_report(sandbox.project, "pages")["skipped_files"] == {".msg": 2, "other": 1}
    assert "3 files skipped (2 .msg, 1 other)" in (sandbox.root / "store/pages/report/report.html").read_text()


def test_members_keep_their_rows_when_their_zip_is_deleted(sandbox):
    (sandbox.root / "crawl/a!.zip").write_bytes(zipped({"in/b.eml": mail("PAGE1X", {"c.docx": docx("PAGE2X")})}))
    sandbox.add_pages([3])
    sandbox.build()
    (sandbox.root / "crawl/a!.zip").unlink()
    sandbox.add_pages([3], {3: "changed"})
    sandbox.build()
    assert titles(sandbox) == {"00003.html": "PAGE3X", "a!.zip!in/b.eml": "PAGE1X", "a!.zip!in/b.eml!c.docx": "PAGE2X"}


def test_a_long_office_document_is_asked_in_parts(sandbox):
    sandbox.dataset["max_input_tokens"] = 1500
    paragraphs = [f"Clause {n} binds both of the parties for all time." for n in range(400)]
    (sandbox.root / "crawl/a.docx").write_bytes(docx("PAGE1X", *paragraphs, "PAGE2X"))
    sandbox.build()
    [row] = sandbox.rows("extractions")
    assert set(sandbox.asked()) >= {"PAGE1X", "PAGE2X"} and not row["input_truncated"]


def test_storage_options_reach_their_source_and_neither_a_fingerprint_nor_the_store(sandbox):
    sandbox.add_pages([1])
    before = sandbox.build().definition.tables
    own = {"url": "memory://ann:hunter1@inboxes/", "storage_options": {"key": "hunter2"}}
    sandbox.dataset |= {"source": ["crawl", own, "memory://others/"], "storage_options": {"key": "hunter3"}}
    work = Work(sandbox.project, "pages", sandbox.build().definition)
    assert work.definition.tables == before
    assert [(entry.login, entry.options["key"]) for entry in work.dataset.source[1:]] == [
        ("ann:hunter1", "hunter2"),
        ("", "hunter3"),
    ]
    stored = b"".join(file.read_bytes() for file in (sandbox.root / "store").rglob("*.*"))
    assert b"hunter" not in stored and "hunter" not in json.dumps([repr(work.project), work.dataset.model_dump_json()])
    sandbox.dataset["source"] = [{"uri": "s3://b/", "storage_options": {"key": "hunter2"}}]
    with pytest.raises(UsageError, match="has the keys `url` and `storage_options`"):
        _ = sandbox.project
