"""The records of a WARC or ARC file, and the way back to the next whole one after damage.

FastWARC reads no ARC, and passes over some damage in silence (tests/sources/test_libraries.py).
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, BinaryIO

from pagemill.sources.media import is_archive
from pagemill.sources.streams import GZIP_MAGIC, Cursor, CutShortError, DamagedError, inflate_member

_MAX_HEADER_BYTES = 1 << 18
_MAX_START_BYTES = 4096
_MOST_SKIMMED = 1 << 21
_NOT_ITEMS = {"warcinfo", "request", "metadata"}
_ARC_LINE = rb"([a-z]{2,12}:[^\r\n]{1,3900}?) [\da-fA-F.:-]{1,45} (\d{12,14}) ([^\r\n]{0,120}) (\d{1,15})\r?\n"
_WARC_LINE = rb"WARC/\d\.\d{1,2}\r?\n"
_ARC_HEADER = re.compile(_ARC_LINE)
_WARC_HEADER = re.compile(_WARC_LINE)
_NEXT_RECORD = re.compile(rb"%b(?=[\w-]+:)|(?<=\n)%b" % (_WARC_LINE, _ARC_LINE))
_NEXT_MEMBER = re.compile(re.escape(GZIP_MAGIC))
_NOT_PADDING = re.compile(rb"[^\r\n\0 ]")
_BLANK_LINE = re.compile(rb"\n\r?\n")


@dataclass(slots=True)
class Record:
    """A whole record, or a damaged stretch."""

    offset: int  # of the record, or of the gzip member that holds it
    index: int  # within its gzip member
    headers: dict[str, str]
    content: Any = None  # what the reader made of its block
    damage: str | None = None

    @property
    def is_item(self) -> bool:
        return self.damage is not None or self.headers.get("warc-type", "").lower() not in _NOT_ITEMS


# It is given the record, a cursor at its block and the block's length, and reads as much as it wants.
BlockReader = Callable[[Record, Cursor, int], Any]


def parse_headers(block: bytes) -> dict[str, str]:
    """The fields below a WARC's or HTTP's first line, by lower-case name. The last of a name counts."""
    headers: dict[str, str] = {}
    name = ""
    for line in block.decode(errors="replace").split("\n")[1:]:
        if line.startswith((" ", "\t")) and name:
            headers[name] += " " + line.strip()
        elif ":" in line:
            name, _, value = line.partition(":")
            headers[name := name.strip().lower()] = value.strip()
    return headers


def read_head(cursor: Cursor, most: int = _MAX_HEADER_BYTES) -> bytes | None:
    """The lines up to a blank one. Without one, the cursor stays where it is."""
    for size in (2048, _MAX_HEADER_BYTES):
        if match := _BLANK_LINE.search(cursor.peek(min(size, most))):
            return cursor.read(match.end())
    return None


def _read_headers(cursor: Cursor) -> dict[str, str] | None:
    """An ARC's line is given in a WARC's terms."""
    if _WARC_HEADER.match(cursor.peek(16)):
        head = read_head(cursor)
        return parse_headers(head) if head and not _WARC_HEADER.search(head, 1) else None
    if not (match := _ARC_HEADER.match(cursor.peek(_MAX_START_BYTES))):
        return None
    cursor.read(match.end())
    url, date, rest, length = (field.decode(errors="replace") for field in match.groups())
    return {
        "warc-type": "warcinfo" if url.startswith("filedesc:") else "response",
        "warc-target-uri": url,
        "warc-date": date,
        "content-type": rest.partition(" ")[0],
        "content-length": length,
    }


def _ends_well(cursor: Cursor, headers: dict[str, str]) -> bool:
    """A wrong length shows in what follows the block."""
    if cursor.peek(4) == b"\r\n\r\n" or not cursor.find(_NOT_PADDING):
        return True
    if _WARC_HEADER.match(cursor.peek(16)) or _ARC_HEADER.match(cursor.peek(_MAX_START_BYTES)):
        return True
    if headers.get("warc-type") == "warcinfo":  # ARC writers disagree on the length of the first record
        cursor.find(_NEXT_RECORD, _MAX_START_BYTES)
        return True
    return False


def _read_record(cursor: Cursor, record: Record, read_block: BlockReader | None) -> str | None:
    """Fills in the record. Gives the damage, if there is any."""
    begins = b"WARC/".startswith(cursor.peek(5))
    headers = _read_headers(cursor)
    if headers is None:
        return "the record is cut short in its header" if begins else "no WARC or ARC record starts here"
    record.headers = headers
    if not re.fullmatch(r"[0-9]{1,18}", length := headers.get("content-length", "")):
        return "the record has no valid Content-Length"
    end = cursor.position + int(length)
    if read_block and record.is_item:
        record.content = read_block(record, cursor, int(length))
    if not cursor.skip_to(end):
        return "the record is cut short"
    return None if _ends_well(cursor, headers) else "the record is cut short, or its Content-Length is wrong"


def _move_past_damage(cursor: Cursor) -> None:
    cursor.read(1)
    cursor.find(_NEXT_RECORD, _MAX_START_BYTES)


def plain_records(stream: BinaryIO, start: int, read_block: BlockReader | None = None) -> Iterator[Record]:
    cursor = Cursor.at(stream, start)
    while cursor.find(_NOT_PADDING):
        record = Record(cursor.position, 0, {})
        record.damage = _read_record(cursor, record, read_block)
        yield record
        if record.damage:
            # A record that was cut has run into its followers, so the search starts inside it.
            cursor = Cursor.at(stream, record.offset)
            _move_past_damage(cursor)


class _Member:
    """One gzip member. Damage only ends its bytes, so that a look ahead costs no record that lies before it."""

    def __init__(self, outer: Cursor) -> None:
        self._outer, self.offset = outer, outer.position
        self.fault: DamagedError | None = None

    def _bytes(self) -> Iterator[bytes]:
        try:
            yield from inflate_member(self._outer, "gzip")
        except DamagedError as error:
            self.fault = error

    def records(self, read_block: BlockReader | None) -> Iterator[Record]:
        """The last whole record is held back until the member's checksum has been seen."""
        cursor, index = Cursor(self._bytes()), 0
        held: list[Record] = []
        while cursor.find(_NOT_PADDING):
            record = Record(self.offset, index, {})
            record.damage = _read_record(cursor, record, read_block)
            if record.damage:
                _move_past_damage(cursor)
            if not record.damage or len(held) > 1:
                yield from held
                held = []
            held.append(record)
            index += 1
        if self.fault:
            if not held or (isinstance(self.fault, CutShortError) and index > 1 and not held[-1].damage):
                held.append(Record(self.offset, index, {}))
            elif not isinstance(self.fault, CutShortError) or (held[0].index == 0 and not held[-1].headers):
                del held[1:]
            held[-1].damage = str(self.fault)
        yield from held


