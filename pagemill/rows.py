"""The rows of the tables. Each field is a column, and its note is the description that the UI shows."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, TypedDict

from pagemill.status import Status

Source = Annotated[str, "The path or URL of the file it came from."]
Url = Annotated[str | None, "The address of the page."]
Ending = Annotated[Status, "How this step ended."]
Cause = Annotated[str | None, "The cause of a failure, or a warning."]
FetchedAt = Annotated[datetime | None, "When it was captured; a loose file's modification time."]
CaptureId = Annotated[str, "Its row in captures."]
PageNumber = Annotated[int | None, "The page of a PDF or TIFF, from 1."]
QuestionId = Annotated[str | None, "The question's id in its source."]
Question = Annotated[str | None, "The question."]
Model = Annotated[str | None, "The model that answered."]
Truncated = Annotated[bool, "Whether the page was shortened to fit."]
Incomplete = Annotated[bool, "Whether a page or part of the document failed."]


class BlockCell(TypedDict):
    label: str
    box: list[float]
    text: str
    order: int


class WordCell(TypedDict):
    start: int
    end: int
    box: list[float]


class DisputeCell(TypedDict):
    field: str
    values: list[str]


class GroundingCell(TypedDict):
    field: str
    value: str
    start: int | None
    end: int | None


class LogprobCell(TypedDict):
    field: str
    sum: float
    lowest: float


class ScoreCell(TypedDict):
    field: str
    score: float


@dataclass(frozen=True, slots=True, kw_only=True)
class CaptureRow:
    id: Annotated[str, "The item, the same on every run and machine."]
    source: Source
    url: Url = None
    status: Ending = Status.OK
    error: Cause = None
    media_type: Annotated[str | None, "The media type of its bytes."] = None
    sha256: Annotated[str | None, "The hash of its decoded bytes."] = None
    size_bytes: Annotated[int | None, "The size of its decoded bytes."] = None
    fetched_at: FetchedAt = None
    offset: Annotated[int | None, "The byte offset of an archive record, or the number of a row."] = None
    http_status: Annotated[int | None, "The status of an archived response."] = None
    truncated: Annotated[bool, "Whether the crawler cut the record short."] = False
    payload_digest: Annotated[str | None, "The WARC payload digest."] = None
    revisit_of: Annotated[str | None, "The earlier capture that this revisit repeats."] = None
    revisit_partition: Annotated[str | None, "The partition that holds that capture."] = None
    kept: Annotated[str | None, "The keep_columns of its row, as JSON."] = None
    question_id: QuestionId = None
    question: Question = None
    question_types: Annotated[list[str] | None, "The kinds of question it is."] = None
    answers: Annotated[list[str] | None, "The reference answers in its source."] = None
    page: PageNumber = None


@dataclass(frozen=True, slots=True, kw_only=True)
class PageRow:
    id: Annotated[str, "The page, the same on every run and machine."] = ""
    source: Source = ""
    url: Url = None
    capture_id: CaptureId = ""
    status: Ending
    error: Cause = None
    page: PageNumber = None
    markdown: Annotated[str | None, "The text that the model is given."] = None
    converter: Annotated[str | None, "The converter and its version."] = None
    blocks: Annotated[list[BlockCell] | None, "A scan's or PDF's blocks in reading order."] = None
    width: Annotated[int | None, "The width of the upright page, in the unit of the boxes."] = None
    height: Annotated[int | None, "The height of the upright page, in the unit of the boxes."] = None
    flags: Annotated[list[str] | None, "Reasons to doubt the text."] = None
    sha256: Annotated[str | None, "The hash of the bytes that it was made from."] = None
    fetched_at: FetchedAt = None
    words: Annotated[list[WordCell] | None, "Each word's start and end in the Markdown, with its box."] = None
    rotation: Annotated[int | None, "The degrees clockwise by which the page was turned upright."] = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ExtractionRow:
    id: Annotated[str, "The item, the same on every run and machine."]
    source: Source
    url: Url = None
    capture_id: CaptureId
    page: PageNumber = None
    status: Ending = Status.OK  # until it has been asked about
    error: Cause = None
    output: Annotated[str | None, "The model's reply."] = None
    prompt_tokens: Annotated[int | None, "Tokens read."] = None
    completion_tokens: Annotated[int | None, "Tokens written."] = None
    latency_s: Annotated[float | None, "Seconds in a slot of the server."] = None
    attempts: Annotated[int, "Requests sent for it."] = 0
    input_truncated: Truncated = False
    incomplete: Incomplete = False
    model: Model = None
    escalated: Annotated[bool | None, "Whether the second server was asked."] = None
    replica: Annotated[int | None, "The replica that answered."] = None
    replayed: Annotated[bool | None, "Whether an earlier reply was used, with no request."] = None
    confidence: Annotated[float | None, "The probability of an answer's tokens."] = None
    grounding: Annotated[
        list[GroundingCell] | None, "Where each value stands in the Markdown; no start if it is absent."
    ] = None
    input_digest: Annotated[str | None, "The hash of the text or image that was asked about."] = None
    extracted_at: Annotated[datetime | None, "When the reply was complete."] = None
    fetched_at: FetchedAt = None
    disputes: Annotated[list[DisputeCell] | None, "The fields on which a long document's parts disagree."] = None
    logprobs: Annotated[list[LogprobCell] | None, "The log probabilities of each value's tokens."] = None
    second_read: Annotated[str | None, "The reply to the second read, where there was one."] = None
    scores: Annotated[list[ScoreCell] | None, "Each value's confidence before labels calibrate it."] = None


@dataclass(frozen=True, slots=True, kw_only=True)
class RecordHead:
    """The columns that come before a record's own."""

    _id: Annotated[str, "Its row in extractions."]
    _index: Annotated[int, "Its place in the list named by records_from, from 0."]
    _capture_id: CaptureId
    _page: Annotated[int | None, "The page, with unit: page."]
    _source: Source
    _url: Url
    _fetched_at: Annotated[datetime | None, "When it was captured."]
    _extracted_at: Annotated[datetime | None, "When the model answered."]
    _model: Model
    _input_truncated: Truncated
    _incomplete: Incomplete
    _corrected: Annotated[list[str] | None, "The fields that a person changed."]


