"""The bytes of a partition's captures, read once and kept in a scratch file for the step that needs them."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from pagemill.blob import Blob
from pagemill.convert.kinds import Body
from pagemill.sources.model import Capture
from pagemill.store.scratch_files import scratch_file


class Scratch:
    """The file goes when this does."""

    def __init__(self, state_dir: Path) -> None:
        self._path = str(scratch_file(state_dir, self))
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
