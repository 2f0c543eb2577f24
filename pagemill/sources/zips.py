"""The members of a WACZ or other zip that may be archives, as byte ranges of the file."""

import re
import struct
import zipfile
from collections.abc import Iterator
from typing import BinaryIO, NamedTuple

from pagemill.errors import ItemError
from pagemill.sources.media import Container, named_container
from pagemill.sources.source import Part
from pagemill.sources.streams import Cursor

_LOCAL_HEADER = struct.Struct("<6xHH8xI4xHH")
_SIGNATURE = re.compile(rb"PK\x03\x04")
_ENCRYPTED, _SIZE_FOLLOWS, _ZIP64_SIZE = 1, 8, 0xFFFFFFFF


class Member(NamedTuple):
    name: str
    offset: int  # of its local header
    size: int


def _walk(stream: BinaryIO, file_size: int) -> Iterator[Member]:
    """A zip that is cut short has lost its directory, but each member still has a header of its own."""
    cursor = Cursor.at(stream, 0)
    while cursor.find(_SIGNATURE, 4) and len(cursor.peek(_LOCAL_HEADER.size)) == _LOCAL_HEADER.size:
        offset = cursor.position
        flags, _, size, name_size, extra_size = _LOCAL_HEADER.unpack(cursor.read(_LOCAL_HEADER.size))
        name = cursor.read(name_size).decode(errors="replace")
        start = cursor.position + extra_size
        if flags & _SIZE_FOLLOWS or size == _ZIP64_SIZE:
            cursor.find(_SIGNATURE, 4)
            size = cursor.position - start
        else:
            cursor.skip_to(start + size)
        yield Member(name, offset, max(0, min(size, file_size - start)))


def archive_members(part: Part) -> tuple[list[Member], bool]:
    """The members, and whether the zip is whole."""
    with part.open() as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                members = [Member(info.filename, info.header_offset, info.compress_size) for info in archive.infolist()]
            whole = True
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            members, whole = list(_walk(stream, stream.seek(0, 2))), False
    return [member for member in members if _may_be_archive(member.name)], whole


def _may_be_archive(name: str) -> bool:
    if name.endswith("/") or name.rpartition("/")[2].startswith("."):
        return False
    return name.startswith("archive/") or named_container(name) == Container.ARCHIVE


def open_member(part: Part, member: Member) -> Part:
    with part.open() as stream:
        stream.seek(max(0, member.offset))
        header = stream.read(_LOCAL_HEADER.size)
    if len(header) < _LOCAL_HEADER.size or not _SIGNATURE.match(header):
        raise ItemError("the zip's directory points at no member")
    flags, method, _, name_size, extra_size = _LOCAL_HEADER.unpack(header)
    if flags & _ENCRYPTED or method not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ItemError("the member is encrypted, or packed by another method than deflate")
    window = part.window(member.offset + len(header) + name_size + extra_size, member.size)
    return window.inflated("deflate") if method == zipfile.ZIP_DEFLATED else window
