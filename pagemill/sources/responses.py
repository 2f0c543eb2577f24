"""One record of an archive as a capture: its HTTP head, and its body with every encoding undone."""

import io
import re

from warcio.bufferedreaders import ChunkedDataReader

from pagemill.convert.kinds import PAGED, Kind
from pagemill.convert.office.formats import may_be_office
from pagemill.errors import ItemError
from pagemill.sources import items
from pagemill.sources.locations import is_web
from pagemill.sources.media import KINDS, MAIL, SAVED_PAGE, charset_in, document_type, looks_binary, looks_like_html
from pagemill.sources.model import Capture
from pagemill.sources.records import Record, parse_headers, read_head
from pagemill.sources.scans import looks_like_paper
from pagemill.sources.settings import ReadSettings, Wanted
from pagemill.sources.streams import Cursor, DamagedError, compression_of, inflate
from pagemill.sources.times import parse_time

_STATUS_LINE = re.compile(rb"HTTP/[\d.]+ +(\d{3})", re.I)
_VAGUE_TYPES = {None, "application/octet-stream", "binary/octet-stream", "application/x-pdf", "image/jpg"}
_LABELLED_CODECS = {"br": ("brotli",), "deflate": ("zlib", "deflate")}
_MOST_ENCODINGS = 3


def describe(capture: Capture, record: Record) -> Capture:
    """Fills in what the record's own header says."""
    headers = record.headers
    capture.url = headers.get("warc-target-uri", "").strip("<>") or None
    capture.fetched_at = parse_time(headers.get("warc-date"))
    capture.payload_digest = headers.get("warc-payload-digest")
    capture.offset = record.offset
    return capture


def _read_http(capture: Capture, cursor: Cursor, end: int) -> dict[str, str] | None:
    """The headers of the final response, past any 100 Continue."""
    headers = None
    while (capture.http_status or 0) < 200 and (
        line := _STATUS_LINE.match(cursor.peek(min(32, end - cursor.position)))
    ):
        capture.http_status = int(line[1])
        left = end - cursor.position
        headers = parse_headers(read_head(cursor, left) or cursor.read(min(left, 65_536)))
    return headers


def _unpack(body: bytes, label: str, capture: Capture, settings: ReadSettings) -> bytes:
    """Undoes one encoding. A label may be stale or missing, so gzip and zstd are told by their bytes."""
    codec = compression_of(body)
    failure = None
    for candidate in (codec,) if codec else _LABELLED_CODECS.get(label, ()):
        try:
            return items.collect(inflate(Cursor.of(body), candidate), settings, capture, len(body))
        except DamagedError as error:
            failure = error
    if failure and body and (codec or not _is_plain(body[:1024])):
        raise failure
    return body


def _is_plain(head: bytes) -> bool:
    return document_type(head) is not None or (
        not looks_binary(head) and head.lstrip(b"\xef\xbb\xbf \t\r\n")[:1] == b"<"
    )


def _decode(body: bytes, http: dict[str, str], capture: Capture, settings: ReadSettings) -> bytes:
    if "chunked" in http.get("transfer-encoding", "").lower():
        # Many crawlers join the chunks but keep the header that announces them. Such a body comes back as it is.
        chunks, body = body, ChunkedDataReader(io.BytesIO(body)).read()
        if not (capture.truncated or body == chunks or chunks.endswith((b"\r\n", b"\n0"))):
            capture.truncated, capture.error = True, "the body is truncated: its last chunk is cut short"
    labels = http.get("content-encoding", "").lower().split(",")
    for label in reversed(labels[-_MOST_ENCODINGS:]):
        body = _unpack(body, label.strip(), capture, settings)
    return body


