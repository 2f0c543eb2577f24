"""What is asked about, and what comes of it."""

from dataclasses import dataclass
from typing import Any

from pagemill.convert.images.types import PreparedImage
from pagemill.convert.ocr.backend import PageJob
from pagemill.rows import DisputeCell, LogprobCell
from pagemill.status import Status
from pagemill.text import join_pages

Messages = list[dict[str, Any]]
_CHARACTERS_AN_IMAGE = 12_000  # take a model about as long


@dataclass(frozen=True, slots=True)
class ShownPage:
    """A page of a PDF or scan that the model is to see. Its image is made last, as a long document's fill memory."""

    number: int
    rotation: int  # degrees clockwise that turn it upright
    text: str  # that goes with its image
    job: PageJob | None = None  # where its bytes are, once the item is prepared
    image: PreparedImage | None = None


@dataclass(frozen=True, slots=True)
class Item:
    text: str  # a page's Markdown, or a question
    id: str = ""
    url: str | None = None
    image: PreparedImage | None = None
    is_document: bool = False  # past the context it is split into parts, where a web page is shortened
    pages: tuple[ShownPage, ...] = ()

    @property
    def shown_text(self) -> str:
        """`text` is the whole of an item's, though the model may be shown only its pages' images."""
        return join_pages(page.text for page in self.pages if page.text) if self.pages else self.text

    @property
    def images(self) -> list[PreparedImage]:
        """Those that have been made."""
        return [image for image in (self.image, *(page.image for page in self.pages)) if image]

    @property
    def weight(self) -> tuple[int, str]:
        """Sorts by the work it takes, and keeps the questions on one image together."""
        if self.image:
            return self.image.width * self.image.height, self.image.digest
        return len(self.text) + _CHARACTERS_AN_IMAGE * len(self.pages), ""


@dataclass(slots=True)
class Outcome:
    """The fields but `value`, `item`, `sent` and `parts` are columns of `extractions`."""

    status: Status
    error: str | None = None
    value: Any = None  # the parsed record, or the answer
    item: Item | None = None  # or the part of one, that was asked about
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
