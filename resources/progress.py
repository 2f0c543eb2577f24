"""How many items a worker has had answered: a byte in a file for each, as no event is written for one item."""

import os
from contextlib import suppress
from pathlib import Path

from pagemill.project.model import Project


def progress_file(project: Project, pid: int) -> Path:
    return project.state_dir / "scratch" / f"{pid}-progress"


def count_answer(file: Path) -> None:
    """The file is there only while a progress bar reads it."""
    with suppress(FileNotFoundError), open(os.open(file, os.O_WRONLY | os.O_APPEND), "wb", buffering=0) as stream:
        stream.write(b".")
