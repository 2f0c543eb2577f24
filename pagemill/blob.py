"""Bytes on the local disk that pass between processes by reference."""

import io
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO


@dataclass(frozen=True, slots=True)
class Blob:
    path: str
    offset: int = 0
    length: int | None = None  # None is the whole file

    @classmethod
    def of(cls, path: Path | str) -> "Blob":
        return cls(str(path))

    def read(self) -> bytes:
        with open(self.path, "rb") as file:
            file.seek(self.offset)
            return file.read(-1 if self.length is None else self.length)

    def open(self) -> BinaryIO:
        """A whole file stays on disk, so a large PDF is never held in memory."""
        return open(self.path, "rb") if self.length is None else io.BytesIO(self.read())