def _next_member(stream: BinaryIO, position: int) -> Cursor:
    """A cursor at the next gzip member that starts a record, or at the end."""
    cursor = Cursor.at(stream, position)
    while cursor.find(_NEXT_MEMBER, len(GZIP_MAGIC)):
        trial = cursor.peek(_MAX_START_BYTES)
        start = b""
        try:
            for piece in inflate_member(Cursor(trial[n : n + 64] for n in range(0, len(trial), 64)), "gzip"):
                if is_archive(start := start + piece) or _ARC_HEADER.match(start):
                    return cursor
                if len(start) > _MAX_START_BYTES:
                    break
        except DamagedError:
            pass
        cursor.read(1)
    return cursor


def _skim(cursor: Cursor) -> Record | None:
    """Passes a large member with only its header unpacked. A member ends in its unpacked size, which vouches for it."""
    record, packed = Record(cursor.position, 0, {}), cursor.peek(_MAX_START_BYTES)
    if GZIP_MAGIC in packed[1:]:
        return None
    try:
        start = Cursor.of(next(inflate_member(Cursor.of(packed), "gzip")))
        record.headers = _read_headers(start) or {}
        size = start.position + int(record.headers["content-length"]) + len(b"\r\n\r\n")
        trailer = size.to_bytes(4, "little")
    except (DamagedError, KeyError, ValueError, OverflowError):
        return None
    return record if cursor.skip_before(GZIP_MAGIC, trailer, min(size + _MAX_START_BYTES, _MOST_SKIMMED)) else None


def gzipped_records(stream: BinaryIO, start: int, read_block: BlockReader | None = None) -> Iterator[Record]:
    cursor = Cursor.at(stream, start)
    while cursor.find(_NOT_PADDING):
        if read_block is None and (record := _skim(cursor)):
            yield record
            continue
        member = _Member(cursor)
        yield from member.records(read_block)
        if member.fault:
            cursor = _next_member(stream, member.offset + 1)


def has_later_member(stream: BinaryIO) -> bool:
    """Whether an archive whose start is damaged goes on in gzip members."""
    return _next_member(stream, 0).peek(1) != b""


def has_member_per_record(stream: BinaryIO) -> bool:
    """Whether the gzip members follow the records, so that reading can start at any of them."""
    cursor = Cursor.at(stream, 0)
    for _ in range(3):
        member = _Member(cursor)
        records = list(islice(member.records(None), 2))
        if len(records) > 1:
            return False
        if member.fault or not cursor.find(_NOT_PADDING):
            break
        if records and records[0].damage:  # perhaps cut into blocks of one size, as by bgzip
            return _next_member(stream, cursor.position).position == cursor.position
    return True
