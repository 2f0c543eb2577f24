"""Which Office format some bytes are in."""

import re
import zlib
from typing import TYPE_CHECKING
from zipfile import BadZipFile

from pagemill.errors import ItemError

if TYPE_CHECKING:
    from anydoc import Format

_OPEN_XML, _OPEN_DOCUMENT = "application/vnd.openxmlformats-officedocument", "application/vnd.oasis.opendocument"
MEDIA_TYPES = {
    "docx": f"{_OPEN_XML}.wordprocessingml.document",
    "xlsx": f"{_OPEN_XML}.spreadsheetml.sheet",
    "pptx": f"{_OPEN_XML}.presentationml.presentation",
    "odt": f"{_OPEN_DOCUMENT}.text",
    "ods": f"{_OPEN_DOCUMENT}.spreadsheet",
    "odp": f"{_OPEN_DOCUMENT}.presentation",
    "doc": "application/msword",
    "xls": "application/vnd.ms-excel",
    "ppt": "application/vnd.ms-powerpoint",
    "rtf": "application/rtf",
    "epub": "application/epub+zip",
}
ENCRYPTED = "the document is encrypted, so save it with no password"
ZIP_FAULTS = (BadZipFile, zlib.error, RuntimeError, EOFError, OSError, ValueError)  # all come from a damaged one
_OLE = b"\xd0\xcf\x11\xe0"
_BEFORE_RTF = re.compile(rb"[\s\xef\xbb\xbf]*(?=\{\\rtf)")


def may_be_office(head: bytes) -> bool:
    return head.startswith((b"PK\x03\x04", _OLE)) or _BEFORE_RTF.match(head) is not None


def without_preamble(data: bytes) -> bytes:
    """An editor may put a byte-order mark or a blank line ahead of RTF."""
    return data[match.end() :] if (match := _BEFORE_RTF.match(data)) else data


def format_of(data: bytes) -> "Format | None":
    import anydoc

    found = anydoc.format_from_bytes(without_preamble(data))
    if found is None and data.startswith(_OLE) and "EncryptedPackage".encode("utf-16-le") in data:
        raise ItemError(ENCRYPTED)
    return found if found in MEDIA_TYPES else None
