"""Local copies, made once, of what cannot be read by ranges. Any of them may be deleted and is then made again."""

import contextlib
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

_KEEP_UNUSED_S = 3 * 86_400


def _drop_unused(folder: Path) -> None:
    for entry in folder.glob("*/"):
        with contextlib.suppress(OSError):
            if entry.is_dir() and time.time() - entry.stat().st_mtime > _KEEP_UNUSED_S:
                # Renamed first, so that a spool is there whole or not at all.
                shutil.rmtree(entry.rename(entry.with_suffix(".old")))
                entry.with_suffix(".lock").unlink(missing_ok=True)


def spool(state_dir: Path, key: str, write: Callable[[Path], None]) -> Path:
    """The folder of this key. If it is missing, one process fills it with `write` while the others wait."""
    folder = state_dir / "spool" / key
    with contextlib.suppress(FileNotFoundError):
        os.utime(folder)
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if not folder.exists():
            _drop_unused(folder.parent)
            draft = folder.with_suffix(".draft")
            shutil.rmtree(draft, ignore_errors=True)
            draft.mkdir()
            try:
                write(draft)
                for path in draft.iterdir():
                    with path.open("rb") as file:
                        os.fsync(file.fileno())
                draft.rename(folder)
            finally:
                shutil.rmtree(draft, ignore_errors=True)
    return folder
