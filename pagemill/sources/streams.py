"""Reading bytes a piece at a time, so that neither a large file nor a bomb is ever held whole."""

import io
import re
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any, BinaryIO

import brotli
import zstandard
from fsspec.spec import AbstractBufferedFile
from isal import isal_zlib

from pagemill.errors import ItemError

GZIP_MAGIC = b"\x1f\x8b\x08"
_MAGICS = {GZIP_MAGIC: "gzip", b"\x28\xb5\x2f\xfd": "zstd"}
MOST_EXPANSION = 100  # beyond a fixed allowance, data that unpacks to more than this is taken for a bomb
_CHUNK = 1 << 18
_LARGEST_RANGE = 1 << 23
# Each decompressor with the input that it is given at a time, which bounds its output at a few tens of MB.
_DECOMPRESSORS: dict[str, tuple[Callable[[], Any], int]] = {
    "gzip": (partial(isal_zlib.decompressobj, 31), 16_384),
    "zlib": (partial(isal_zlib.decompressobj, 15), 16_384),
    "deflate": (partial(isal_zlib.decompressobj, -15), 16_384),
    "zstd": (lambda: zstandard.ZstdDecompressor().decompressobj(), 1024),
}


class DamagedError(ItemError):
    """Compressed data is corrupt."""


class CutShortError(DamagedError):
    """Compressed data ends too soon."""


class Cursor:
    """A place in a stream of chunks, with look-ahead."""

    def __init__(self, chunks: Iterator[bytes], position: int = 0) -> None:
        self._chunks, self._buffer, self._at, self._base = chunks, b"", 0, position

    @classmethod
    def of(cls, data: bytes) -> "Cursor":
        return cls(iter([data]))

    @classmethod
    def at(cls, stream: BinaryIO, position: int) -> "Cursor":
        stream.seek(position)
        return cls(chunks_of(stream), position)

    @property
    def position(self) -> int:
        return self._base + self._at

    def _extend(self) -> bool:
        chunk = next(self._chunks, None)
        if chunk is not None:
            self._buffer, self._base, self._at = self._buffer[self._at :] + chunk, self.position, 0
        return chunk is not None

    def peek(self, size: int) -> bytes:
        while len(self._buffer) - self._at < size and self._extend():
            pass
        return self._buffer[self._at : self._at + size]

    def chunk(self, most: int) -> bytes:
        """What is at hand. It is empty only at the end."""
        self.peek(1)
        data = self._buffer[self._at : self._at + most]
        self._at += len(data)
        return data

    def unread(self, size: int) -> None:
        """Gives back the end of the last chunk."""
        self._at -= size

    def read(self, size: int) -> bytes:
        pieces = []
        while size > 0 and (piece := self.chunk(size)):
            pieces.append(piece)
            size -= len(piece)
        return b"".join(pieces)

    def skip_to(self, position: int) -> bool:
        """False if the stream ends first."""
        while self._base + len(self._buffer) < position:
            self._at = len(self._buffer)
            if not self._extend():
                return False
        self._at = position - self._base
        return True

    def skip_before(self, mark: bytes, tail: bytes, most: int) -> bool:
        """Moves on to the next `mark` if it lies within `most` bytes and follows `tail`."""
        while (at := self._buffer.find(mark, self._at + 1)) < 0:
            if len(self._buffer) - self._at > most or not self._extend():
                return False
        if found := self._buffer.endswith(tail, self._at, at):
            self._at = at
        return found

    def find(self, pattern: re.Pattern[bytes], longest: int = 1) -> bool:
        """Moves to the next match, which is at most `longest` bytes long, or to the end."""
        while not (match := pattern.search(self._buffer, self._at)):
            self._at = max(self._at, len(self._buffer) - longest + 1)
            if not self._extend():
                self._at = len(self._buffer)
                return False
        self._at = match.start()
        return True


def chunks_of(stream: BinaryIO) -> Iterator[bytes]:
    return iter(partial(stream.read, _CHUNK), b"")


class _Ranges(AbstractBufferedFile):
    def __init__(self, fetch: Callable[[int, int], bytes], size: int) -> None:
        self._fetch, self._fetched_to = fetch, None
        super().__init__(None, "", block_size=_CHUNK, size=size)  # pyright: ignore[reportArgumentType]

    def _fetch_range(self, start: int, end: int) -> bytes:
        # Ranges grow while the reading is in order, so a look at a header stays cheap and a scan is fast.
        assert self.cache is not None
        self.cache.blocksize = min(4 * (end - start), _LARGEST_RANGE) if start == self._fetched_to else _CHUNK
        self._fetched_to = end
        return self._fetch(start, end)


def ranged(fetch: Callable[[int, int], bytes], size: int) -> BinaryIO:
    """A seekable file over a function that gives the bytes from a start to an end."""
    return io.BufferedReader(_Ranges(fetch, size))  # pyright: ignore


def compression_of(head: bytes) -> str | None:
    return next((codec for magic, codec in _MAGICS.items() if head.startswith(magic)), None)


def inflate_member(cursor: Cursor, codec: str) -> Iterator[bytes]:
    """One gzip member or zstd frame. It leaves the cursor just behind it."""
    make, step = _DECOMPRESSORS[codec]
    decompressor = make()
    while not decompressor.eof:
        if not (data := cursor.chunk(step)):
            raise CutShortError(f"the {codec} data is cut short")
        try:
            piece = decompressor.decompress(data)
        except (isal_zlib.error, zstandard.ZstdError) as error:  # pyright: ignore[reportGeneralTypeIssues]
            raise DamagedError(f"the {codec} data is corrupt") from error
        if decompressor.eof:
            cursor.unread(len(decompressor.unused_data))
        yield piece


def _inflate_brotli(cursor: Cursor) -> Iterator[bytes]:
    decompressor = brotli.Decompressor()
    while not decompressor.is_finished():
        data = cursor.chunk(_CHUNK) if decompressor.can_accept_more_data() else b""
        try:
            piece = decompressor.process(data, output_buffer_limit=_CHUNK)
        except brotli.error as error:
            raise DamagedError("the brotli data is corrupt") from error
        if not (data or piece or decompressor.is_finished()):
            raise CutShortError("the brotli data is cut short")
        yield piece


def inflate(cursor: Cursor, codec: str) -> Iterator[bytes]:
    """All the members in a row. Like a browser, it ignores what trails them."""
    yield from _inflate_brotli(cursor) if codec == "brotli" else inflate_member(cursor, codec)
    while compression_of(cursor.peek(4)) == codec:
        yield from inflate_member(cursor, codec)
