"""What a file is, by its first bytes and then by its name."""

import re
from collections.abc import Callable
from enum import StrEnum

from pagemill.convert.kinds import Kind
from pagemill.convert.office.formats import MEDIA_TYPES, format_of, may_be_office
from pagemill.decoding import to_text
from pagemill.sources.locations import is_web


class Container(StrEnum):
    """A file that holds many items."""

    ARCHIVE = "archive"
    ZIP = "zip"
    TABLE = "table"
    MAIL = "mail"


PARQUET_MAGIC = b"PAR1"
MAIL, SAVED_PAGE = "message/rfc822", "multipart/related"
KINDS = {
    "text/html": Kind.HTML,
    "application/xhtml+xml": Kind.HTML,
    "text/markdown": Kind.MARKDOWN,
    "application/pdf": Kind.PDF,
    "image/png": Kind.IMAGE,
    "image/jpeg": Kind.IMAGE,
    "image/webp": Kind.IMAGE,
    "image/tiff": Kind.IMAGE,
    "image/heic": Kind.IMAGE,
    **dict.fromkeys(MEDIA_TYPES.values(), Kind.OFFICE),
    MAIL: Kind.MAIL,
    SAVED_PAGE: Kind.HTML,
}
_PAGE_ENDINGS = {
    **dict.fromkeys(["html", "htm", "xhtml", "shtml"], "text/html"),
    **dict.fromkeys(["md", "markdown"], "text/markdown"),
    **dict.fromkeys(["jpg", "jpeg"], "image/jpeg"),
    **dict.fromkeys(["tif", "tiff"], "image/tiff"),
    **dict.fromkeys(["heic", "heif"], "image/heic"),
    **dict.fromkeys(["mht", "mhtml"], SAVED_PAGE),
    **MEDIA_TYPES,
    "eml": MAIL,
    "txt": "text/plain",
    "pdf": "application/pdf",
    "png": "image/png",
    "webp": "image/webp",
}
_CONTAINER_ENDINGS = {
    **dict.fromkeys(["warc", "arc"], Container.ARCHIVE),
    **dict.fromkeys(["wacz", "zip"], Container.ZIP),
    **dict.fromkeys(["jsonl", "ndjson", "json", "csv", "tsv", "parquet"], Container.TABLE),
}
_DOCUMENTS = {
    "application/pdf": re.compile(rb"[\s\xef\xbb\xbf]*%PDF-"),
    "image/png": re.compile(rb"\x89PNG\r\n\x1a\n"),
    "image/jpeg": re.compile(rb"\xff\xd8\xff"),
    "image/webp": re.compile(rb"RIFF....WEBP", re.S),
    "image/tiff": re.compile(rb"II[*+]\0|MM\0[*+]"),
    "image/heic": re.compile(rb"\0\0..ftyp(?:....){0,8}?he(?:i[cxms]|v[cx])", re.S),
}
_ARCHIVE = re.compile(rb"\s*(?:WARC/\d\.\d+\r?\n|filedesc://)")
_HTML = re.compile(r"\s*(?:(?><\?xml.*?>|<!--.*?-->)\s*)*<(?:!doctype\s+html|html|head|body)[\s>]", re.I | re.S)
_MIME_HEAD = re.compile(rb"[\xef\xbb\xbf\r\n]*+((?:[\w-]+:.*\n(?:[ \t].*\n)*+)++)")
_MAIL_HEADERS = re.compile(rb"^(received|return-path|delivered-to|message-id|to|from|date|subject|mime-version):", re.M)
_CONTROL = re.compile(r"[\0-\x08\x0e-\x1a\x1c-\x1f]")
_CHARSET = re.compile(r"""charset\s*=\s*["']?\s*([\w:.-]+)""", re.I)


def ending_of(name: str) -> str:
    """The last ending in lower case, past that of any compression."""
    base = (name.partition("?")[0] if is_web(name) else name).rpartition("/")[2].lower()
    _, dot, ending = base.removesuffix(".gz").removesuffix(".zst").rpartition(".")
    return ending if dot else ""


def named_type(name: str) -> str | None:
    """The media type of a page, scan or PDF of this name."""
    return _PAGE_ENDINGS.get(ending_of(name))


def ending_for(media_type: str | None) -> str:
    return next((ending for ending, each in _PAGE_ENDINGS.items() if each == media_type), "")


def named_container(name: str) -> Container | None:
    return _CONTAINER_ENDINGS.get(ending_of(name))


def document_type(head: bytes, claimed: str | None = None) -> str | None:
    """The media type of a PDF or image. Readers allow junk ahead of a PDF's header."""
    if claimed == "application/pdf" and b"%PDF-" in head[:1024]:
        return claimed
    return next((media_type for media_type, magic in _DOCUMENTS.items() if magic.match(head)), None)


def looks_like_html(head: bytes) -> bool:
    return _HTML.match(to_text(head)) is not None


def looks_binary(head: bytes) -> bool:
    text = to_text(head) if _CONTROL.search(head.decode("latin-1")) else ""
    return len(_CONTROL.findall(text)) > max(8, len(head) // 20) and not _HTML.match(text)


def charset_in(content_type: str) -> str | None:
    """The charset parameter of a Content-Type."""
    match = _CHARSET.search(content_type)
    return match[1].lower() if match else None


def _mime_type(head: bytes, claimed: str | None) -> str | None:
    """Notes may begin with From and Subject too, so a file that claims to be something else must be in MIME."""
    block = match[1].lower() if (match := _MIME_HEAD.match(head)) else b""
    found = set(_MAIL_HEADERS.findall(block))
    was_sent = bool(found - {b"from", b"date", b"subject", b"mime-version"})
    if re.search(rb"^content-type:\s*multipart/related", block, re.M) and not was_sent and claimed != MAIL:
        return SAVED_PAGE
    is_mail = len(found) >= 2 and (claimed is None or b"mime-version" in found or b"received" in found)
    return MAIL if is_mail and claimed != SAVED_PAGE else None


def told_type(head: bytes, claimed: str | None, whole: Callable[[], bytes]) -> str | None:
    """The media type of one file. What its name or sender claims counts where the bytes say nothing."""
    if found := document_type(head, claimed) or _mime_type(head, claimed):
        return found
    if may_be_office(head):
        return MEDIA_TYPES.get(format_of(whole()) or "", claimed)
    doubtful = claimed is None or claimed in (MAIL, SAVED_PAGE) or KINDS.get(claimed) is Kind.OFFICE
    return "text/html" if doubtful and looks_like_html(head) else claimed  # many a .doc or .xls export is HTML


def is_archive(head: bytes) -> bool:
    return _ARCHIVE.match(head) is not None


def container_of(name: str, head: bytes, compressed: bool) -> Container | None:
    """The name decides only where the bytes say nothing, as in a table or an archive with a damaged start."""
    if is_archive(head):
        return Container.ARCHIVE
    if head.startswith(b"PK\x03\x04"):
        return Container.ZIP
    if head.startswith(PARQUET_MAGIC + b"\x15"):
        return Container.TABLE
    if head and not named_container(name) and (_mime_type(head, named_type(name)) or named_type(name)) == MAIL:
        return None if document_type(head) or may_be_office(head) or looks_like_html(head) else Container.MAIL
    named = named_container(name) or (Container.TABLE if head.startswith(b'{"') and not ending_of(name) else None)
    return named if named and (head or compressed) and not (document_type(head) or looks_like_html(head)) else None
