"""A request's fields and files as pages that the pipeline can read. It runs where `bodies` does."""

import base64
import binascii
import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from typing import Any, BinaryIO, TypeVar

from pydantic import BaseModel, ValidationError

from pagemill.blob import Blob
from pagemill.convert.kinds import Body, Kind
from pagemill.decoding import encodable
from pagemill.errors import ItemError
from pagemill.sources import items
from pagemill.sources.media import KINDS, charset_in, document_type, looks_like_html, named_type
from pagemill.sources.model import Capture
from pagemill.sources.settings import ReadSettings, Wanted
from pagemill.status import Status
from pagemill.tasks.schema.text import brief
from pagemill.web.service.bodies import Form, Received, Unpacker, Upload, media_type_of, read_form
from pagemill.web.service.messages import Document, ExtractRequest, Labels, Page, Question
from pagemill.web.service.refusal import Refusal

M = TypeVar("M", bound=BaseModel)
_MAX_SCHEMA_CHARACTERS = 200_000
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


@dataclass(frozen=True)
class Entry:
    id: str | int
    content: Body | Refusal


@dataclass
class Submission:
    entries: list[Entry] = field(default_factory=list)
    is_batch: bool = False
    schema: str | None = None  # as JSON, for the event loop never walks a caller's schema
    instruction: str | None = None
    question: str = ""
    page: int | None = None
    size_bytes: int = 0


class RouteSettings(ReadSettings):
    """What a route takes. A worker need not import a whole dataset's settings."""

    takes: Wanted

    @property
    def wanted(self) -> Wanted:
        return self.takes


def read_submission(settings: ReadSettings, query: dict[str, Any], received: Received) -> Submission:
    """Its pages replace the body in the request's file."""
    unpacker = Unpacker(received.limits)
    form = read_form(received, unpacker)
    form.fields = query | form.fields
    with open(received.path, "r+b") as file:
        file.truncate()
        reader = _Reader(settings, unpacker, file)
        if settings.wanted is Wanted.PAGES:
            submission = reader.pages(form, received.limits.max_batch)
        else:
            submission = reader.document(form)
        submission.size_bytes = file.tell()
    return submission


