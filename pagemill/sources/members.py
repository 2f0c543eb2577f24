"""The files inside a ZIP or an e-mail, each a source of its own, named OUTER!NAME."""

import io
import posixpath
import shutil
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from functools import partial
from pathlib import Path
from typing import BinaryIO, NamedTuple

from pagemill.convert.office.mime import LARGEST_BYTES, parse_message
from pagemill.sources import zips
from pagemill.sources.locations import is_hidden
from pagemill.sources.media import Container
from pagemill.sources.model import SourceFile
from pagemill.sources.scans import looks_like_paper
from pagemill.sources.source import Part, Source

MOST_MEMBERS = 20_000
DEEPEST = 4
_LEAST_COST_BYTES = 10_000  # so that many empty files use up the allowance too
_LARGEST_HELD = 1 << 24


class Packed(NamedTuple):
    name: str
    size: int
    stream: Callable[[], AbstractContextManager[BinaryIO]]
    window: Callable[[], Part] | None = None  # where it lies in its container as it is


class Inner(Source):
    """Its bytes are unpacked when they are first needed: into memory, or into a spool if they are many."""

    def __init__(self, outer: Source, packed: Packed, allowance: int) -> None:
        file = SourceFile(f"{outer.file.name}!{packed.name}", packed.size, "", outer.file.modified_at)
        super().__init__(file, outer.root, outer.settings, outer.state_dir)
        self.location, self.remote, self.own_name = f"{outer.location}!{packed.name}", False, packed.name
        self.names = [file.name, packed.name, posixpath.basename(packed.name), self.location, *outer.names]
        self.key, self.depth, self.allowance = (*outer.key, packed.name), outer.depth + 1, allowance
        self._packed = packed

    @property
    def on_disk(self) -> bool:
        return False

    def head(self) -> tuple[str | None, bytes]:
        return Part(self, self._packed.stream, self.key).head()

    def _download(self, folder: Path) -> None:
        with self._packed.stream() as stream, (folder / "data").open("wb") as file:
            shutil.copyfileobj(stream, file)

    def _open(self) -> AbstractContextManager[BinaryIO]:
        if self.file.size > _LARGEST_HELD:
            return self._packed.window().open() if self._packed.window else self.local_path().open("rb")
        if self._held is None:
            with self._packed.stream() as stream:
                self._held = stream.read()
        return io.BytesIO(self._held)


def _attachments(source: Source) -> Iterator[Packed]:
    """A picture that the text shows, such as a logo, is one only if it is a scan."""
    for part in parse_message(source.unpacked().read(LARGEST_BYTES + 1)).attachments:
        if not (part.embedded and part.media_type.startswith("image/")) or looks_like_paper(part.data):
            name = posixpath.basename(part.name.replace("\\", "/")) or "attachment"
            yield Packed(name, len(part.data), partial(io.BytesIO, part.data))


def _zipped(part: Part, archive: zipfile.ZipFile) -> Iterator[Packed]:
    for info in zips.other_files(archive, part.source.own_name):
        name = posixpath.normpath("/" + zips.name_of(info)).lstrip("/")
        if not any(map(is_hidden, name.split("/"))):
            place = zips.Member(name, info.header_offset, info.compress_size)
            window = partial(zips.open_member, part, place) if info.compress_type == zipfile.ZIP_STORED else None
            yield Packed(name, info.file_size, partial(zips.unpacking, archive, info), window)


def _distinct(members: list[Packed]) -> Iterator[Packed]:
    """A name makes an id, so the second a.pdf is a (2).pdf."""
    taken, seen = {member.name for member in members}, Counter[str]()
    for member in members:
        name, (stem, ending) = member.name, posixpath.splitext(member.name)
        while seen[member.name] and name in taken:
            seen[member.name] += 1
            name = f"{stem} ({seen[member.name]}){ending}"
        seen[member.name] = seen[member.name] or 1
        taken.add(name)
        yield member._replace(name=name)


class Members:
    """Each gets a share of its container's allowance, so the limit holds for all levels together."""

    def __init__(self, outer: Source, packed: list[Packed]) -> None:
        self._outer, self._packed = outer, list(_distinct(packed))
        self._cost = sum(max(member.size, _LEAST_COST_BYTES) for member in packed)

    def __len__(self) -> int:
        return len(self._packed)

    def __getitem__(self, number: int) -> Inner:
        member = self._packed[number]
        return Inner(self._outer, member, self._outer.allowance * max(member.size, _LEAST_COST_BYTES) // self._cost)

    def refusal(self) -> str | None:
        if len(self) > MOST_MEMBERS:
            return f"it holds more than the limit of {MOST_MEMBERS:,} files, so unpack it"
        if self._packed and self._outer.depth >= DEEPEST:
            return f"ZIPs and e-mails are nested past the limit of {DEEPEST} levels, so unpack it"
        if self._cost > self._outer.allowance:
            return f"it unpacks to more than its limit of {self._outer.allowance:,} bytes"
        return None


@contextmanager
def members_of(source: Source, container: Container) -> Iterator[Members]:
    if container == Container.MAIL:
        yield Members(source, list(_attachments(source)))
        return
    part = source.unpacked()
    with zips.directory(part) as archive:
        yield Members(source, list(_zipped(part, archive)) if archive else [])
