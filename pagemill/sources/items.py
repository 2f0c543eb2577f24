"""The rules that every item meets, wherever it was found: filters, fitness for the task, and limits."""

import hashlib
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from pagemill.convert.kinds import PAGED, Kind
from pagemill.convert.office.formats import may_be_office
from pagemill.errors import ItemError
from pagemill.sources.media import KINDS, document_type, looks_binary
from pagemill.sources.model import Capture
from pagemill.sources.settings import ReadSettings, Wanted
from pagemill.sources.streams import MOST_EXPANSION, CutShortError
from pagemill.status import Status

_DOCUMENTS = PAGED | {Kind.OFFICE, Kind.MAIL}


def skipped(reason: str) -> ItemError:
    return ItemError(reason, Status.SKIPPED)


def check_filters(settings: ReadSettings, *names: str) -> None:
    """`names` are the spellings of one item's URL or file."""
    if settings.include and not any(fnmatchcase(name, glob) for glob in settings.include for name in names):
        raise skipped("matches nothing in include")
    for glob in settings.exclude:
        if any(fnmatchcase(name, glob) for name in names):
            raise skipped(f"matches {glob} in exclude")


def check_task(settings: ReadSettings, kind: Kind | None, media_type: str | None) -> None:
    if kind is None:
        raise skipped(f"{media_type or 'a file of an unknown kind'} is not a page")
    if settings.wanted is not Wanted.PAGES and kind not in PAGED:
        raise skipped(f"task {settings.task} reads images and PDFs, not {media_type}")


def size_limit(settings: ReadSettings, kind: Kind | None) -> int:
    return settings.max_document_bytes if kind in _DOCUMENTS else settings.max_page_bytes


def check_size(settings: ReadSettings, kind: Kind | None, size: int) -> None:
    if size > (limit := size_limit(settings, kind)):
        key = "max_document_bytes" if kind in _DOCUMENTS else "max_page_bytes"
        raise ItemError(f"is larger than the limit of {limit} bytes ({key})")


def collect(pieces: Iterable[bytes], settings: ReadSettings, capture: Capture, packed_size: int) -> bytes:
    """Joins unpacked pieces, and stops at the limit. A truncated record is expected to end early."""
    kept, size = [], 0
    try:
        for piece in pieces:
            kept.append(piece)
            check_size(settings, capture.kind, size := size + len(piece))
            if size > settings.max_page_bytes + MOST_EXPANSION * packed_size:
                raise ItemError(f"unpacks to more than {MOST_EXPANSION} times its size plus max_page_bytes")
    except CutShortError:
        if not (capture.truncated and size):
            raise
    return b"".join(kept)


def fill(capture: Capture, body: bytes | Path, settings: ReadSettings) -> None:
    """Gives a capture its body, or raises why it cannot be used. A PDF or image is told by its bytes."""
    capture.size_bytes = len(body) if isinstance(body, bytes) else body.stat().st_size
    check_size(settings, capture.kind, capture.size_bytes)
    if isinstance(body, bytes):
        head, capture.sha256 = body[:1024], hashlib.sha256(body).hexdigest()
    else:
        with body.open("rb") as file:
            head = file.read(1024)
            file.seek(0)
            capture.sha256 = hashlib.file_digest(file, "sha256").hexdigest()
    if not head or (isinstance(body, bytes) and body.isspace()):
        raise ItemError("is empty", Status.EMPTY)
    if found := document_type(head, capture.media_type):
        capture.media_type, capture.kind = found, KINDS[found]
    elif capture.kind in PAGED:
        raise ItemError("its bytes are not those of a PDF, PNG, JPEG, WebP, TIFF or HEIC")
    elif capture.kind is Kind.OFFICE:
        if not may_be_office(head):
            raise ItemError("its bytes are not those of an Office, OpenDocument or RTF file")
    elif looks_binary(head):
        raise ItemError("holds binary data, not text")
    capture.body = body
