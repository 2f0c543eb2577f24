"""The files that a dataset's `source` names, as a stream in a stable order."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import Any

from pagemill.errors import ItemError, PagemillError, UsageError
from pagemill.sources.describing import Identities, describe, exists, local_file, remote_file
from pagemill.sources.locations import is_hidden, is_remote, is_web, locate, public_name
from pagemill.sources.model import SourceFile
from pagemill.sources.path_lists import is_path_list, listed_files
from pagemill.sources.storage import reaching

__all__ = ["check_source", "exists", "list_files", "locate", "looks_unfinished"]

_MAGIC = re.compile(r"[*?\[]")
_UNFINISHED = (".open", ".part", ".partial", ".filepart", ".tmp", ".temp", ".crdownload", ".download", "._copying_")


def _fits(part: str, pattern: str) -> bool:
    if is_hidden(part) and not pattern.startswith("."):
        return False
    # The ending matches in any letter case, as it does in a folder.
    stem, dot, ending = part.rpartition(".")
    return fnmatchcase(part, pattern) or fnmatchcase(stem + dot + ending.lower() if dot else part, pattern)


def _matches(parts: Sequence[str], patterns: Sequence[str], folder: bool = False) -> bool:
    """Whether a file is matched, itself or by a folder above it; for a folder, whether it may hold a match."""
    if not patterns:
        return not any(map(is_hidden, parts))
    if not parts:
        return folder
    if patterns[0] == "**":
        return _matches(parts, patterns[1:], folder) or (
            not is_hidden(parts[0]) and _matches(parts[1:], patterns, folder)
        )
    return _fits(parts[0], patterns[0]) and _matches(parts[1:], patterns[1:], folder)


class _Spec:
    """One entry of `source`: a fixed folder and the patterns below it."""

    def __init__(self, spec: str, root: Path | str) -> None:
        self.name, self.root, self.specs = public_name(spec), root, [spec]
        parts = self.name.rstrip("/").split("/")
        literal = is_web(self.name) or os.path.exists(locate(self.name, root))
        fixed = next((n for n, part in enumerate(parts) if _MAGIC.search(part) and not literal), len(parts))
        self.patterns = parts[fixed:]
        folder = "".join(f"{part}/" for part in parts[:fixed])
        self.prefix = "" if folder == "./" else folder
        self.folder = locate(folder or ".", root).rstrip("/") + "/"
        self.location = locate(self.name, root)

    @cached_property
    def _real_folder(self) -> str:
        return self.folder if is_remote(self.name) else os.path.realpath(self.folder).rstrip("/") + "/"

    def direct_place(self, location: str) -> str:
        """Where a file that it has found lies, unless a link below its folder led there."""
        return (self._real_folder + (location + "/").removeprefix(self.folder)).rstrip("/")

    def holds(self, real: str, ignore: tuple[str, ...]) -> bool:
        """Whether it finds this local file by its own name."""
        if not (real + "/").startswith(self._real_folder) or real.lower().endswith(_UNFINISHED):
            return False
        below = real[len(self._real_folder) :]
        wanted = not below or _matches(below.split("/"), self.patterns)
        return wanted and os.path.isfile(real) and not (self.folder + below + "/").startswith(ignore)

    def files(self, ignore: tuple[str, ...] = ()) -> Iterator[tuple[str, SourceFile]]:
        """Each file with its location. `ignore` holds locations that end in a slash."""
        may_be_file = is_web(self.name) or not (self.patterns or self.name.endswith("/"))
        if may_be_file and (file := describe(self.name, self.root, self.specs)):
            yield self.location, replace(file, named=True)
        elif not is_web(self.name):
            # A source inside the store is there on purpose.
            ignore = tuple(path for path in ignore if not self.folder.startswith(path))
            found = self._remote_files() if is_remote(self.name) else self._local_files([], ignore, set())
            yield from ((location, file) for location, file in found if not (location + "/").startswith(ignore))

    def _local_files(
        self, parts: list[str], ignore: tuple[str, ...], above: set[str]
    ) -> Iterator[tuple[str, SourceFile]]:
        below = "".join(f"{part}/" for part in parts)
        folder = self.folder + below
        if folder.startswith(ignore) or (real := os.path.realpath(folder)) in above:
            return
        try:
            names = sorted(os.listdir(folder))
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as error:
            raise PagemillError(f"Could not list {folder} ({error.strerror}): make it readable or move it.") from error
        for name in names:
            path = folder + name
            if os.path.isfile(path) or (os.path.islink(path) and not os.path.exists(path)):
                if _matches([*parts, name], self.patterns):
                    yield path, local_file(self.prefix + below + name, path)
            elif _matches([*parts, name], self.patterns, folder=True):
                yield from self._local_files([*parts, name], ignore, above | {real})

    def _remote_files(self) -> Iterator[tuple[str, SourceFile]]:
        try:
            with reaching(self.folder, self.specs) as (system, path):
                stem = _MAGIC.split(self.patterns[0])[0] if self.patterns else ""
                found = _s3_objects(system, path, stem) if hasattr(system, "call_s3") else _walk(system, path, "")
                for below, info in found:
                    if below and not below.endswith("/") and _matches(below.split("/"), self.patterns):
                        yield self.folder + below, remote_file(self.prefix + below, info)
        except ItemError:
            return


def _s3_objects(system: Any, path: str, stem: str) -> Iterator[tuple[str, dict[str, Any]]]:
    """One request for each thousand objects. fsspec's own `find` waits for them all."""
    bucket, _, key = path.partition("/")
    folder = f"{key}/" if key else ""
    token: dict[str, str] = {}
    while True:
        page = system.call_s3("list_objects_v2", Bucket=bucket, Prefix=folder + stem, **token)
        yield from ((item["Key"][len(folder) :], item) for item in page.get("Contents", []))
        if not page.get("IsTruncated"):
            return
        token = {"ContinuationToken": page["NextContinuationToken"]}


