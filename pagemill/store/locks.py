"""Locks between processes. They are freed when a holder dies."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from filelock import BaseFileLock, FileLock, Timeout

from pagemill.project.model import Project

_MOST_WAIT_S = 30
# With `postgres_url` these hold between machines too. A partition that two machines make only costs time.
_SHARED = ("plan", "definition", "total", "templates")


def _file_lock(project: Project, dataset: str, what: str) -> BaseFileLock:
    folder = project.state_dir / "locks" / dataset
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f"{what}.lock")


@contextmanager
def lock(project: Project, dataset: str, what: str) -> Iterator[None]:
    with _file_lock(project, dataset, what), ExitStack() as held:
        if what.partition(".")[0] in _SHARED and (url := project.settings.postgres_url):
            from pagemill.store.database import database_lock, database_url

            held.enter_context(database_lock(database_url(url.get_secret_value()), f"{dataset} {what}"))
        yield


@contextmanager
def claim(project: Project, dataset: str, what: str, wait: bool) -> Iterator[bool]:
    """Says whether it was taken. Without `wait` it is not, if another process of this machine has it."""
    with ExitStack() as held:
        taken = False
        with suppress(Timeout):
            taken = bool(held.enter_context(_file_lock(project, dataset, what).acquire(blocking=wait)))
        yield taken


@contextmanager
def conversion_turn(project: Project) -> Iterator[None]:
    """One partition on all cores reaches the GPU sooner than three on a third each. The wait is bounded."""
    with ExitStack() as held:
        with suppress(Timeout):
            held.enter_context(_file_lock(project, "_all", "conversion").acquire(_MOST_WAIT_S))
        yield
