"""What a ZIP or WACZ holds. Its WARCs are byte ranges of the file, so that reading can start anywhere in them."""

import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO, NamedTuple, cast

from pagemill.convert.kinds import Kind
from pagemill.errors import ItemError
from pagemill.sources.media import KINDS, Container, ending_of, named_container, named_type
from pagemill.sources.source import Part
from pagemill.sources.streams import Cursor

_LOCAL_HEADER = struct.Struct("<6xHH8xI4xHH")
_SIGNATURE = re.compile(rb"PK\x03\x04")
_ENCRYPTED, _SIZE_FOLLOWS, _ZIP64_SIZE = 1, 8, 0xFFFFFFFF
_UTF8_NAME = 0x800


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


@contextmanager
def directory(part: Part) -> Iterator[zipfile.ZipFile | None]:
    """None for a zip that has lost it."""
    with part.open() as stream:
        try:
            archive = zipfile.ZipFile(stream)
        except (zipfile.BadZipFile, ValueError, NotImplementedError):
            archive = None
        yield archive


def is_package(part: Part) -> bool:
    """Whether it is one document, such as a DOCX, and not a zip of files. A broken one goes by its name."""
    with directory(part) as archive:
        if archive is None:
            return KINDS.get(named_type(part.source.own_name) or "") is Kind.OFFICE
        names = set(archive.namelist())
        return "[Content_Types].xml" in names or ("mimetype" in names and any("META-INF/" in name for name in names))


def _is_wacz(archive: zipfile.ZipFile, name: str) -> bool:
    """Other data packages have a datapackage.json too."""
    crawled = (each.startswith("archive/") or ending_of(each) == "wacz" for each in archive.namelist())
    return ending_of(name) == "wacz" or ("datapackage.json" in archive.NameToInfo and any(crawled))


def _may_be_archive(name: str, in_wacz: bool) -> bool:
    if name.endswith("/") or name.rpartition("/")[2].startswith(".") or ending_of(name) == "wacz":
        return False
    return (in_wacz and name.startswith("archive/")) or named_container(name) == Container.ARCHIVE


def archive_members(part: Part) -> tuple[list[Member], bool]:
    """The WARCs, and whether the zip is whole."""
    with directory(part) as archive, part.open() as stream:
        if archive is None:
            members, in_wacz = list(_walk(stream, stream.seek(0, 2))), True
        else:
            members = [Member(info.filename, info.header_offset, info.compress_size) for info in archive.infolist()]
            in_wacz = _is_wacz(archive, part.source.own_name)
    return [member for member in members if _may_be_archive(member.name, in_wacz)], archive is not None


def other_files(archive: zipfile.ZipFile, name: str) -> list[zipfile.ZipInfo]:
    """All but its WARCs. The indexes of a WACZ are no pages, but it may hold other WACZs."""
    if _is_wacz(archive, name):
        return [info for info in archive.infolist() if ending_of(info.filename) == "wacz"]
    files = (info for info in archive.infolist() if not info.filename.endswith(("/", "\\")))
    return [info for info in files if not _may_be_archive(info.filename, False)]


def name_of(info: zipfile.ZipInfo) -> str:
    """macOS writes UTF-8 without the flag that says so, and some Windows tools write backslashes."""
    name = info.filename.replace("\\", "/")
    with suppress(UnicodeError):
        return name if info.flag_bits & _UTF8_NAME else name.encode("cp437").decode()
    return name


def _check_packing(flags: int, method: int) -> None:
    if flags & _ENCRYPTED:
        raise ItemError("the member is encrypted, so unpack it with its password")
    if method not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # zipfile sets no bound on what the others unpack to
        raise ItemError("the member is packed by another method than deflate, so unpack it")


@contextmanager
def unpacking(archive: zipfile.ZipFile, info: zipfile.ZipInfo) -> Iterator[BinaryIO]:
    """It gives no more than the size that the directory states, and checks the checksum at the end."""
    _check_packing(info.flag_bits, info.compress_type)
    try:
        if info.header_offset < 0:
            raise zipfile.BadZipFile("it lies before the start of the file")
        with archive.open(info) as stream:
            yield cast(BinaryIO, stream)
    except (zipfile.BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError) as error:
        raise ItemError(f"the member is corrupt ({str(error)[:120] or 'it is cut short'})") from None


def open_member(part: Part, member: Member) -> Part:
    with part.open() as stream:
        stream.seek(max(0, member.offset))
        header = stream.read(_LOCAL_HEADER.size)
    if len(header) < _LOCAL_HEADER.size or not _SIGNATURE.match(header):
        raise ItemError("the zip's directory points at no member")
    flags, method, _, name_size, extra_size = _LOCAL_HEADER.unpack(header)
    _check_packing(flags, method)
    window = part.window(member.offset + len(header) + name_size + extra_size, member.size)
    return window.inflated("deflate") if method == zipfile.ZIP_DEFLATED else window