class _Reader:
    def __init__(self, settings: ReadSettings, unpacker: Unpacker, file: BinaryIO) -> None:
        self._settings, self._unpacker, self._file = settings, unpacker, file

    def document(self, form: Form) -> Submission:
        asked = _validated(Question if self._settings.wanted is Wanted.QUESTIONS else Document, form.fields)
        uploads = form.uploads or _embedded(asked)
        if len(uploads) != 1:
            raise Refusal("Send one image or PDF: as the body, as a multipart file, or in base64 as `image` or `file`.")
        submission = Submission([self._entry(uploads[0], Labels(), "")])
        if isinstance(asked, Question):
            submission.question, submission.page = encodable(asked.question), asked.page
        return submission

    def pages(self, form: Form, max_batch: int) -> Submission:
        listed = form.fields.pop("items", None)  # Each is checked by itself, so that it fails by itself.
        asked = _validated(ExtractRequest, form.fields)
        uploads = form.uploads + _embedded(asked)
        if listed is not None and (uploads or not isinstance(listed, list)):
            raise Refusal("`items` must be a list of pages, with no page beside it.")
        if len(listed or uploads) > max_batch:
            raise Refusal(f"A batch holds at most {max_batch} items (--max-batch).", 413)
        if listed is not None:
            entries = [self._listed(item, index) for index, item in enumerate(listed)]
        elif len(form.uploads) > 1:
            entries = [self._entry(upload, Labels(), upload.name) for upload in uploads]
        else:
            entries = [self._entry(_only(uploads), asked)]
        schema = None if asked.json_schema is None else json.dumps(asked.json_schema)
        if len(schema or "") > _MAX_SCHEMA_CHARACTERS:
            raise Refusal(f"The schema is longer than {_MAX_SCHEMA_CHARACTERS:,} characters.", 413)
        return Submission(entries, listed is not None or len(entries) > 1, schema, asked.instruction)

    def _listed(self, item: Any, index: int) -> Entry:
        try:
            page = _validated(Page, item)
            return self._entry(_only(_embedded(page)), page, index)
        except Refusal as refusal:
            given = item.get("id") if isinstance(item, dict) else None
            return Entry(given if isinstance(given, str | int) else index, refusal)

    def _entry(self, upload: Upload, labels: Labels, fallback_id: str | int | None = None) -> Entry:
        try:
            content: Body | Refusal = self._body(upload, labels.url)
        except Refusal as refusal:
            content = refusal
        id_ = fallback_id if labels.id is None else labels.id
        return Entry(hashlib.sha256(upload.data).hexdigest()[:32] if id_ is None else id_, content)

    def _body(self, upload: Upload, url: str | None) -> Body:
        """By the rules that a file of a backfill meets."""
        data = self._unpacker.unpack(upload.data)
        media_type = _media_type(data[:1024], upload)
        kind = Kind.MARKDOWN if media_type == "text/plain" else KINDS.get(media_type or "")
        capture = Capture("", upload.name, media_type=media_type, kind=kind)
        steps: list[tuple[int, Callable[[], None]]] = [
            (415, partial(items.check_task, self._settings, kind, media_type)),
            (413, partial(items.check_size, self._settings, kind, len(data))),
            (422, partial(items.fill, capture, data, self._settings)),
        ]
        for code, step in steps if data else steps[-1:]:
            try:
                step()
            except ItemError as error:
                status = Status.EMPTY if error.status is Status.EMPTY else Status.UNREADABLE
                advice = self._what_to_send() if code == 415 else ""
                raise Refusal(brief(f"{upload.name or 'upload'}: {error}{advice}"), code, status) from None
        assert capture.kind
        blob = Blob(self._file.name, self._file.tell(), self._file.write(data))
        return Body(blob, capture.kind, upload.name, url, charset_in(upload.content_type), capture.sha256)

    def _what_to_send(self) -> str:
        texts = "text/html, text/markdown, or " if self._settings.wanted is Wanted.PAGES else ""
        return f"; send {texts}a PDF, PNG, JPEG, WebP or TIFF."


def _media_type(head: bytes, upload: Upload) -> str | None:
    declared = media_type_of(upload.content_type)
    named = named_type(upload.name)
    claimed = declared if declared in KINDS else named or declared
    return document_type(head, claimed) or claimed or ("text/html" if looks_like_html(head) else None)


def _validated(model: type[M], fields: Any) -> M:
    try:
        return model.model_validate(fields)
    except ValidationError as error:
        first = error.errors(include_input=False)[0]
        subject = f"`{brief(str(first['loc'][0]), 60)}`" if first["loc"] else "An item"
        raise Refusal(f"{subject} is not as /docs describes it: {first['msg']}.") from None


def _only(uploads: list[Upload]) -> Upload:
    if len(uploads) != 1:
        raise Refusal(
            "Send the page itself, as exactly one of `html`, `markdown`, `image` and `file`; nothing is fetched."
        )
    return uploads[0]


def _embedded(document: Document) -> list[Upload]:
    texts = {"html": document.html, "markdown": document.markdown} if isinstance(document, Page) else {}
    return [Upload(_from_base64(text)) for text in (document.image, document.file) if text] + [
        Upload(encodable(text).encode(), f"text/{kind}; charset=utf-8")
        for kind, text in texts.items()
        if text is not None
    ]


def _from_base64(text: str) -> bytes:
    """With or without a data: head, line breaks and padding, and in either alphabet."""
    encoded = text.partition(",")[2] if text.startswith("data:") else text
    try:
        letters = encoded.encode("ascii").translate(_URL_SAFE, b" \t\r\n").rstrip(b"=")
        return base64.b64decode(letters + b"=" * (-len(letters) % 4), validate=True)
    except (binascii.Error, UnicodeError):
        raise Refusal("`image` and `file` take the file's bytes in base64; no URL or path is ever read.") from None
