"""What the plan stores about a file, and what a reader gives back."""

from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any

from pagemill.convert.kinds import Kind
from pagemill.status import Status


@dataclass(frozen=True, slots=True)
class SourceFile:
    name: str  # as the project file writes it, normalised, so the same on every machine; ids hash it
    size: int
    version: str  # modification time in nanoseconds, or the etag
    modified_at: float  # seconds since the epoch, or 0 where the server does not say
    named: bool = field(default=False, compare=False)  # the source names this very file, not its folder or a glob


@dataclass(frozen=True, slots=True)
class Span:
    """A part of a file that can be read by itself. It is stored in the plan as JSON."""

    file: SourceFile
    items: int = 1
    start: int = 0
    end: int | None = None
    last: bool = True  # whether the file has no later span
    detail: dict[str, Any] = field(default_factory=dict)  # the reader's own notes


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    text: str
    answers: list[str] = field(default_factory=list)
    types: list[str] = field(default_factory=list)
    page: int | None = None  # of a PDF or TIFF, from 1


@dataclass(slots=True)
class Capture:
    """One item found in a source, usable or not."""

    id: str
    source: str  # the absolute path or URL of the file it came from
    status: Status = Status.OK
    error: str | None = None  # why it is not ok; on an ok item, a warning such as a truncated record
    url: str | None = None
    media_type: str | None = None
    kind: Kind | None = None
    charset: str | None = None  # from the HTTP header, or utf-8 where the container held text
    # The payload with every transfer and content encoding undone. A path is a local PDF or image, left on disk.
    body: bytes | Path | None = None
    sha256: str | None = None
    size_bytes: int | None = None
    fetched_at: datetime | None = None
    offset: int | None = None  # the byte offset of an archive record, or the number of a row
    http_status: int | None = None
    truncated: bool = False
    payload_digest: str | None = None  # WARC-Payload-Digest, on a response and on a revisit
    revisit_of_url: str | None = None  # on a revisit only: WARC-Refers-To-Target-URI, or its own URL
    kept: dict[str, Any] = field(default_factory=dict)  # keep_columns
    question: Question | None = None
