import json
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

from pagemill.convert.page_text import PageText
from pagemill.pipeline.ocr_output import distinct_stems, plain_text
from pagemill.status import Status
from tests.support.office import docx
from tests.support.scans import LINES, column, encoded, pdf, printed, text_at

NOTICE = text_at(50, 740, "Harbour rules", 20) + "".join(column(50, 700, ["# 1 *berth* each", *LINES]))


@pytest.fixture
def ocr(tmp_path):
    (tmp_path / "notice.pdf").write_bytes(pdf(NOTICE))

    def run(*arguments):
        command = [sys.executable, "-m", "pagemill.pipelines.cli.main", "ocr", *arguments]
        return subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    return run


def test_markdown_is_the_default_and_text_has_only_the_pages_own_marks(ocr):
    body = "\n".join(["Harbour rules\n", "# 1 *berth* each", *LINES]) + "\n"
    assert ocr("notice.pdf").stdout == "## " + body
    assert ocr("notice.pdf", "--format", "text").stdout == body


def test_a_failed_page_is_named_and_the_rest_is_printed(ocr, tmp_path):
    (tmp_path / "locked.pdf").write_bytes(pdf(NOTICE, password="sesame"))
    done = ocr("locked.pdf", "notice.pdf", "--format", "json")
    pages = json.loads(done.stdout)
    assert [(page["file"], page["status"]) for page in pages] == [("locked.pdf", "unreadable"), ("notice.pdf", "ok")]
    assert list(pages[1]["blocks"][0]) == ["label", "box", "text", "order"]
    assert done.returncode == 1
    assert done.stderr.startswith("locked.pdf, page 1: the PDF is password-protected")
    assert ocr("locked.pdf", "--password", "sesame").returncode == 0


def test_an_office_file_is_not_called_broken(ocr, tmp_path):
    (tmp_path / "letter.docx").write_bytes(docx("The berth is paid."))
    done = ocr("letter.docx")
    assert done.returncode == 1 and done.stderr.startswith("letter.docx, page 1: it is an Office file")


def test_a_folder_gets_the_text_and_an_upright_picture_of_the_blocks(ocr, tmp_path):
    (tmp_path / "notice.png").write_bytes(encoded(printed().rotate(90, expand=True)))
    done = ocr(".", "--out", "read", "--annotate")
    assert (done.returncode, done.stdout) == (0, "")
    assert LINES[0] in (tmp_path / "read/notice-2.md").read_text()
    picture = Image.open(tmp_path / "read/notice-2.1.blocks.png")
    assert picture.size == printed().size
    assert (0x00, 0x72, 0xB2) in [colour for _, colour in picture.getcolors(2**16)]


def test_the_ending_of_out_chooses_the_format(ocr, tmp_path):
    ocr("notice.pdf", "--out", "read.JSON")
    assert json.loads((tmp_path / "read.JSON").read_text())[0]["status"] == "ok"


def test_a_file_that_was_not_read_leaves_no_empty_text(ocr, tmp_path):
    (tmp_path / "broken.pdf").write_bytes(b"%PDF-1.4")
    (tmp_path / "blank.pdf").write_bytes(pdf(""))
    assert ocr(".", "--out", "read").returncode == 1
    assert sorted(file.name for file in (tmp_path / "read").iterdir()) == ["blank.md", "notice.md"]


@pytest.mark.parametrize(
    ("arguments", "advice"),
    [(["gone.png"], "does not exist"), (["notice.pdf", "--out", "notice.pdf"], "overwrite"), (["/dev/null"], "a pipe")],
)
def test_a_wrong_call_exits_with_2(ocr, arguments, advice):
    done = ocr(*arguments)
    assert done.returncode == 2
    assert advice in done.stderr


def test_outputs_never_share_a_name():
    names = ["a/scan.png", "b/Scan.pdf", "scan-2.png", "scan.tif"]
    assert distinct_stems(list(map(Path, names))) == ["scan", "Scan-2", "scan-2-2", "scan-3"]


def test_suryas_marks_are_taken_out_of_plain_text():
    markdown = "## Bill\n\n**Due** 2 * 3\n\n| a | b |\n|---|---|\n| 1 | 2 |"
    assert plain_text(PageText(1, Status.OK, None, markdown, "surya 0.22")) == "Bill\n\nDue 2 * 3\n\na\tb\n1\t2"
