"""The kinds of bytes that can be converted."""

from enum import StrEnum


class Kind(StrEnum):
    HTML = "html"
    MARKDOWN = "markdown"  # also plain text: both pass through untouched
    PDF = "pdf"
    IMAGE = "image"


PAGED = frozenset({Kind.PDF, Kind.IMAGE})  # These have numbered pages that can be looked at.
