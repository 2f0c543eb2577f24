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
from pagemill.web.service.containers import is_packed, read_packed
from pagemill.web.service.messages import Document, ExtractRequest, Labels, Page, Question
from pagemill.web.service.refusal import Refusal

M = TypeVar("M", bound=BaseModel)
_MAX_SCHEMA_CHARACTERS = 200_000
_URL_SAFE = bytes.maketrans(b"-_", b"+/")


@dataclass(frozen=True)
class Entry:
    id: str | int
    content: Body | Refusal
    is_member: bool = False  # of a ZIP or an e-mail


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
        reader = _Reader(settings, unpacker, file, received.limits.max_batch)
        submission = reader.pages(form) if settings.wanted is Wanted.PAGES else reader.document(form)
        submission.size_bytes = file.tell()
    return submission


class _Reader:
    def __init__(self, settings: ReadSettings, unpacker: Unpacker, file: BinaryIO, max_batch: int) -> None:
        self._settings, self._unpacker, self._file, self._max_batch = settings, unpacker, file, max_batch

    def document(self, form: Form) -> Submission:
        asked = _validated(Question if self._settings.wanted is Wanted.QUESTIONS else Document, form.fields)
        uploads = form.uploads or _embedded(asked)
        if len(uploads) != 1:
            raise Refusal("Send one image or PDF: as the body, as a multipart file, or in base64 as `image` or `file`.")
        entries = self._entries(uploads[0], Labels(), "")
        usable = [entry for entry in entries if not (isinstance(entry.content, Refusal) and entry.content.code == 415)]
        if len(usable) > 1:
            raise Refusal(f"The upload holds {len(usable)} images and PDFs; send one at a time.")
        submission = Submission(usable or entries[:1])
        if isinstance(asked, Question):
            submission.question, submission.page = encodable(asked.question), asked.page
        return submission

    def pages(self, form: Form) -> Submission:
        listed = form.fields.pop("items", None)  # Each is checked by itself, so that it fails by itself.
        asked = _validated(ExtractRequest, form.fields)
        uploads = form.uploads + _embedded(asked)
        if listed is not None and (uploads or not isinstance(listed, list)):
            raise Refusal("`items` must be a list of pages, with no page beside it.")
        self._check_count(len(listed or uploads))
        if listed is not None:
            groups = (self._listed(item, index) for index, item in enumerate(listed))
        elif len(form.uploads) > 1:
            groups = (self._entries(upload, Labels(), upload.name) for upload in uploads)
        else:
            groups = [self._entries(_only(uploads), asked)]
        entries = []
        for group in groups:
            entries += group
            self._check_count(len(entries))
        schema = None if asked.json_schema is None else json.dumps(asked.json_schema)
        if len(schema or "") > _MAX_SCHEMA_CHARACTERS:
            raise Refusal(f"The schema is longer than {_MAX_SCHEMA_CHARACTERS:,} characters.", 413)
        is_batch = listed is not None or len(entries) > 1 or entries[0].is_member
        return Submission(entries, is_batch, schema, asked.instruction)

    def _check_count(self, items: int) -> None:
        if items > self._max_batch:
            raise Refusal(f"A batch holds at most {self._max_batch} items (--max-batch).", 413)

    def _listed(self, item: Any, index: int) -> list[Entry]:
        try:
            page = _validated(Page, item)
            return self._entries(_only(_embedded(page)), page, index)
        except Refusal as refusal:
            given = item.get("id") if isinstance(item, dict) else None
            return [Entry(given if isinstance(given, str | int) else index, refusal)]

    def _entries(self, upload: Upload, labels: Labels, fallback_id: str | int | None = None) -> list[Entry]:
        id_ = fallback_id if labels.id is None else labels.id
        id_ = hashlib.sha256(upload.data).hexdigest()[:32] if id_ is None else id_
        try:
            data, claimed = self._unpacker.unpack(upload.data), _claimed_type(upload)
            if not is_packed(data[:4096], claimed):
                return [Entry(id_, self._body(upload, data, claimed, labels.url))]
            name = upload.name or "upload"
            outer = id_ if labels.id is not None else upload.name or id_
            entries = []
            for capture in read_packed(data, name, claimed, self._settings, self._unpacker.room):
                inside = capture.source[len(encodable(name)) :] + (f"#{capture.offset}" * (capture.offset is not None))
                self._unpacker.count(len(capture.body) if inside and isinstance(capture.body, bytes) else 0)
                entries.append(Entry(f"{outer}{inside}" if inside else id_, self._kept(capture, labels), bool(inside)))
                self._check_count(len(entries))
        except Refusal as refusal:
            return [Entry(id_, refusal)]
        return entries or [Entry(id_, Refusal(f"{brief(name)}: is empty", 422, Status.EMPTY))]

    def _kept(self, capture: Capture, labels: Labels) -> Body | Refusal:
        if capture.kind and isinstance(capture.body, bytes):
            blob = Blob(self._file.name, self._file.tell(), self._file.write(capture.body))
            return Body(blob, capture.kind, capture.source, capture.url or labels.url, capture.charset, capture.sha256)
        code = 415 if capture.status is Status.SKIPPED else 413 if " limit of " in (capture.error or "") else 422
        return Refusal(brief(capture.error or ""), code, capture.status)

    def _body(self, upload: Upload, data: bytes, claimed: str | None, url: str | None) -> Body:
        """By the rules that a file of a backfill meets."""
        head = data[:1024]
        media_type = document_type(head, claimed) or claimed or ("text/html" if looks_like_html(head) else None)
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
        takes_any = self._settings.wanted is Wanted.PAGES
        texts = "text/html, text/markdown, an Office file, an e-mail, a ZIP, or " if takes_any else ""
        return f"; send {texts}a PDF, PNG, JPEG, WebP, TIFF or HEIC."


def _claimed_type(upload: Upload) -> str | None:
    declared = media_type_of(upload.content_type)
    return declared if declared in KINDS else named_type(upload.name) or declared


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
