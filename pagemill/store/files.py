"""A folder on disk or in a bucket, in which a file appears whole or not at all."""

import json
import os
import posixpath
import secrets
import shutil
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO, cast

import fsspec
from fsspec.implementations.local import LocalFileSystem

from pagemill.errors import PagemillError, UsageError
from pagemill.store.remote import RemoteFile, patiently

_UNFINISHED = ".unfinished"
_MOVES_AT_ONCE = 8


@contextmanager
def whole_file(path: Path) -> Iterator[BinaryIO]:
    """What is written to it replaces a local file in one step, durably."""
    draft = path.with_name(f".{path.stem}.{secrets.token_hex(4)}{_UNFINISHED}")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise PagemillError(f"{path} could not be written ({error.strerror}); mend that and run again.") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def write_whole(path: Path, data: bytes) -> None:
    with whole_file(path) as file:
        file.write(data)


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
        self._address = self.url("").rstrip("/")

    def path(self, relative: str) -> str:
        return posixpath.join(self.root, relative)

    def url(self, relative: str) -> str:
        return self.path(relative) if self.is_local else self.fs.unstrip_protocol(self.path(relative))

    def _ask(self, request: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
        if self.is_local:
            return request(*arguments, **options)
        return patiently(self._address, lambda: request(*arguments, **options))

    def names(self, relative: str) -> list[str]:
        folder = self.path(relative)
        try:
            found = os.listdir(folder) if self.is_local else self._ask(self.fs.ls, folder, detail=False)
        except (FileNotFoundError, NotADirectoryError):
            return []
        names = (entry.rstrip("/").rpartition("/")[2] for entry in found)
        return sorted(name for name in names if not name.startswith("."))

    def open(self, relative: str) -> BinaryIO:
        file = self._ask(self.fs.open, self.path(relative), "rb", cache_type="none")
        return file if self.is_local else cast(BinaryIO, RemoteFile(self._address, file))

    def read(self, relative: str) -> bytes:
        return self._ask(self.fs.cat_file, self.path(relative))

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
            self._ask(self.fs.pipe_file, self.path(relative), data)

    def put(self, relative: str, local: Path) -> None:
        if self.is_local:
            with whole_file(Path(self.path(relative))) as file, local.open("rb") as original:
                shutil.copyfileobj(original, file)
        else:
            self._ask(self.fs.put_file, str(local), self.path(relative))

    def write_json(self, relative: str, value: Any) -> None:
        self.write(relative, json.dumps(value).encode())

    def move_folder(self, source: str, target: str) -> None:
        """On disk in one step where it can; otherwise file by file, so that a second call finishes the move."""
        names = self.names(source)
        if self.is_local and names:
            os.makedirs(self.path(target), exist_ok=True)
            with suppress(OSError):
                return os.rename(self.path(source), self.path(target))
        with ThreadPoolExecutor(_MOVES_AT_ONCE) as threads:
            list(threads.map(lambda name: self._move(f"{source}/{name}", f"{target}/{name}"), names))

    def _move(self, source: str, target: str) -> None:
        if self.is_local:
            self.fs.mv(self.path(source), self.path(target))
            return
        with suppress(FileNotFoundError):  # Another machine has moved it.
            self._ask(self.fs.cp_file, self.path(source), self.path(target))
            self._ask(self.fs.rm_file, self.path(source))

    def remove(self, relative: str) -> None:
        with suppress(FileNotFoundError):
            self._ask(self.fs.rm, self.path(relative), recursive=True)

    def remove_drafts(self, relative: str) -> None:
        """Removes what a killed writer of this file left. The caller holds the file's lock."""
        if self.is_local:
            path = Path(self.path(relative))
            for draft in path.parent.glob(f".{path.stem}.*{_UNFINISHED}"):
                draft.unlink(missing_ok=True)