def _walk(system: Any, path: str, below: str) -> Iterator[tuple[str, dict[str, Any]]]:
    for info in sorted(system.ls(path, detail=True), key=lambda info: info["name"]):
        name = below + info["name"].rstrip("/").rpartition("/")[2]
        if info["type"] != "directory":
            yield name, info
        elif info["name"].rstrip("/") != path.rstrip("/"):
            yield from _walk(system, info["name"], name + "/")


def check_source(spec: str, root: Path | str) -> None:
    """Raises a UsageError unless the source names a file, a folder (which may be empty) or a glob with a match."""
    if not spec.strip():
        raise UsageError("A source is blank: name a file, a folder, a glob or a URL.")
    entry = _Spec(spec, root)
    if not entry.patterns and os.path.isdir(entry.location):
        return
    if next(entry.files(), None) or (not entry.patterns and _is_remote_folder(entry.location, spec)):
        return
    problem = "matches no file" if entry.patterns else "does not exist"
    where = "" if entry.location == entry.name else f" (looked for {entry.location})"
    raise UsageError(f"The source {entry.name} {problem}{where}: correct it, or put the files there.")


def _is_remote_folder(location: str, spec: str) -> bool:
    if not is_remote(location) or is_web(location):
        return False
    with reaching(location, [spec]) as (system, path):
        return system.isdir(path)


def list_files(specs: Sequence[str], root: Path | str, ignore: Sequence[str] = ()) -> Iterator[SourceFile]:
    """Each file once, under the first source that names it. `ignore` holds files and folders to leave out.

    A file's own name wins over a link to it, which may come and go.
    """
    ignored = tuple(locate(str(path), root).rstrip("/") + "/" for path in ignore)
    entries, identities = [_Spec(spec, root) for spec in specs], Identities()
    seen: set[str] = set()
    for entry in entries:
        files, is_list = entry.files(ignored), is_path_list(entry.name)
        if is_list:
            listed = (file for _, paths in files for file in listed_files(paths, root, entry.specs))
            files = ((locate(file.name, root), file) for file in listed)
        for location, file in files:
            real = identities.of(location)
            linked = not (is_list or is_remote(real)) and real != entry.direct_place(location)
            if real in seen or (linked and any(other.holds(real, ignored) for other in entries)):
                continue
            if linked or is_list or len(entries) > 1:  # else it cannot come again, and a large listing is not held
                seen.add(real)
            yield file


def looks_unfinished(file: SourceFile) -> bool:
    """Whether its name is one that crawlers, browsers and copy tools give a file while they write it."""
    return file.name.lower().endswith(_UNFINISHED)
