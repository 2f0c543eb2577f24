import base64

import pytest

from tests.support.office import HEIC, MHTML, docx, mail, rtf
from tests.support.service import EXTRACT, html, text_pdf
from tests.support.sources import zipped


@pytest.mark.parametrize("content_type", ["", "application/zip", "text/html"])
def test_an_office_file_is_told_by_its_bytes(service, content_type):
    found = service.send(f"{EXTRACT}?id=7", docx("PAGE801X"), content_type)
    assert (found.code, found.json["id"], found.json["record"]["title"]) == (200, "7", "PAGE801X")


def test_a_saved_page_and_a_mail_with_no_attachment_are_one_item(service):
    for data, text in ((MHTML, "€23.90"), (mail("PAGE802X"), "Subject: Your café order")):
        found = service.send(EXTRACT + "?include_markdown=1", {"file": base64.b64encode(data).decode()})
        assert found.code == 200 and text in found.json["markdown"]


def test_members_and_attachments_are_a_batch_and_fail_one_by_one(service):
    inner = mail("PAGE803X", {"b.rtf": rtf("PAGE804X"), "c.docx": docx("Hi")[:-40]})
    found = service.upload(EXTRACT, ("in.zip", zipped({"a.eml": inner, "d.css": "p {}"})))
    assert [(item["id"], item["status"]) for item in found.json["items"]] == [
        ("in.zip!a.eml", "valid"),
        ("in.zip!a.eml!b.rtf", "valid"),
        ("in.zip!a.eml!c.docx", "unreadable"),
        ("in.zip!d.css", "skipped"),
    ]


def test_a_zip_meets_the_service_s_limits(service):
    many, large = zipped({f"{n}.html": html(n) for n in range(9)}), zipped({"a.txt": "a" * 5_000_000})
    assert [service.send(EXTRACT, data, "application/zip").code for data in (many, large)] == [413, 413]


def test_ocr_takes_the_one_scan_of_a_mail(service):
    pdf = text_pdf(["The only page of this report"])
    found = service.send("/v1/ocr", mail(files={"a.pdf": pdf}), "message/rfc822")
    assert found.json["markdown"] == "The only page of this report"
    assert service.send("/v1/ocr", zipped({"a.pdf": pdf, "b.heic": HEIC}), "").code == 400
    assert service.send("/v1/ocr", docx("Hi"), "").code == 415
