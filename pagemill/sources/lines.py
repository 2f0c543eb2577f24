"""Tables in text files, which are split by byte ranges, and JSON Lines among them."""

import codecs
import json
import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, BinaryIO, Self

from resiliparse.parse.encoding import detect_encoding

from pagemill.decoding import plain_newlines, to_text
from pagemill.errors import ItemError
from pagemill.sources.media import ending_of
from pagemill.sources.source import Part
from pagemill.sources.streams import chunks_of
from pagemill.sources.table import Place, Row, find_column

_SAMPLE_BYTES = 1 << 18
_SAMPLE_ROWS = 100
_PIECE_BYTES = 1 << 22
_LARGEST_JSON_DOCUMENT = 256_000_000
_ROW_BYTES_PER_PAGE_BYTE = 4  # escapes, and the other columns
_NO_ROW = re.compile(rb"[\s\x1a]*+(?:\Z|#|//|```)")  # blank, a comment, or a code fence pasted along
_LIST_KEYS = ("data", "rows", "records", "items", "questions")


def _as_utf8(stream: BinaryIO) -> Iterator[bytes]:
    return (text.encode() for text in codecs.iterdecode(chunks_of(stream), "utf-16", "replace"))


def with_byte_lines(part: Part) -> Part:
    """Rows are found by their newline bytes, so UTF-16 and lines that end in CR alone are spooled anew."""
    _, head = part.head()
    if detect_encoding(head) == "utf-16-le":
        return with_byte_lines(part.converted("utf-16", _as_utf8))
    if re.match(rb"[^\r\n]*\r[^\r\n]", head.lstrip()):
        return part.converted("newlines", lambda stream: (c.replace(b"\r", b"\n") for c in chunks_of(stream)))
    return part


def pieces_of(stream: BinaryIO, offset: int) -> Iterator[bytes]:
    """Lines, with a very long one in several pieces. No piece ends between two quotes."""
    stream.seek(offset)
    while piece := stream.readline(_PIECE_BYTES):
        while piece.endswith(b'"') and len(piece) < _PIECE_BYTES + 64 and (more := stream.read(1)):
            piece += more
        yield piece


class TextTable(ABC):
    unit = "line"

    def __init__(self, part: Part) -> None:
        self.part = part
        self.limit = _ROW_BYTES_PER_PAGE_BYTE * part.source.settings.max_page_bytes + _SAMPLE_BYTES
        with part.open() as stream:
            sample = stream.read(_SAMPLE_BYTES)
        self._charset = detect_encoding(sample)  # one row is too little to tell by
        self.first = Place(1, 1, len(codecs.BOM_UTF8) if sample.startswith(codecs.BOM_UTF8) else 0)

    @abstractmethod
    def _records(self, stream: BinaryIO, start: Place) -> Iterator[tuple[Place, bytes | None]]:
        """The bytes of each row that is not blank, or None for one past the limit."""

    @abstractmethod
    def _parse(self, text: str) -> dict[str, Any]: ...

    def decode(self, data: bytes) -> str:
        return plain_newlines(to_text(data, self._charset))

    def _all_records(self, start: Place | None) -> Iterator[tuple[Place, bytes | ItemError]]:
        too_long = ItemError(f"the row is longer than {self.limit} bytes, which is past max_page_bytes")
        following = start or self.first
        with self.part.open() as stream:
            for place, data in self._records(stream, following):
                yield place, too_long if data is None else data
                following = Place(place.number + 1, place.line + 1, 0)
            if self.part.fault:
                yield following._replace(offset=stream.tell()), ItemError(self.part.fault)

    def binary_columns(self) -> list[str]:
        return []

    def places(self, start: Place | None = None) -> Iterator[Place]:
        return (place for place, _ in self._all_records(start))

    def narrowed(self, choose: Callable[[list[str]], list[str]], span_rows: int | None = None) -> Self:
        return self

    def rows(self, start: Place | None = None) -> Iterator[Row]:
        for place, data in self._all_records(start):
            try:
                values = data if isinstance(data, ItemError) else self._parse(self.decode(data))
            except ItemError as error:
                values = error
            yield place, values


def _load(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except json.JSONDecodeError as error:
        line = f"line {error.lineno}, " if "\n" in text.strip() else ""
        raise ItemError(f"is not valid JSON ({error.msg.removesuffix(' at')} at {line}column {error.colno})") from None
    except (RecursionError, ValueError):
        raise ItemError("its JSON is nested too deeply, or holds a number of thousands of digits") from None


def _rows_in(document: Any, may_wrap: bool) -> list[Any]:
    """The rows of a JSON document: itself, the list under a key such as `data`, or one row."""
    if may_wrap and isinstance(document, dict):
        lists = (value for key in _LIST_KEYS if isinstance(value := document.get(key), list))
        return next((rows for rows in lists if rows and isinstance(rows[0], dict)), [document])
    return document if isinstance(document, list) else [document]


class JsonLines(TextTable):
    def __init__(self, part: Part) -> None:
        super().__init__(part)
        # The only line of a .jsonl file is a row, even if it has a list called `data`.
        self._may_wrap = ending_of(part.source.own_name) not in ("jsonl", "ndjson")
        if self._is_document():
            super().__init__(part.converted(("json", self._may_wrap), self._as_lines))
            self.unit = "row"

    def _is_document(self) -> bool:
        """One JSON value in place of a value on each line."""
        with self.part.open() as stream:
            records = self._records(stream, self.first)
            first, second = (next(records, (None, b""))[1] for _ in range(2))
        if not first or second == b"":
            return bool(first and (self._may_wrap or first.lstrip().startswith(b"[")))
        return first.strip() in (b"{", b"[") or (first.lstrip()[:1] in b"[{" and (second or b"{")[:1] in b' \t"]')

    def _as_lines(self, stream: BinaryIO) -> Iterator[bytes]:
        if stream.seek(0, 2) > _LARGEST_JSON_DOCUMENT:
            raise ItemError(f"a JSON document may have {_LARGEST_JSON_DOCUMENT} bytes, so save it as JSON Lines")
        stream.seek(0)
        data = stream.read()
        try:
            rows = _rows_in(_load(self.decode(data)), self._may_wrap)
        except ItemError:
            if not re.search(rb"\}\s*\n\s*\{", data):
                raise
            yield data  # indented JSON Lines after all
        else:
            yield from (json.dumps(row).encode() + b"\n" for row in rows)

    def _records(self, stream: BinaryIO, start: Place) -> Iterator[tuple[Place, bytes | None]]:
        number, line, offset = start
        pieces = pieces_of(stream, offset)
        for piece in pieces:
            held, size = [piece], len(piece)
            while not piece.endswith(b"\n") and (piece := next(pieces, b"")):
                if (size := size + len(piece)) <= self.limit:
                    held.append(piece)
            if size > self.limit or not _NO_ROW.match(held[0]):
                yield Place(number, line, offset), b"".join(held) if size <= self.limit else None
                number += 1
            line, offset = line + 1, offset + size

    def _parse(self, text: str) -> dict[str, Any]:
        if not isinstance(row := _load(text), dict):
            raise ItemError("is not a JSON object")
        return row

    def columns(self, wanted: Sequence[str] = ()) -> list[str]:
        names: dict[str, None] = {}
        failure = None
        for place, values in self.rows():
            if isinstance(values, ItemError):
                failure = failure or ItemError(f"{self.unit} {place.line} {values}")
            else:
                names |= dict.fromkeys(values)
            if place.number % _SAMPLE_ROWS == 0 and all(find_column(names, [name]) for name in wanted):
                break
        if failure and not names:
            raise failure
        return list(names)
