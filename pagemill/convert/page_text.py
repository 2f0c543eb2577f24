"""What goes into the reader and what comes out."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from pagemill.blob import Blob
from pagemill.rows import BlockCell
from pagemill.status import Status

Box = tuple[float, float, float, float]  # left, top, right, bottom
_MARKUP_BETWEEN_WORDS = 200  # at most, as where a table's header ends


class Flag(StrEnum):
    """A reason to doubt a page's text."""

    LOW_CONFIDENCE = "low_confidence"
    FAINT = "faint"
    NO_TEXT_FOUND = "no_text_found"
    REPETITION = "repetition"
    TOO_MANY_BLOCKS = "too_many_blocks"


@dataclass(frozen=True, slots=True)
class Document:
    blob: Blob  # a PDF or an image, told by its bytes
    name: str


@dataclass(frozen=True, slots=True)
class Word:
    text: str
    box: Box


@dataclass(frozen=True, slots=True)
class Block:
    label: str  # one of Surya's labels, such as Text, SectionHeader or Table
    box: Box
    text: str  # Markdown
    words: Sequence[Word] = ()  # in the order of the text; none where the reader does not give their places
    words_from: int = 0  # Text before this is not from the page, such as a header that an earlier page gave.


@dataclass(frozen=True, slots=True)
class WordPlaces(Sequence[dict[str, Any]]):
    """Each word's `start`, `end` and `box`. Packed, for as dicts those of a long document would outweigh all else."""

    numbers: array  # six for a word; the box is in tenths

    @classmethod
    def of(cls, words: Iterable[tuple[int, int, list[float]]]) -> "WordPlaces":
        packed = array("i")
        for start, end, (left, top, right, bottom) in words:
            packed.extend((start, end, round(10 * left), round(10 * top), round(10 * right), round(10 * bottom)))
        return cls(packed)

    def __len__(self) -> int:
        return len(self.numbers) // 6

    def __getitem__(self, index: Any) -> Any:
        at = range(len(self))[index]
        if isinstance(at, range):
            return [self[one] for one in at]
        start, end, *box = self.numbers[6 * at : 6 * at + 6]
        return {"start": start, "end": end, "box": [tenths / 10 for tenths in box]}


@dataclass(slots=True)
class PageText:
    page: int  # from 1
    status: Status
    error: str | None = None
    markdown: str | None = None
    converter: str | None = None
    blocks: list[BlockCell] = field(default_factory=list)
    width: int | None = None  # of the upright page, in the unit of the boxes
    height: int | None = None
    flags: list[str] = field(default_factory=list)
    rotation: int = 0  # degrees clockwise by which the page was turned to be upright
    words: Sequence[dict[str, Any]] = ()  # start and end in the Markdown, and box

    @classmethod
    def of(
        cls, page: int, converter: str, size: tuple[float, float], blocks: list[Block], flags: list[Flag], rotation: int
    ) -> "PageText":
        """A page that was read to its end. It is `empty` if no block holds text."""
        markdown = "\n\n".join(block.text for block in blocks if block.text)
        width, height = round(size[0]), round(size[1])
        rows: list[BlockCell] = [
            {"label": block.label, "box": _within(block.box, width, height), "text": block.text, "order": order}
            for order, block in enumerate(blocks)
        ]
        if not markdown:
            flags = [*flags, Flag.NO_TEXT_FOUND]
        status, error = (Status.OK, None) if markdown else (Status.EMPTY, "no text was found on the page")
        words = WordPlaces.of((start, end, _within(box, width, height)) for start, end, box in _placed(blocks))
        named = list(map(str, flags))
        return cls(page, status, error, markdown, converter, rows, width, height, named, rotation, words)

    @classmethod
    def blank(cls, page: int, size: tuple[int, int]) -> "PageText":
        return cls(page, Status.EMPTY, "the page is blank", "", "blank", [], *size)

    @property
    def failed(self) -> bool:
        return self.status not in (Status.OK, Status.EMPTY)


def _placed(blocks: list[Block]) -> Iterator[tuple[int, int, Box]]:
    """Where each word stands in the joined text. One that escaping or mending has changed is left out."""
    offset = 0
    for block in (block for block in blocks if block.text):
        at, missed = block.words_from, 0
        for word in block.words:
            start = block.text.find(word.text, at, at + missed + len(word.text) + _MARKUP_BETWEEN_WORDS)
            if start < 0:
                missed += len(word.text) + _MARKUP_BETWEEN_WORDS
            else:
                at, missed = start + len(word.text), 0
                yield offset + start, offset + at, word.box
        offset += len(block.text) + 2


def _within(box: Box, width: int, height: int) -> list[float]:
    left, top, right, bottom = box
    if not (0 <= left <= right <= width and 0 <= top <= bottom <= height):
        left, top, right, bottom = (min(max(at, 0), limit) for at, limit in zip(box, (width, height) * 2, strict=True))
    return [round(10 * left) / 10, round(10 * top) / 10, round(10 * right) / 10, round(10 * bottom) / 10]


def union(boxes: list[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return min(lefts), min(tops), max(rights), max(bottoms)
