"""Locks between the processes of one machine. The system frees them when a holder dies."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import BaseFileLock, FileLock, Timeout

from pagemill.project.model import Project

_MOST_WAIT_S = 30


def lock(project: Project, dataset: str, what: str) -> BaseFileLock:
    folder = project.state_dir / "locks" / dataset
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f"{what}.lock")


@contextmanager
def conversion_turn(project: Project) -> Iterator[None]:
    """One partition on all cores reaches the GPU sooner than three on a third each. The wait is bounded."""
    with ExitStack() as held:
        with suppress(Timeout):
            held.enter_context(lock(project, "_all", "conversion").acquire(_MOST_WAIT_S))
        yield
