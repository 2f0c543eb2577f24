"""What the routes take and give, which is also what the OpenAPI document shows."""

from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from pagemill.status import Status

_Base64 = Annotated[str | None, Field(description="The file in base64, or as a data: URL.")]
_Id = Annotated[str, Field(max_length=1000)] | int


class Document(BaseModel):
    """An image or a PDF."""

    model_config = ConfigDict(extra="ignore")
    image: _Base64 = None
    file: _Base64 = None


class Question(Document):
    question: str = Field(min_length=1, max_length=20_000, pattern=r"\S")
    page: int | None = Field(
        default=None, ge=1, description="Without it every page is asked, and the surest answer wins."
    )


class Labels(BaseModel):
    id: _Id | None = Field(default=None, description="Comes back with the result. The default is a hash of the page.")
    url: str | None = Field(default=None, max_length=8192, description="The page's address. It is never fetched.")


class Page(Document, Labels):
    """One of html, markdown, image and file."""

    model_config = ConfigDict(extra="forbid")
    html: str | None = None
    markdown: str | None = None


class Override(BaseModel):
    json_schema: dict[str, Any] | None = Field(default=None, alias="schema", description="In place of the dataset's.")
    instruction: str | None = Field(default=None, max_length=20_000, description="In place of the dataset's.")


class ExtractRequest(Page, Override):
    """One page, or a batch in `items`."""

    model_config = ConfigDict(extra="forbid")
    items: list[Page] | None = None


class Failure(BaseModel):
    status: Status
    error: str | None = Field(default=None, description="The cause of a failure, or a warning.")


class Answered(Failure):
    model: str | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    latency_s: float = Field(default=0, description="Seconds in a slot of the model's server.")
    incomplete: bool = Field(default=False, description="Whether a page or part of the document failed.")
    escalated: bool = Field(default=False, description="Whether the dataset's second server was asked.")


class Evidence(BaseModel):
    """One string, number, date or boolean of a record. Its place is null where none was found."""

    index: int = Field(description="Its record's place in the list of `records_from`, or else 0.")
    field: str = Field(description="Its path in that record, such as lines[2].amount.")
    value: str
    confidence: float = Field(description="From 0 to 1. It orders values by how likely they are to be right.")
    doubt: str | None = Field(description="Why a backfill would send it to review.")
    quote: str | None = Field(description="The page's own words for it.")
    start: int | None = Field(description="Where the quote begins in `markdown`, in Unicode code points.")
    end: int | None
    page: int | None
    box: list[float] | None = Field(description="Left, top, right and bottom on that page of a PDF or scan.")
    width: int | None = Field(default=None, description="Of that page, in the units of the box.")
    height: int | None = None


class Extraction(Answered):
    id: str | int
    record: Any = Field(default=None, description="The validated record. Null unless the status is valid.")
    evidence: list[Evidence] = Field(default=[], description="Each value's place in the page, and its confidence.")
    input_truncated: bool = Field(default=False, description="Whether the page was shortened to fit the model.")
    markdown: str | None = Field(default=None, description="What the model read, with ?include_markdown=true.")
    pages: list["Extraction"] | None = Field(
        default=None, description="With `unit: page`, each page of a longer document."
    )


class Batch(BaseModel):
    items: list[Extraction]


class Answer(Answered):
    answer: str | None = None
    confidence: float | None = Field(default=None, description="The probability of the answer's tokens.")
    page: int | None = None


class Block(BaseModel):
    label: str
    box: list[float] = Field(description="Left, top, right and bottom on the upright page.")
    text: str
    order: int


class OcrPage(Failure):
    page: int
    markdown: str | None
    blocks: list[Block]
    width: int | None
    height: int | None
    converter: str | None
    flags: list[str] = Field(description="Reasons to doubt the text.")


class Ocr(Failure):
    markdown: str = Field(description="The pages that were read, in order.")
    pages: list[OcrPage]


class LegacyBlock(Block):
    page: int


class LegacyData(BaseModel):
    text: str
    blocks: list[LegacyBlock]
    pages: list[OcrPage]


class Envelope(BaseModel):
    code: int = Field(description="The same as the HTTP status.")
    message: str
    data: LegacyData | None


class Health(BaseModel):
    status: str = Field(description="ready, or not_ready with HTTP 503.")
    servers: dict[str, str] = Field(description="The state of each model server in use.")
