"""A new reader, OCR backend, table or task is one module and its registration. docs/extending.md shows each."""

from pagemill.convert.ocr.registry import LOCAL_BACKENDS
from pagemill.convert.readers import READERS
from pagemill.report.build import build_report
from pagemill.sources import media
from pagemill.stages.registry import STAGES
from pagemill.status import Status
from pagemill.tables.sql import connect
from pagemill.tasks.registry import TASKS
from tests.extending.toy_ocr import SizeBackend
from tests.extending.toy_reader import read_subtitles
from tests.extending.toy_table import Lengths
from tests.extending.toy_task import TopicTask
from tests.support.scans import encoded, printed


def test_a_new_task_is_asked_stored_and_scored(sandbox, monkeypatch):
    monkeypatch.setitem(TASKS, "topic", TopicTask)
    sandbox.settings["datasets"]["pages"] = {"task": "topic", "source": "crawl", "gold": "gold.csv"}
    (sandbox.root / "gold.csv").write_text("file,topic\ncrawl/00001.html,page1x\ncrawl/00002.html,kettles\n")
    sandbox.add_pages([1, 2])
    sandbox.build()
    assert [row["topic"] for row in sandbox.rows("records")] == ["page1x", "page2x"]
    report = build_report(sandbox.project, "pages")
    assert (report["valid_share"], report["quality"]["accuracy"]) == (1, 0.5)


def test_a_new_table_is_made_from_the_stored_ones_with_no_request(sandbox, monkeypatch):
    (sandbox.root / "crawl/note.md").write_text("PAGE1X has four words")
    sandbox.build()
    monkeypatch.setitem(STAGES, "lengths", Lengths())
    work = sandbox.build()
    with connect(sandbox.project) as connection:
        assert connection.sql("SELECT words FROM pages.lengths").fetchall() == [(4,)]
    assert (sandbox.asked(), work.definition.generation) == (["PAGE1X"], 1)


def test_a_new_reader_takes_up_files_that_were_skipped(sandbox, monkeypatch):
    (sandbox.root / "crawl/talk.srt").write_bytes(b"1\r\n00:00:01,000 --> 00:00:04,000\r\nPAGE1X costs\r\n12\r\n")
    sandbox.build()
    assert [row["status"] for row in sandbox.rows("markdown")] == ["skipped"]
    monkeypatch.setitem(media._PAGE_ENDINGS, "srt", "application/x-subrip")
    monkeypatch.setitem(media.KINDS, "application/x-subrip", "subtitles")
    monkeypatch.setitem(READERS, "subtitles", read_subtitles)
    sandbox.build(redo=[Status.SKIPPED])
    assert [(row["markdown"], row["converter"]) for row in sandbox.rows("markdown")] == [
        ("PAGE1X costs\n12", "subtitles")
    ]
    assert sandbox.asked() == ["PAGE1X"]


def test_a_new_ocr_backend_reads_the_scans(sandbox, monkeypatch):
    monkeypatch.setitem(LOCAL_BACKENDS, "size", SizeBackend)
    sandbox.settings["datasets"]["pages"] = {"task": "ocr", "source": "crawl", "ocr": "size"}
    (sandbox.root / "crawl/scan.png").write_bytes(encoded(printed(size=(900, 420))))
    sandbox.build()
    assert [(row["markdown"], row["converter"]) for row in sandbox.rows("markdown")] == [("900 by 420", "size")]