@dataclass(frozen=True, slots=True, kw_only=True)
class EvidenceRow:
    id: Annotated[str, "Its row in extractions."]
    index: Annotated[int, "Its record's _index."]
    source: Source
    url: Url
    field: Annotated[str, "The value's path in its record, such as lines[2].amount."]
    value: Annotated[str, "The value, as text."]
    confidence: Annotated[float, "How likely it is to be right, from 0 to 1."]
    page: PageNumber = None
    start: Annotated[int | None, "Where the quote begins in that page's Markdown, in characters."] = None
    end: Annotated[int | None, "Where it ends."] = None
    quote: Annotated[str | None, "The page's own words for the value."] = None
    box: Annotated[list[float] | None, "Left, top, right and bottom, in the units of the page's size."] = None
    doubt: Annotated[str | None, "Why it is in review."] = None
    verdict: Annotated[str | None, "Whether a person has accepted or corrected it."] = None
    model: Model = None


@dataclass(frozen=True, slots=True, kw_only=True)
class ReviewRow:
    id: Annotated[str, "The extraction or page, the same on every run and machine."]
    source: Source
    url: Url
    field: Annotated[str | None, "The path of the doubtful value."] = None
    value: Annotated[str | None, "The value, as text."] = None
    reason: Annotated[str, "Why it is doubtful."]
    context: Annotated[str | None, "The source text that comes nearest to it."] = None
    index: Annotated[int | None, "Its record's _index."] = None
    confidence: Annotated[float | None, "How likely the value is to be right."] = None
