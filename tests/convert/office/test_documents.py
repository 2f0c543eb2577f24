import io

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from pagemill.blob import Blob
from pagemill.convert.html.settings import ConverterSettings
from pagemill.convert.images.prepare import prepare_image
from pagemill.convert.kinds import Body
from pagemill.convert.office.sheets import tidy_sheets
from pagemill.convert.readers import ReaderOptions, read_whole
from pagemill.convert.settings import ScanSettings
from pagemill.errors import ItemError
from tests.support.office import HEIC, MHTML, docx, mail, message, odt, pptx, rtf, xlsx
from tests.support.sources import Folder, zipped

TEXT = "Café torch for 23.90"
# The start of the container in which Office keeps an encrypted file, and the name of its stream.
ENCRYPTED = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504) + "EncryptedPackage".encode("utf-16-le")


def read(tmp_path, name, data):
    """The first capture, and its page."""
    capture = Folder(tmp_path).of(name, data)[0]
    if capture.status != "ok":
        raise ItemError(capture.error, capture.status)
    (tmp_path / "body").write_bytes(capture.body)
    body = Body(Blob.of(tmp_path / "body"), capture.kind, url=capture.url, charset=capture.charset)
    [page] = read_whole(ReaderOptions(ConverterSettings(), tmp_path), body)
    return capture, page


@pytest.mark.parametrize("make", [docx, xlsx, pptx, odt, rtf, mail])
@pytest.mark.parametrize("name", ["a", "a.PDF", "a.txt", "a.xls", "in a zip"])
def test_a_document_is_told_by_its_bytes(tmp_path, make, name):
    data = zipped({"b": make(TEXT)}) if name == "in a zip" else make(TEXT)
    assert TEXT in read(tmp_path, name, data)[1].markdown


def test_word_s_footer_is_kept_without_its_page_number(tmp_path):
    capture, page = read(tmp_path, "a.docx", docx("Dear Ann", footer="IBAN DE02 1203"))
    assert page.markdown == "Dear Ann\n\nIBAN DE02 1203" and capture.media_type.endswith("wordprocessingml.document")


@pytest.mark.parametrize(("name", "data"), [("a.xls", f"<html><p>{TEXT}"), ("a.doc", b"\xef\xbb\xbf\r\n" + rtf(TEXT))])
def test_an_export_may_be_another_kind_than_its_name(tmp_path, name, data):
    assert TEXT in read(tmp_path, name, data)[1].markdown


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a", ENCRYPTED, "the document is encrypted"),
        ("a.docx", docx(TEXT)[:-40], "the document is broken"),
        ("a.docx", zipped({"[Content_Types].xml": "<a/>"}), "the document is broken"),
        ("a.xlsx", b"Not found", "not those of an Office"),
        ("a.mhtml", b"MIME-Version: 1.0\n\nHello", "holds no HTML"),
    ],
    ids=range(5),
)
def test_what_is_encrypted_or_broken_says_so(tmp_path, name, data, cause):
    with pytest.raises(ItemError, match=cause) as raised:
        read(tmp_path, name, data)
    assert raised.value.status == "unreadable"


@given(st.sampled_from([docx, xlsx, mail]), st.floats(0, 1), st.binary(min_size=1, max_size=4))
def test_any_damage_gives_text_or_a_cause(tmp_path, make, place, junk):
    data = bytearray(make(TEXT))
    at = int(place * (len(data) - 1))
    data[at : at + len(junk)] = junk
    try:
        assert read(tmp_path, "a.eml" if make is mail else "a.docx", bytes(data))[1].status in ("ok", "empty")
    except ItemError as error:
        assert str(error)


@pytest.mark.parametrize("name", ["a.mhtml", "a", "a.html"])
def test_a_saved_page_has_its_address_and_date(tmp_path, name):
    capture, page = read(tmp_path, name, MHTML)
    assert "Crème brûlée torch" in page.markdown and "€23.90" in page.markdown
    assert (capture.url, str(capture.fetched_at.date())) == ("https://shop.example/torch", "2026-12-25")


@pytest.mark.parametrize("newline", [b"\n", b"\r", b"  \r\n"])
def test_line_ends_do_not_change_a_message(tmp_path, newline):
    for name, data in {"a.mhtml": MHTML, "a.eml": mail(TEXT * 9)}.items():
        saved = data.replace(b"\r\n", b"\n").replace(b"\n", newline)
        assert read(tmp_path, name, saved)[1].markdown == read(tmp_path, name, data)[1].markdown


def test_a_sheet_s_title_and_empty_rows_do_not_hide_its_header():
    rows = [
        "|  |  |",
        "| --- | --- |",
        "| Ducks \\| geese |  |",
        "|  |  |",
        "| Year | Count |",
        "|  |  |",
        "| 2019 |  |",
    ]
    tidy = "Ducks \\| geese\n\n| Year | Count |\n| --- | --- |\n| 2019 |  |\n"
    assert tidy_sheets("\n".join([*rows, "", "## More", "", *rows, ""])) == f"{tidy}\n## More\n\n{tidy}"


def test_a_mail_gives_its_headers_and_its_richest_text(tmp_path):
    made = message("See the HTML")
    table = "<table><tr><th>Item<th>Price<tr><td>Torch<td>5 €</table>"
    made.add_alternative(table, "html", charset="iso-8859-15", cte="base64")
    made.add_attachment(b"1", "text", "plain", filename="Rückgabe.txt")
    head, text = read(tmp_path, "a.eml", made.as_bytes().replace(b"\n", b"\r\n"))[1].markdown.split("\n\n", 1)
    assert head.splitlines() == [
        "Subject: Your café order",
        "From: Zoë <zoe@shop.example>",
        "To: ann@shop.example",
        "Attached: Rückgabe.txt",
    ]
    assert "| Torch | 5 € |" in text and "See the HTML" not in text


def test_a_mail_that_is_cut_has_a_warning(tmp_path):
    page = read(tmp_path, "a.eml", mail(TEXT, {"a.txt": b"Hi" * 100})[:-60])[1]
    assert (page.status, page.error) == ("ok", "the message is truncated")


def test_a_phone_s_heic_is_turned_upright(tmp_path):
    [capture] = Folder(tmp_path, task="ocr").of("IMG_1.jpg", HEIC)
    prepared = prepare_image(Blob.of(capture.body), None, ScanSettings())
    assert capture.media_type == "image/heic" and Image.open(io.BytesIO(prepared.data)).size == (640, 200)
    (tmp_path / "cut").write_bytes(HEIC[:1500])
    with pytest.raises(ItemError, match="broken"):
        prepare_image(Blob.of(tmp_path / "cut"), None, ScanSettings())
