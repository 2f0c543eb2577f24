"""The bytes of a partition's captures, read once and kept in a scratch file for the step that needs them."""

import os
import tempfile
import weakref
from collections.abc import Iterable, Iterator
from pathlib import Path

import psutil

from pagemill.blob import Blob
from pagemill.convert.kinds import Body
from pagemill.sources.model import Capture


class Scratch:
    """The file goes when this does."""

    def __init__(self, state_dir: Path) -> None:
        folder = state_dir / "scratch"
        folder.mkdir(parents=True, exist_ok=True)
        handle, self._path = tempfile.mkstemp(prefix=f"{os.getpid()}-", dir=folder)
        os.close(handle)
        weakref.finalize(self, Path(self._path).unlink, missing_ok=True)
        self.by_id: dict[str, Body] = {}

    def keep(self, captures: Iterable[Capture]) -> Iterator[Capture]:
        """Passes the captures on, and keeps their bytes."""
        written: dict[str | None, Blob] = {}
        with open(self._path, "ab") as file:
            for capture in captures:
                body, capture.body = capture.body, None
                if body is not None and capture.kind:
                    blob = Blob.of(body) if isinstance(body, Path) else written.get(capture.sha256 or capture.id)
                    if blob is None and isinstance(body, bytes):
                        blob = written[capture.sha256 or capture.id] = Blob(self._path, file.tell(), file.write(body))
                    assert blob
                    self.by_id[capture.id] = Body(
                        blob, capture.kind, capture.source, capture.url, capture.charset, capture.sha256
                    )
                yield capture


def sweep_scratch(state_dir: Path) -> None:
    """Removes the files of processes that were killed."""
    for file in (state_dir / "scratch").glob("*-*"):
        owner = file.name.partition("-")[0]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            file.unlink(missing_ok=True)
