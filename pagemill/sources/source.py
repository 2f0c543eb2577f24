"""One file while it is read: its bytes, and the captures made from it."""

import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

from pagemill.decoding import encodable
from pagemill.digest import digest
from pagemill.errors import ItemError
from pagemill.sources.locations import is_remote, is_web, locate
from pagemill.sources.model import Capture, SourceFile
from pagemill.sources.settings import ReadSettings
from pagemill.sources.spool import spool
from pagemill.sources.storage import GoneError, reaching
from pagemill.sources.streams import MOST_EXPANSION, Cursor, DamagedError, compression_of, inflate, ranged

_HEAD_BYTES = 4096
_SMALL_BYTES = 1 << 23


class Source:
    def __init__(self, file: SourceFile, root: Path | str, settings: ReadSettings, state_dir: Path) -> None:
        self.file, self.root, self.settings, self.state_dir = file, root, settings, Path(state_dir)
        self.location = locate(file.name, root)
        self.remote = is_remote(self.location)
        self.specs: Sequence[str] = getattr(settings, "source", ())  # they hold the credentials that names leave out
        self.own_name = file.name  # its ending hints at its kind
        self.names = [file.name, file.name.rpartition("/")[2], self.location]  # what include and exclude see
        self.key: tuple[Any, ...] = (self.location, file.size, file.version)
        self.depth = 0  # the ZIPs and e-mails around it
        self.allowance = settings.max_document_bytes + MOST_EXPANSION * file.size  # what its members may unpack to
        self._held: bytes | None = None

    @property
    def on_disk(self) -> bool:
        return not self.remote and self._held is None

    @property
    def is_small_object(self) -> bool:
        """Whether it is remote, and one request may fetch it into memory. A web server may give no size."""
        return self.remote and self.file.size <= _SMALL_BYTES and (self.file.size > 0 or not is_web(self.location))

    @property
    def modified_at(self) -> datetime | None:
        return datetime.fromtimestamp(self.file.modified_at, UTC) if self.file.modified_at else None

    @property
    def whole(self) -> "Part":
        return Part(self, self._open, self.key)

    def head(self) -> tuple[str | None, bytes]:
        return self.whole.head()

    def unpacked(self) -> "Part":
        """The whole of it, with any gzip or zstd undone."""
        codec, _ = self.head()
        return self.whole.inflated(codec) if codec else self.whole

    def capture(self, *place: Any, **fields: Any) -> Capture:
        return Capture(digest(self.file.name, *place), encodable(self.location), **fields)

    def fail(self, capture: Capture, error: ItemError, where: str = "") -> Capture:
        """Marks a capture as not usable, with the file and the place in it."""
        capture.status, capture.body = error.status, None
        capture.error = encodable(f"{self.file.name}{where}: {error}")
        return capture

    def hold(self, data: bytes) -> None:
        """Makes these its bytes, so that its name is never opened."""
        self._held, self.remote = data, False

    def fetch(self) -> None:
        """Takes the file into memory with one request, if it is remote and small."""
        if self._held is not None or not self.is_small_object:
            return
        size = self.file.size
        # Given no range, s3fs asks for the size first. The extra byte shows an object that has grown.
        data = self._fetch(0, size + 1) if size and not is_web(self.location) else None
        self._held = self._fetch(None, None) if data is None or len(data) > size else data

    def _fetch(self, start: int | None, end: int | None) -> bytes:
        with reaching(self.location, self.specs, not self.file.named) as (system, path):
            return system.cat_file(path, start=start, end=end)

    def _download(self, folder: Path) -> None:
        if self._held is not None:
            (folder / "data").write_bytes(self._held)
            return
        with reaching(self.location, self.specs, not self.file.named) as (system, path):
            system.get_file(path, str(folder / "data"))

    def local_path(self) -> Path:
        return Path(self.location) if self.on_disk else self.whole.spooled("copy", self._download) / "data"

    def _open(self) -> AbstractContextManager[BinaryIO]:
        if self.on_disk:
            try:
                return open(self.location, "rb")
            except (FileNotFoundError, NotADirectoryError, IsADirectoryError):
                raise GoneError from None
            except PermissionError:
                raise ItemError("permission to read the file is denied") from None
        if not self.file.size:  # There is no range to ask for, and the listing may not have reached it.
            self.fetch()
        if self._held is not None:
            return io.BytesIO(self._held)
        # Many web servers ignore ranges.
        return self.local_path().open("rb") if is_web(self.location) else ranged(self._fetch, self.file.size)


@dataclass(frozen=True, slots=True)
class Part:
    """Seekable bytes: a file, a member of a zip, or a spooled form of either."""

    source: Source
    open: Callable[[], AbstractContextManager[BinaryIO]]
    key: tuple[Any, ...]
    fault: str | None = None  # why the bytes end early

    def head(self) -> tuple[str | None, bytes]:
        """Its compression, and its first bytes with that undone."""
        with self.open() as stream:
            head = stream.read(_HEAD_BYTES)
            if not (codec := compression_of(head)):
                return None, head
            stream.seek(0)
            head = b""
            try:
                for piece in inflate(Cursor(iter(partial(stream.read, 1024), b"")), codec):
                    if len(head := head + piece[:_HEAD_BYTES]) >= _HEAD_BYTES:
                        break
            except DamagedError:
                pass
            return codec, head

    def read(self, most: int) -> bytes:
        if self.fault:
            raise ItemError(self.fault)
        with self.open() as stream:
            return Cursor.at(stream, 0).read(most)

    def window(self, start: int, size: int) -> "Part":
        def fetch(first: int, end: int) -> bytes:
            with self.open() as stream:
                stream.seek(start + first)
                return stream.read(end - first)

        return Part(self.source, partial(ranged, fetch, size), (*self.key, start, size))

    def spooled(self, step: Any, write: Callable[[Path], None]) -> Path:
        return spool(self.source.state_dir, digest(self.key, step), write)

    def converted(self, step: Any, convert: Callable[[BinaryIO], Iterator[bytes]]) -> "Part":
        """The spooled output of `convert`. Damage ends it early, and is kept as its fault."""

        def write(folder: Path) -> None:
            with self.open() as stream, (folder / "data").open("wb") as file:
                try:
                    file.writelines(convert(stream))
                except DamagedError as error:
                    (folder / "fault").write_text(str(error))

        folder = self.spooled(step, write)
        fault = (folder / "fault").read_text() if (folder / "fault").exists() else self.fault
        return Part(self.source, lambda: (folder / "data").open("rb"), (*self.key, step), fault)

    def inflated(self, codec: str) -> "Part":
        allowance = min(self.source.settings.max_document_bytes, self.source.allowance)

        def convert(stream: BinaryIO) -> Iterator[bytes]:
            cursor, size = Cursor.at(stream, 0), 0
            for piece in inflate(cursor, codec):
                yield piece
                if (size := size + len(piece)) > allowance + MOST_EXPANSION * cursor.position:
                    raise DamagedError(
                        f"it unpacks to more than {MOST_EXPANSION} times its size plus max_document_bytes"
                    )
            if codec != "deflate" and cursor.peek(_HEAD_BYTES).strip(b"\0\r\n"):
                raise DamagedError(f"what follows byte {cursor.position} is not {codec} data")

        return self.converted((codec, allowance), convert)
