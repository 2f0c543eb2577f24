"""A file that is one item: a page, a scan or a PDF."""

import mimetypes

from pagemill.convert.kinds import Kind
from pagemill.errors import ItemError
from pagemill.sources import items
from pagemill.sources.media import KINDS, document_type, looks_like_html, named_container, named_type
from pagemill.sources.model import Capture
from pagemill.sources.source import Source
from pagemill.sources.streams import Cursor, inflate
from pagemill.status import Status

_LARGEST_HELD = 1 << 26  # a larger remote PDF or image is spooled


def blank_capture(source: Source) -> Capture:
    """What is known of a file before it is opened."""
    return source.capture(
        media_type=named_type(source.file.name), size_bytes=source.file.size, fetched_at=source.modified_at
    )


def check_name(source: Source) -> None:
    items.check_filters(source.settings, source.file.name, source.file.name.rpartition("/")[2], source.location)


def load(source: Source, capture: Capture, codec: str | None, head: bytes) -> None:
    """Fills in the capture, or raises why the file cannot be used."""
    settings = source.settings
    media_type = document_type(head, capture.media_type) or capture.media_type
    if media_type is None and looks_like_html(head):
        media_type = "text/html"
    capture.kind = Kind.MARKDOWN if media_type == "text/plain" else KINDS.get(media_type or "")
    capture.media_type = media_type or mimetypes.guess_type(source.file.name)[0]
    if not head and not codec and named_container(source.file.name):
        raise ItemError("is empty", Status.EMPTY)
    items.check_task(settings, capture.kind, capture.media_type)
    items.check_size(settings, capture.kind, source.file.size)
    if capture.kind in items.DOCUMENTS and not codec and not (source.remote and 0 < source.file.size <= _LARGEST_HELD):
        return items.fill(capture, source.local_path(), settings)
    with source.whole.open() as stream:
        if codec:
            body = items.collect(inflate(Cursor.at(stream, 0), codec), settings, capture, source.file.size)
        else:
            body = Cursor.at(stream, 0).read(items.size_limit(settings, capture.kind) + 1)
    items.fill(capture, body, settings)


def read_loose(source: Source, codec: str | None, head: bytes) -> Capture:
    capture = blank_capture(source)
    try:
        check_name(source)
        load(source, capture, codec, head)
    except ItemError as error:
        source.fail(capture, error)
    return capture
