"""Splitting and reading WARC, ARC and WACZ files."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, BinaryIO

from pagemill.errors import ItemError
from pagemill.sources import responses
from pagemill.sources.asking import ask_about
from pagemill.sources.media import Container, is_archive
from pagemill.sources.model import Capture, Span
from pagemill.sources.records import (
    BlockReader,
    Record,
    gzipped_records,
    has_later_member,
    has_member_per_record,
    plain_records,
)
from pagemill.sources.source import Part, Source
from pagemill.sources.streams import Cursor
from pagemill.sources.zips import Member, archive_members, open_member


def _records(stream: BinaryIO, start: int, gzipped: bool, read_block: BlockReader | None = None) -> Iterator[Record]:
    return (gzipped_records if gzipped else plain_records)(stream, start, read_block)


def _packing(part: Part) -> dict[str, Any]:
    """How to get at the records: `gzipped` one by one, or through a spool that must `inflate` the whole."""
    codec, head = part.head()
    with part.open() as stream:
        if codec:
            return {"gzipped": True} if codec == "gzip" and has_member_per_record(stream) else {"inflate": codec}
        return {"gzipped": True} if not is_archive(head) and has_later_member(stream) else {}


def _unpacked(part: Part, detail: dict[str, Any]) -> Part:
    return part.inflated(detail["inflate"]) if "inflate" in detail else part


def _split_part(part: Part, detail: dict[str, Any], start: int, size: int) -> Iterator[Span]:
    detail = {"reader": Container.ARCHIVE.value, **detail, **_packing(part)}
    part = _unpacked(part, detail)
    count, damaged = 0, False
    with part.open() as stream:
        for record in _records(stream, start, "gzipped" in detail):
            damaged = record.damage is not None
            if record.is_item:
                if count >= size and record.index == 0:
                    yield Span(part.source.file, count, start, record.offset, False, detail)
                    start, count = record.offset, 0
                count += 1
        end = stream.seek(0, 2)
    if part.fault and not damaged:
        detail, count = detail | {"fault": part.fault}, count + 1
    yield Span(part.source.file, count, start, end, True, detail)


def split_archive(source: Source, size: int, after: Span | None) -> Iterator[Span]:
    return _split_part(source.whole, {}, after.end or 0 if after else 0, size)


def _split_member(part: Part, member: Member, start: int, size: int) -> Iterator[Span]:
    detail = {"member": list(member)}
    try:
        for span in _split_part(open_member(part, member), detail, start, size):
            yield replace(span, detail=span.detail | {"member_ends": span.last})
    except ItemError as error:
        yield Span(part.source.file, detail=detail | {"error": f"{member.name}: {error}", "member_ends": True})


def split_zipped_archives(source: Source, size: int, after: Span | None) -> Iterator[Span]:
    """The caller says which span is the last."""
    part = source.unpacked()
    members, whole = archive_members(part)
    first, start = 0, 0
    if after:
        first = members.index(Member(*after.detail["member"]))
        first, start = (first + 1, 0) if after.detail["member_ends"] else (first, after.end or 0)
    for member in members[first:]:
        yield from _split_member(part, member, start, size)
        start = 0
    if not whole:
        error = f"the zip is cut short at offset {source.file.size}, before the end of its directory"
        yield Span(source.file, start=source.file.size, detail={"error": error})


def read_archive(source: Source, span: Span) -> Iterator[Capture]:
    member = Member(*span.detail["member"]) if "member" in span.detail else None
    part = _unpacked(open_member(source.unpacked(), member) if member else source.whole, span.detail)
    inside = (member.name, member.offset) if member else ()
    end = span.end or 0

    def blank(record: Record) -> Capture:
        return responses.describe(source.capture(*inside, record.offset, record.index), record)

    def fail(capture: Capture, error: ItemError) -> Capture:
        unpacked = " of the unpacked data" if "inflate" in span.detail else ""
        return source.fail(
            capture, error, f"{f', {member.name}' if member else ''} at offset {capture.offset}{unpacked}"
        )

    def read_block(record: Record, cursor: Cursor, length: int) -> Capture | None:
        if record.offset >= end:
            return None
        capture = blank(record)
        try:
            responses.load(capture, record, cursor, length, source.settings)
        except ItemError as error:
            fail(capture, error)
        return capture

    with part.open() as stream:
        for record in _records(stream, span.start, "gzipped" in span.detail, read_block):
            if record.offset >= end:
                break
            if record.damage:
                yield fail(blank(record), ItemError(record.damage))
            elif record.is_item:
                yield from ask_about(record.content, source)
    if "fault" in span.detail:
        yield fail(blank(Record(end, 0, {})), ItemError(span.detail["fault"]))
