"""What is asked about, and what comes of it."""

from dataclasses import dataclass
from typing import Any

from pagemill.convert.images.types import PreparedImage
from pagemill.rows import DisputeCell, LogprobCell
from pagemill.status import Status

Messages = list[dict[str, Any]]


@dataclass(frozen=True, slots=True)
class Item:
    text: str  # a page's Markdown, or a question
    id: str = ""
    url: str | None = None
    image: PreparedImage | None = None
    is_document: bool = False  # past the context it is split into parts, where a web page is shortened

    @property
    def weight(self) -> tuple[int, str]:
        """Sorts by the work it takes, and keeps the questions on one image together."""
        return (self.image.width * self.image.height, self.image.digest) if self.image else (len(self.text), "")


@dataclass(slots=True)
class Outcome:
    """The fields but `value`, `sent` and `parts` are columns of `extractions`."""

    status: Status
    error: str | None = None
    value: Any = None  # the parsed record, or the answer
    sent: tuple[str, ...] = ()  # the item's text as the model saw it, in one part or several
    output: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    latency_s: float = 0.0
    attempts: int = 0
    input_truncated: bool = False
    incomplete: bool = False
    model: str | None = None
    replica: int | None = None
    replayed: bool = False
    confidence: float | None = None  # of the whole reply. It stands for each value that has no `logprobs`
    logprobs: list[LogprobCell] | None = None
    second_read: str | None = None
    extracted_at: float | None = None  # seconds since the epoch
    disputes: list[DisputeCell] | None = None
    parts: tuple["Outcome", ...] = ()  # of a document that was split, each with its own reply
