import gzip
import hashlib
import zlib

import brotli
import pytest
import zstandard

from tests.support.sources import Folder, http, page, page_records, picture, record, statuses

PAGE = page(1) * 20
CHUNKED = "Transfer-Encoding: chunked"


def chunked(body):
    pieces = [body[n : n + 50] for n in range(0, len(body), 50)]
    return b"".join(b"%x;note=1\r\n%b\r\n" % (len(piece), piece) for piece in pieces) + b"0\r\n\r\n"


def one(tmp_path, data, **keys):
    [capture] = Folder(tmp_path, **keys).of("a.warc", data)
    return capture


@pytest.mark.parametrize(
    "block",
    [
        http(chunked(PAGE), CHUNKED),
        http(PAGE, CHUNKED),
        http(gzip.compress(PAGE), "Content-Encoding: GZIP"),
        http(gzip.compress(PAGE), CHUNKED, "Content-Encoding: gzip"),
        http(chunked(gzip.compress(PAGE)), CHUNKED, "Content-Encoding: x-gzip"),
        http(gzip.compress(PAGE)),
        http(PAGE, "Content-Encoding: gzip"),
        http(PAGE, "Content-Encoding: br"),
        http(brotli.compress(PAGE), "Content-Encoding: br"),
        http(brotli.compress(gzip.compress(PAGE)), "Content-Encoding: gzip, br"),
        http(zstandard.compress(PAGE), "Content-Encoding: zstd"),
        http(zlib.compress(PAGE), "Content-Encoding: deflate"),
        http(zlib.compress(PAGE, wbits=-15), "Content-Encoding: deflate"),
        http(PAGE, media_type=""),
        http(PAGE, media_type="Application/XHTML+XML"),
        b"HTTP/1.1 100 Continue\r\n\r\n" + http(PAGE),
        b"HTTP/2 200\ncontent-type:\n text/html\n\n" + PAGE,
    ],
    ids=range(17),
)
def test_every_encoding_is_undone(tmp_path, block):
    capture = one(tmp_path, record(block))
    assert (capture.status, capture.error, capture.kind, capture.body) == ("ok", None, "html", PAGE)
    assert (capture.sha256, capture.size_bytes) == (hashlib.sha256(PAGE).hexdigest(), len(PAGE))


@pytest.mark.parametrize(
    ("data", "status", "cause"),
    [
        (record(http(PAGE, status="301 Moved")), "skipped", "HTTP 301, a redirect"),
        (record(http(PAGE, status="404 Not Found")), "skipped", "HTTP 404"),
        (record(http(b"p {}", media_type="text/css")), "skipped", "text/css is not a page"),
        (record(b"words", kind="conversion"), "skipped", "a conversion record"),
        (record(http(b"")), "empty", "is empty"),
        (record(http(b"", "Content-Encoding: br")), "empty", "is empty"),
        (record(http(gzip.compress(PAGE)[:40], "Content-Encoding: gzip")), "unreadable", "gzip data is cut short"),
        (record(http(bytes(range(256)), "Content-Encoding: br")), "unreadable", "brotli data"),
        (record(http(bytes(range(256)))), "unreadable", "binary data"),
    ],
    ids=range(9),
)
def test_what_is_not_used_says_why(tmp_path, data, status, cause):
    capture = one(tmp_path, data)
    assert (capture.status, capture.body, capture.url) == (status, None, "https://shop.example/")
    assert cause in capture.error


@pytest.mark.parametrize("label", ["gzip", "br", "zstd"])
def test_a_bomb_stops_at_the_limit(tmp_path, label):
    pack = {"gzip": gzip.compress, "br": lambda data: brotli.compress(data, quality=4), "zstd": zstandard.compress}
    data = record(http(pack[label](b"a" * 30_000_000), f"Content-Encoding: {label}"))
    capture = one(tmp_path, data, max_page_bytes=100_000)
    assert capture.status == "unreadable" and "max_page_bytes" in capture.error


def test_a_truncated_record_keeps_what_it_has_and_says_so(tmp_path):
    block = http(gzip.compress(PAGE)[:-9], "Content-Encoding: gzip")
    capture = one(tmp_path, record(block, "https://shop.example/", "response", "WARC-Truncated: length"))
    assert (capture.status, capture.truncated, capture.error) == ("ok", True, "the record is truncated (length)")
    assert PAGE.startswith(capture.body)


def test_a_cut_chunk_is_truncated(tmp_path):
    capture = one(tmp_path, record(http(chunked(PAGE)[:100], CHUNKED)))
    assert capture.truncated and PAGE.startswith(capture.body)


def test_a_revisit_points_at_what_it_repeats(tmp_path):
    fields = ("WARC-Payload-Digest: sha1:ABC", "WARC-Refers-To-Target-URI: <https://shop.example/old>")
    capture = one(tmp_path, record(http(b""), "<https://shop.example/new>", "revisit", *fields))
    assert (capture.status, capture.url, capture.media_type) == ("skipped", "https://shop.example/new", "text/html")
    assert (capture.payload_digest, capture.revisit_of_url) == ("sha1:ABC", "https://shop.example/old")


def test_a_resource_is_a_page_with_its_charset(tmp_path):
    capture = one(tmp_path, record(PAGE, "file:///a", "resource", 'Content-Type: text/html; Charset="KOI8-R"'))
    assert (capture.body, capture.charset, capture.http_status) == (PAGE, "koi8-r", None)


def test_filters_go_by_url(tmp_path):
    folder = Folder(tmp_path, include="https://shop.example/[0-2]", exclude="*/1")
    assert statuses(folder.of("a.warc", b"".join(page_records(4)))) == ["ok", "skipped", "ok", "skipped"]


SCAN = picture((800, 1100), text=True)


@pytest.mark.parametrize(
    ("data", "extract", "ocr"),
    [
        (record(http(PAGE)), "ok", "skipped"),
        (record(http(picture(kind="PDF"), media_type="application/octet-stream")), "ok", "ok"),
        (record(http(picture(kind="TIFF"), media_type="image/tiff")), "ok", "ok"),
        (record(http(SCAN, media_type="image/png")), "ok", "ok"),
        (record(http(picture(), media_type="image/png")), "skipped", "ok"),
        (record(http(picture((900, 1200), "JPEG", "teal"), media_type="image/jpeg")), "skipped", "ok"),
        (record(picture(), "file:///scan.png", "resource"), "ok", "ok"),
        (record(SCAN, "urn:view:https://shop.example/", "resource"), "skipped", "skipped"),
        (record(http(picture(kind="PDF")), "file:///snapshot.pdf"), "skipped", "skipped"),
    ],
    ids=["html", "pdf", "tiff", "scan", "logo", "photo", "filed scan", "screenshot", "printout"],
)
def test_which_records_are_items_for_each_task(tmp_path, data, extract, ocr):
    assert [one(tmp_path, data, task=task).status for task in ("extract", "ocr")] == [extract, ocr]


def test_a_revisit_of_an_error_is_no_page(tmp_path):
    capture = one(tmp_path, record(http(b"", status="404 Not Found"), "https://shop.example/", "revisit"))
    assert (capture.status, capture.revisit_of_url) == ("skipped", None) and "HTTP 404" in capture.error


def test_a_page_that_was_not_modified_is_named_by_its_address_alone(tmp_path):
    profile = "WARC-Profile: http://netpreserve.org/warc/1.0/revisit/server-not-modified"
    capture = one(tmp_path, record(b"", "https://shop.example/", "revisit", profile, "WARC-Payload-Digest: sha1:3I42"))
    assert (capture.payload_digest, capture.revisit_of_url) == (None, "https://shop.example/")
