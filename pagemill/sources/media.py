"""What a file is, by its first bytes and then by its name."""

import re
from enum import StrEnum

from pagemill.convert.kinds import Kind
from pagemill.decoding import to_text
from pagemill.sources.locations import is_web


class Container(StrEnum):
    """A file that holds many items."""

    ARCHIVE = "archive"
    ZIP = "zip"
    TABLE = "table"


PARQUET_MAGIC = b"PAR1"
KINDS = {
    "text/html": Kind.HTML,
    "application/xhtml+xml": Kind.HTML,
    "text/markdown": Kind.MARKDOWN,
    "application/pdf": Kind.PDF,
    "image/png": Kind.IMAGE,
    "image/jpeg": Kind.IMAGE,
    "image/webp": Kind.IMAGE,
    "image/tiff": Kind.IMAGE,
}
_PAGE_ENDINGS = {
    **dict.fromkeys(["html", "htm", "xhtml", "shtml"], "text/html"),
    **dict.fromkeys(["md", "markdown"], "text/markdown"),
    **dict.fromkeys(["jpg", "jpeg"], "image/jpeg"),
    **dict.fromkeys(["tif", "tiff"], "image/tiff"),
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
}
_ARCHIVE = re.compile(rb"\s*(?:WARC/\d\.\d+\r?\n|filedesc://)")
_HTML = re.compile(r"\s*(?:(?><\?xml.*?>|<!--.*?-->)\s*)*<(?:!doctype\s+html|html|head|body)[\s>]", re.I | re.S)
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
    named = named_container(name) or (Container.TABLE if head.startswith(b'{"') and not ending_of(name) else None)
    return named if named and (head or compressed) and not (document_type(head) or looks_like_html(head)) else None
