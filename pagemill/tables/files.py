"""A folder on disk or in a bucket, in which a file appears whole or not at all."""

import json
import os
import posixpath
import secrets
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO

import fsspec
from fsspec.implementations.local import LocalFileSystem

from pagemill.errors import PagemillError, UsageError

_UNFINISHED = ".unfinished"


def write_whole(path: Path, data: bytes) -> None:
    """Replaces a local file in one step, durably."""
    draft = path.with_name(f".{path.stem}.{secrets.token_hex(4)}{_UNFINISHED}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise PagemillError(f"{path} could not be written ({error.strerror}); mend that and run again.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


class Folder:
    """Paths are relative to it."""

    def __init__(self, url: str) -> None:
        try:
            # Other machines write here too, so a listing is never cached.
            self.fs, root = fsspec.core.url_to_fs(url, use_listings_cache=False)
        except (ImportError, ValueError) as error:
            advice = "install the `s3` extra" if url.startswith("s3") else "use a folder or an s3:// address"
            raise UsageError(f"The store cannot be opened ({error}); {advice}.") from error
        self.root: str = root.rstrip("/")
        self.is_local = isinstance(self.fs, LocalFileSystem)

    def path(self, relative: str) -> str:
        return posixpath.join(self.root, relative)

    def url(self, relative: str) -> str:
        return self.path(relative) if self.is_local else self.fs.unstrip_protocol(self.path(relative))

    def names(self, relative: str) -> list[str]:
        try:
            found = os.listdir(self.path(relative)) if self.is_local else self.fs.ls(self.path(relative), detail=False)
        except (FileNotFoundError, NotADirectoryError):
            return []
        names = (entry.rstrip("/").rpartition("/")[2] for entry in found)
        return sorted(name for name in names if not name.startswith("."))

    def open(self, relative: str) -> BinaryIO:
        return self.fs.open(self.path(relative), "rb", cache_type="none")

    def read(self, relative: str) -> bytes:
        return self.fs.cat_file(self.path(relative))

    def read_json(self, relative: str) -> Any:
        """None where there is no such file."""
        try:
            return json.loads(self.read(relative))
        except (FileNotFoundError, NotADirectoryError):
            return None
        except ValueError as error:
            raise PagemillError(f"{self.url(relative)} is damaged ({error}); restore it from a backup.") from error

    def write(self, relative: str, data: bytes) -> None:
        if self.is_local:
            write_whole(Path(self.path(relative)), data)
        else:
            self.fs.pipe_file(self.path(relative), data)

    def write_json(self, relative: str, value: Any) -> None:
        self.write(relative, json.dumps(value).encode())

    def move_folder(self, source: str, target: str) -> None:
        """On disk in one step where it can; otherwise file by file, so that a second call finishes the move."""
        names = self.names(source)
        if self.is_local and names:
            os.makedirs(self.path(target), exist_ok=True)
            with suppress(OSError):
                return os.rename(self.path(source), self.path(target))
        for name in names:
            self.fs.mv(self.path(f"{source}/{name}"), self.path(f"{target}/{name}"))

    def remove(self, relative: str) -> None:
        with suppress(FileNotFoundError):
            self.fs.rm(self.path(relative), recursive=True)

    def remove_drafts(self, relative: str) -> None:
        """Removes what a killed writer of this file left. The caller holds the file's lock."""
        if self.is_local:
            path = Path(self.path(relative))
            for draft in path.parent.glob(f".{path.stem}.*{_UNFINISHED}"):
                draft.unlink(missing_ok=True)
