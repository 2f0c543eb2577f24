"""Files that last as long as an object does. Each is named for its process, so that a killed one's can be found."""

import os
import tempfile
import weakref
from pathlib import Path

import psutil


def scratch_file(state_dir: Path, owner: object) -> Path:
    (folder := state_dir / "scratch").mkdir(parents=True, exist_ok=True)
    handle, name = tempfile.mkstemp(prefix=f"{os.getpid()}-", dir=folder)
    os.close(handle)
    weakref.finalize(owner, Path(name).unlink, missing_ok=True)
    return Path(name)


def sweep_scratch(state_dir: Path) -> None:
    """Removes the files of processes that were killed."""
    for file in (state_dir / "scratch").glob("*-*"):
        owner = file.name.partition("-")[0]
        if owner.isdigit() and not psutil.pid_exists(int(owner)):
            file.unlink(missing_ok=True)
