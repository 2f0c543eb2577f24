"""The columns of every table. Each carries its description, which the UI shows."""

import pyarrow as pa

from pagemill.project.model import Project
from pagemill.tasks.schema.fields import COUNT, FLAG, REAL, TEXT, TIME, column


def _item(what: str) -> list[pa.Field]:
    return [
        column("id", TEXT, f"The {what}, the same on every run and machine."),
        column("source", TEXT, "The path or URL of the file it came from."),
        column("url", TEXT, "The address of the page."),
    ]


_OUTCOME = [
    column("status", TEXT, "How this step ended."),
    column("error", TEXT, "The cause of a failure, or a warning."),
]
_FETCHED_AT = column("fetched_at", TIME, "When it was captured; a loose file's modification time.")
_CAPTURE_ID = column("capture_id", TEXT, "Its row in captures.")
_PAGE = column("page", COUNT, "The page of a PDF or TIFF, from 1.")
_QUESTION = [
    column("question_id", TEXT, "The question's id in its source."),
    column("question", TEXT, "The question."),
]

CAPTURES = pa.schema(
    [
        *_item("item"),
        *_OUTCOME,
        column("media_type", TEXT, "The media type of its bytes."),
        column("sha256", TEXT, "The hash of its decoded bytes."),
        column("size_bytes", COUNT, "The size of its decoded bytes."),
        _FETCHED_AT,
        column("offset", COUNT, "The byte offset of an archive record, or the number of a row."),
        column("http_status", COUNT, "The status of an archived response."),
        column("truncated", FLAG, "Whether the crawler cut the record short."),
        column("payload_digest", TEXT, "The WARC payload digest."),
        column("revisit_of", TEXT, "The earlier capture that this revisit repeats."),
        column("revisit_partition", TEXT, "The partition that holds that capture."),
        column("kept", TEXT, "The keep_columns of its row, as JSON."),
        *_QUESTION,
        column("question_types", pa.list_(TEXT), "The kinds of question it is."),
        column("answers", pa.list_(TEXT), "The reference answers in its source."),
        _PAGE,
    ]
)

BLOCK = pa.struct([("label", TEXT), ("box", pa.list_(REAL)), ("text", TEXT), ("order", COUNT)])
MARKDOWN = pa.schema(
    [
        *_item("page"),
        _CAPTURE_ID,
        *_OUTCOME,
        _PAGE,
        column("markdown", TEXT, "The text that the model is given."),
        column("converter", TEXT, "The converter and its version."),
        column("blocks", pa.list_(BLOCK), "A scan's or PDF's blocks in reading order."),
        column("width", COUNT, "The width of the upright page, in the unit of the boxes."),
        column("height", COUNT, "The height of the upright page, in the unit of the boxes."),
        column("flags", pa.list_(TEXT), "Reasons to doubt the text."),
        column("sha256", TEXT, "The hash of the bytes that it was made from."),
        _FETCHED_AT,
    ]
)

GROUNDING = pa.struct([("field", TEXT), ("value", TEXT), ("start", COUNT), ("end", COUNT)])
EXTRACTIONS = pa.schema(
    [
        *_item("item"),
        _CAPTURE_ID,
        _PAGE,
        *_OUTCOME,
        column("output", TEXT, "The model's reply."),
        column("prompt_tokens", COUNT, "Tokens read."),
        column("completion_tokens", COUNT, "Tokens written."),
        column("latency_s", REAL, "Seconds in a slot of the server."),
        column("attempts", COUNT, "Requests sent for it."),
        column("input_truncated", FLAG, "Whether the page was shortened to fit."),
        column("incomplete", FLAG, "Whether a page or part of the document failed."),
        column("model", TEXT, "The model that answered."),
        column("escalated", FLAG, "Whether the second server was asked."),
        column("replica", COUNT, "The replica that answered."),
        column("replayed", FLAG, "Whether an earlier reply was used, with no request."),
        column("confidence", REAL, "The probability of an answer's tokens."),
        column("grounding", pa.list_(GROUNDING), "Where each value stands in the Markdown; no start if it is absent."),
        column("input_digest", TEXT, "The hash of the text or image that was asked about."),
        column("extracted_at", TIME, "When the reply was complete."),
        _FETCHED_AT,
    ]
)

RECORD_HEAD = [
    column("_id", TEXT, "Its row in extractions."),
    column("_index", COUNT, "Its place in the list named by records_from, from 0."),
    column("_capture_id", TEXT, "Its row in captures."),
    column("_page", COUNT, "The page, with unit: page."),
    column("_source", TEXT, "The path or URL of the file it came from."),
    column("_url", TEXT, "The address of the page."),
    column("_fetched_at", TIME, "When it was captured."),
    column("_extracted_at", TIME, "When the model answered."),
    column("_model", TEXT, "The model that answered."),
    column("_input_truncated", FLAG, "Whether the page was shortened to fit."),
    column("_incomplete", FLAG, "Whether a page or part of the document failed."),
]
ANSWER = [
    *_QUESTION,
    column("answer", TEXT, "The model's answer."),
    column("confidence", REAL, "The probability of the answer's tokens."),
]

REVIEW = pa.schema(
    [
        *_item("extraction or page"),
        column("field", TEXT, "The path of the doubtful value."),
        column("value", TEXT, "The value, as text."),
        column("reason", TEXT, "Why it is doubtful."),
        column("context", TEXT, "The source text that comes nearest to it."),
    ]
)


def kept_fields(project: Project, name: str) -> list[pa.Field]:
    kept = project.dataset(project.origin(name)).keep_columns
    return [column(key, TEXT, "Kept from the source's row.") for key in kept]


def table_schema(project: Project, name: str, table: str) -> pa.Schema:
    if table != "records":
        return {"captures": CAPTURES, "markdown": MARKDOWN, "extractions": EXTRACTIONS, "review": REVIEW}[table]
    dataset = project.dataset(name)
    body = ANSWER if dataset.task == "answer" else dataset.record_schema().fields
    return pa.schema([*RECORD_HEAD, *body, *kept_fields(project, name)])
