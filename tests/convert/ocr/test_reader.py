import asyncio

import psutil
import pytest
from PIL import Image

from pagemill.blob import Blob
from pagemill.convert.ocr import availability
from pagemill.convert.ocr.registry import check_ocr
from pagemill.convert.page_text import Document, PageText
from pagemill.convert.settings import ScanSettings
from pagemill.errors import UsageError
from pagemill.pipeline.documents import _read_all, read_documents
from pagemill.status import Status
from tests.support.scans import LINES, encoded, pdf, printed, text_at


def numbered(pages, **options):
    return pdf(*(text_at(50, 700, f"page {page + 1}") for page in range(pages)), **options)


def documents(folder, *contents):
    for at, data in enumerate(contents):
        (folder / str(at)).write_bytes(data)
    return [Document(Blob.of(folder / str(at)), str(at)) for at in range(len(contents))]


async def test_every_document_gets_its_pages_or_its_cause(tmp_path):
    files = [numbered(5), numbered(1)[:80], numbered(1, password="x"), numbered(6), b"", pdf(), numbered(1)]
    first, *bad, last = await read_documents(documents(tmp_path, *files), ScanSettings(max_pages=5))
    assert [(page.page, page.markdown) for page in first + last] == [(n, f"page {n}") for n in (1, 2, 3, 4, 5, 1)]
    for [page], cause in zip(bad, ["broken", "password", "max_pages", "empty", "broken"], strict=True):
        assert (page.page, page.status) == (1, "unreadable")
        assert cause in page.error


async def test_a_password_opens_a_pdf_and_stays_out_of_errors(read):
    [right] = await read(numbered(1, password="sesame"), pdf_password="sesame")
    [wrong] = await read(numbered(1, password="sesame"), pdf_password="barley")
    assert right.markdown == "page 1"
    assert wrong.error == "the PDF is password-protected, and the password given is wrong"


async def test_a_tiff_that_was_cut_short_keeps_its_first_pages(read):
    rest = [Image.new("L", (300, 300), 255), printed()]
    data = encoded(printed(["First leaf"]), "TIFF", save_all=True, append_images=rest)
    assert [page.status for page in await read(data[:-100_000])] == ["ok", "empty", "unreadable"]


async def test_pages_in_hand_are_bounded(tmp_path):
    in_hand, counts = set(), []

    async def read_slowly(job):
        in_hand.add((job.blob, job.page))
        counts.append(len(in_hand))
        await asyncio.sleep(0.002)
        in_hand.remove((job.blob, job.page))
        return PageText(job.page, Status.OK)

    results = await _read_all(documents(tmp_path, *[numbered(20)] * 6), ScanSettings(), read_slowly, 4)
    assert [[page.page for page in pages] for pages in results] == [list(range(1, 21))] * 6
    assert max(counts) == 4


async def test_a_slow_page_is_stopped_and_leaves_no_tesseract_behind(read):
    await read(numbered(4))  # The workers start and import their libraries.
    [page] = await read(encoded(printed(LINES * 30, (900, 9000))), page_timeout_s=0.8)
    assert (page.status, page.error) == ("unreadable", "took longer than the limit of 0.8 s (page_timeout_s)")
    assert "tesseract" not in [child.name() for child in psutil.Process().children(recursive=True)]


async def test_missing_language_data_stops_the_run_and_blames_no_page(read):
    with pytest.raises(UsageError, match="apt-get install tesseract-ocr-zzz-sim"):
        await read(encoded(printed()), languages="eng+zzz_sim")


def test_a_missing_program_or_package_says_how_to_get_it(monkeypatch):
    assert "eng" in availability.tesseract_languages()
    monkeypatch.setattr(availability, "tesseract_program", lambda: None)
    monkeypatch.setattr("pagemill.convert.ocr.surya_backend.find_spec", lambda name: None)
    assert availability.tesseract_languages() == []
    with pytest.raises(UsageError, match="brew install tesseract"):
        check_ocr(ScanSettings())
    with pytest.raises(UsageError, match=r"\[surya\]"):
        check_ocr(ScanSettings(ocr="gpu"))
