"""The kinds of bytes that can be converted, and the bytes of one item."""

from dataclasses import dataclass
from enum import StrEnum

from pagemill.blob import Blob


class Kind(StrEnum):
    HTML = "html"
    MARKDOWN = "markdown"  # also plain text: both pass through untouched
    PDF = "pdf"
    IMAGE = "image"
    OFFICE = "office"
    MAIL = "mail"


PAGED = frozenset({Kind.PDF, Kind.IMAGE})  # These have numbered pages that can be looked at.
WEB = frozenset({Kind.HTML, Kind.MARKDOWN})  # Past the context these are shortened, and any other kind is split.


@dataclass(frozen=True, slots=True)
class Body:
    blob: Blob
    kind: Kind
    name: str = ""
    url: str | None = None
    charset: str | None = None
    sha256: str | None = None
