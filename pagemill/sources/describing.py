"""What can be known of one file without reading it."""

import logging
import os
from collections.abc import Sequence
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Any

from pagemill.errors import ItemError
from pagemill.sources.locations import is_remote, is_web, locate, public_name
from pagemill.sources.model import SourceFile
from pagemill.sources.storage import GoneError, reaching
from pagemill.sources.times import parse_time

_TIME_KEYS = ("LastModified", "Last-Modified", "mtime", "updated", "last_modified", "created")
_ARCHIVE_TIERS = ("GLACIER", "DEEP_ARCHIVE", "INTELLIGENT_TIERING")


def _seconds(value: Any) -> float:
    if isinstance(value, int | float):
        return float(value)
    return time.timestamp() if (time := value if isinstance(value, datetime) else parse_time(value)) else 0


def remote_file(name: str, info: dict[str, Any]) -> SourceFile:
    modified_at = _seconds(next((info[key] for key in _TIME_KEYS if info.get(key)), 0))
    mark = info.get("ETag") or info.get("etag") or modified_at
    version = str(mark).strip('"')
    if is_web(name) and not mark and info.get("size") is None:
        unseen = "its server gives no ETag, date or length, so a change goes unseen; download it to follow its changes"
        logging.getLogger("pagemill").warning("%s: %s.", public_name(name), unseen)
    return SourceFile(name, info.get("size") or info.get("Size") or 0, version, modified_at)


def local_file(name: str, path: str) -> SourceFile:
    try:
        found = os.stat(path)
    except OSError:
        return SourceFile(name, 0, "", 0)  # a broken link, which gets its row when it is read
    return SourceFile(name, found.st_size, str(found.st_mtime_ns), found.st_mtime)


def describe(name: str, root: Path | str, specs: Sequence[str] = (), one_of_many: bool = False) -> SourceFile | None:
    """The file of this name, or None where there is none. `specs` are the sources, for their credentials."""
    location = locate(name, root)
    if not is_remote(location):
        return local_file(name, location) if os.path.isfile(location) else None
    try:
        with reaching(location, specs, one_of_many) as (system, path):
            info = system.info(path)
    except GoneError:
        return None
    except ItemError:
        return SourceFile(name, 0, "", 0)  # denied, which its row will say
    return remote_file(name, info) if info.get("type") == "file" else None


def exists(file: SourceFile, root: Path | str, specs: Sequence[str] = ()) -> bool:
    """Whether it can still be read. The rows of an object that has been locked or archived stay, as if it had gone."""
    location = locate(file.name, root)
    if not is_remote(location):
        return os.path.isfile(location)
    try:
        with reaching(location, specs, not file.named) as (system, path):
            info = system.info(path)
            if info.get("StorageClass") in _ARCHIVE_TIERS and info["size"]:
                system.cat_file(path, start=0, end=1)
    except ItemError:
        return False
    return info.get("type") == "file"


class Identities:
    """One name for a file by whatever links it is reached. It remembers folders, so it is for one listing."""

    def __init__(self) -> None:
        self._real_folder = lru_cache(maxsize=4096)(os.path.realpath)

    def of(self, location: str) -> str:
        if is_remote(location):
            return location
        folder, name = os.path.split(location)
        return os.path.realpath(location) if os.path.islink(location) else os.path.join(self._real_folder(folder), name)