def _check_record(capture: Capture, record: Record, record_type: str) -> None:
    status = capture.http_status
    if record_type == "revisit" and status in (None, 200, 203, 304):
        if record.headers.get("warc-profile", "").endswith("server-not-modified"):
            capture.payload_digest = None  # Heritrix gives that of the empty 304, so only the address names the page
        earlier = record.headers.get("warc-refers-to-target-uri", "").strip("<>")
        capture.revisit_of_url = earlier or capture.url
        raise items.skipped(f"a revisit of {capture.revisit_of_url}, with no content of its own")
    if record_type not in ("response", "resource", "revisit"):
        raise items.skipped(f"a {record_type or 'nameless'} record is not a page")
    if status and status not in (200, 203):
        raise items.skipped(f"HTTP {status}" + (", a redirect" if status // 100 == 3 and status != 304 else ""))


def _check_origin(capture: Capture, record_type: str) -> None:
    """Crawlers file their own screenshots and printouts under urn: addresses, or as responses from no server."""
    url = capture.url or ""
    if capture.kind in PAGED and not (
        is_web(url) or (record_type == "resource" and not re.match(r"urn:|metadata:|screenshot|thumbnail", url))
    ):
        raise items.skipped("a screenshot or other attachment made by the crawler")


def _settle_type(capture: Capture, head: bytes) -> None:
    """The bytes overrule a header for PDFs and images, and stand in for a missing one for HTML."""
    found = document_type(head, "application/pdf" if capture.media_type == "application/x-pdf" else capture.media_type)
    capture.media_type = found or capture.media_type or ("text/html" if looks_like_html(head) else None)
    capture.kind = None if capture.media_type in (MAIL, SAVED_PAGE) else KINDS.get(capture.media_type or "")


def _read_body(capture: Capture, cursor: Cursor, size: int, http: dict[str, str], settings: ReadSettings) -> bytes:
    _settle_type(capture, cursor.peek(min(size, 1024)))
    encoded = "content-encoding" in http or "transfer-encoding" in http
    if not (encoded and capture.media_type in _VAGUE_TYPES and size <= settings.max_page_bytes):
        items.check_task(settings, capture.kind, capture.media_type)
        items.check_size(settings, capture.kind, size)
    body = cursor.read(size)
    try:
        body = _decode(body, http, capture, settings)
    except ItemError:
        items.check_task(settings, capture.kind, capture.media_type)
        raise
    _settle_type(capture, body[:1024])
    if capture.kind is Kind.OFFICE and not may_be_office(body):  # as when a CSV is served as Excel's
        capture.kind = None
    items.check_task(settings, capture.kind, capture.media_type)
    return body


def load(capture: Capture, record: Record, cursor: Cursor, length: int, settings: ReadSettings) -> None:
    """Fills in the capture from the record's block, or raises why it is not used."""
    end = cursor.position + length
    record_type = record.headers.get("warc-type", "").lower()
    http = _read_http(capture, cursor, end) if record_type != "resource" else None
    content_type = (record.headers if http is None else http).get("content-type", "")
    capture.media_type = re.split(r"[;,\s]", content_type, maxsplit=1)[0].lower() or None
    if capture.media_type == "application/http":
        capture.media_type = None
    capture.charset, capture.size_bytes = charset_in(content_type), end - cursor.position
    if record_type != "revisit" and ("warc-truncated" in record.headers or "warc-segment-number" in record.headers):
        cause = record.headers.get("warc-truncated", "it goes on in another segment")
        capture.truncated, capture.error = True, f"the record is truncated ({cause or 'unspecified'})"
    items.check_filters(settings, capture.url or "")
    _check_record(capture, record, record_type)
    body = _read_body(capture, cursor, capture.size_bytes, http or {}, settings)
    _check_origin(capture, record_type)
    is_asset = capture.kind == Kind.IMAGE and settings.wanted is Wanted.PAGES and record_type == "response"
    if is_asset and capture.media_type != "image/tiff" and not looks_like_paper(body):
        raise items.skipped(f"{capture.media_type} is a picture on a web page, not a scan")
    items.fill(capture, body, settings)
