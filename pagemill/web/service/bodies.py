"""A request's body as fields and files. All but small bodies are read in a worker process."""

import io
import json
import re
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl

from python_multipart import parse_form
from python_multipart.multipart import Field, File

from pagemill.sources.media import looks_like_html
from pagemill.sources.streams import Cursor, DamagedError, compression_of, inflate
from pagemill.web.service.refusal import Refusal
from pagemill.web.service.settings import MB, ServiceSettings

_CODECS = {"gzip": "gzip", "x-gzip": "gzip", "deflate": "zlib", "br": "brotli", "zstd": "zstd"}
_MAX_JSON_MARKS = 2_000_000  # Each can become an object 60 times its size.
_MAX_FIELDS = 20
_FORM_FIELD = re.compile(rb"(?:[\w.-]+=[^&\r\n]*&)*?(?:image|file|html|markdown)=")
_UNTYPED = ("", "application/octet-stream", "application/x-www-form-urlencoded", "application/gzip")


@dataclass(frozen=True)
class Received:
    path: str
    content_type: str
    content_encoding: str
    limits: ServiceSettings


@dataclass(frozen=True)
class Upload:
    data: bytes
    content_type: str = ""
    name: str = ""


@dataclass
class Form:
    fields: dict[str, Any] = field(default_factory=dict)
    uploads: list[Upload] = field(default_factory=list)


def media_type_of(content_type: str) -> str | None:
    """None where it says nothing, as with what curl sends by default."""
    media_type = content_type.partition(";")[0].strip().lower()
    return None if media_type in _UNTYPED else media_type


class Unpacker:
    """Everything that one request unpacks to counts against one limit."""

    def __init__(self, limits: ServiceSettings) -> None:
        self._limit_mb, self._size = limits.max_unpacked_mb, 0

    @property
    def room(self) -> int:
        return int(self._limit_mb * MB) - self._size

    def count(self, size: int) -> None:
        self._size += size
        if self.room < 0:
            raise Refusal(f"The body unpacks to more than {self._limit_mb:g} MB (--max-unpacked-mb).", 413)

    def unpack(self, data: bytes, content_encoding: str = "") -> bytes:
        if content_encoding not in ("", "identity", *_CODECS):
            raise Refusal("The Content-Encoding must be gzip, deflate, br or zstd.", 415)
        if not (codec := _CODECS.get(content_encoding) or compression_of(data[:4])):
            return data
        pieces = []
        try:
            for piece in inflate(Cursor.of(data), codec):
                self.count(len(piece))
                pieces.append(piece)
        except DamagedError as error:
            raise Refusal(f"The body cannot be unpacked: {error}.") from None
        return b"".join(pieces)


def read_body(received: Received, unpacker: Unpacker) -> bytes:
    with open(received.path, "rb") as file:
        return unpacker.unpack(file.read(), received.content_encoding)


def parse_json(data: bytes | str, what: str = "body") -> dict[str, Any]:
    data = data.encode(errors="replace") if isinstance(data, str) else data
    if sum(map(data.count, (b",", b"[", b"{"))) > _MAX_JSON_MARKS:
        raise Refusal(f"The {what} holds more than {_MAX_JSON_MARKS:,} commas and brackets; send less at a time.", 413)
    try:
        value = json.loads(data)
    except (ValueError, RecursionError) as error:
        raise Refusal(f"The {what} is not JSON ({str(error)[:200]}).") from None
    if not isinstance(value, dict):
        raise Refusal(f"The {what} must be a JSON object.")
    return value


def read_form(received: Received, unpacker: Unpacker) -> Form:
    data, media_type = read_body(received, unpacker), media_type_of(received.content_type)
    if media_type == "multipart/form-data":
        return _parse_multipart(data, received)
    unlabelled_json = media_type is None and data[:64].lstrip().startswith(b"{") and not looks_like_html(data[:1024])
    if media_type == "application/json" or unlabelled_json:
        return Form(parse_json(data))
    if media_type is None and _FORM_FIELD.match(data, endpos=100_000):
        return _with_schema_parsed(Form(_parse_url_encoded(data)))
    return Form(uploads=[Upload(data, received.content_type)])


def _parse_multipart(data: bytes, received: Received) -> Form:
    form, parts = Form(), 0

    def count() -> None:
        nonlocal parts
        if (parts := parts + 1) > received.limits.max_batch + _MAX_FIELDS:
            raise Refusal(f"The form holds more than {received.limits.max_batch} files (--max-batch).", 413)

    def on_field(part: Field) -> None:
        count()
        form.fields[_text(part.field_name)] = _text(part.value)

    def on_file(part: File) -> None:
        count()
        part.file_object.seek(0)
        upload = Upload(part.file_object.read(), part.content_type or "", _text(part.file_name))
        if part.field_name == b"schema":
            form.fields["schema"] = parse_json(upload.data, "schema")
        else:
            form.uploads.append(upload)

    content_type = "multipart/form-data;" + received.content_type.partition(";")[2]
    try:
        parse_form({"Content-Type": content_type.encode("latin-1")}, io.BytesIO(data), on_field, on_file)
    except ValueError as error:
        raise Refusal(f"The multipart body is broken ({str(error)[:200]}).") from None
    return _with_schema_parsed(form)


def _parse_url_encoded(data: bytes) -> dict[str, Any]:
    try:
        fields = dict(parse_qsl(_text(data), max_num_fields=_MAX_FIELDS))
    except ValueError:
        raise Refusal(f"The form holds more than {_MAX_FIELDS} fields.", 413) from None
    # `curl -d` leaves the plus signs of base64 as they are, and so they have become spaces.
    return fields | {name: fields[name].replace(" ", "+") for name in ("image", "file") if name in fields}


def _with_schema_parsed(form: Form) -> Form:
    if isinstance(schema := form.fields.get("schema"), str):
        form.fields["schema"] = parse_json(schema, "schema")
    return form


def _text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace")
