"""A file that is one item: a page, a scan, a PDF, an Office document, or an e-mail's own text."""

import mimetypes

from pagemill.convert.html.address import own_address
from pagemill.convert.kinds import PAGED, Kind
from pagemill.convert.office import mime
from pagemill.decoding import to_text
from pagemill.errors import ItemError
from pagemill.sources import items
from pagemill.sources.locations import is_web
from pagemill.sources.media import KINDS, SAVED_PAGE, named_container, named_type, told_type
from pagemill.sources.model import Capture
from pagemill.sources.source import Source
from pagemill.sources.streams import Cursor, inflate
from pagemill.sources.times import parse_time
from pagemill.status import Status

_LARGEST_HELD = 1 << 26  # a larger PDF or image that is not on disk is spooled


def blank_capture(source: Source) -> Capture:
    """What is known of a file before it is opened."""
    media_type = named_type(source.own_name)
    return source.capture(media_type=media_type, size_bytes=source.file.size, fetched_at=source.modified_at)


def check_name(source: Source) -> None:
    items.check_filters(source.settings, *source.names)


def _saved_page(source: Source, capture: Capture) -> bytes:
    """The HTML in an MHTML file, which also says where and when it was saved."""
    message = mime.parse_message(source.unpacked().read(mime.LARGEST_BYTES + 1))
    page = next((part for part in message.texts if part.media_type == "text/html"), None)
    if page is None:
        raise ItemError("the saved page holds no HTML")
    capture.charset, capture.url = page.charset, page.location if is_web(page.location or "") else None
    capture.fetched_at = parse_time(message.headers.get("Date")) or capture.fetched_at
    if message.is_cut:
        capture.truncated, capture.error = True, "the saved page is truncated"
    return page.data


def load(source: Source, capture: Capture, codec: str | None, head: bytes) -> None:
    """Fills in the capture, or raises why the file cannot be used."""
    settings = source.settings

    def whole_document() -> bytes:
        items.check_size(settings, Kind.OFFICE, source.file.size)
        return source.unpacked().read(settings.max_document_bytes + 1)

    media_type = told_type(head, capture.media_type, whole_document)
    capture.kind = Kind.MARKDOWN if media_type == "text/plain" else KINDS.get(media_type or "")
    capture.media_type = media_type or mimetypes.guess_type(source.own_name)[0]
    if not head and not codec and named_container(source.own_name):
        raise ItemError("is empty", Status.EMPTY)
    items.check_task(settings, capture.kind, capture.media_type)
    if media_type == SAVED_PAGE and head:
        return items.fill(capture, _saved_page(source, capture), settings)
    items.check_size(settings, capture.kind, source.file.size)
    if capture.kind in PAGED and not codec and (source.on_disk or not 0 < source.file.size <= _LARGEST_HELD):
        return items.fill(capture, source.local_path(), settings)
    if codec:
        with source.whole.open() as stream:
            body = items.collect(inflate(Cursor.at(stream, 0), codec), settings, capture, source.file.size)
    else:
        body = source.whole.read(items.size_limit(settings, capture.kind) + 1)
    items.fill(capture, body, settings)
    if capture.kind is Kind.HTML:
        capture.url = capture.url or own_address(to_text(body))


def read_loose(source: Source, codec: str | None, head: bytes) -> Capture:
    capture = blank_capture(source)
    try:
        check_name(source)
        load(source, capture, codec, head)
    except ItemError as error:
        source.fail(capture, error)
    return capture
