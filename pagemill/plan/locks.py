"""Locks between the processes of one machine. The system frees them when a holder dies."""

from filelock import BaseFileLock, FileLock

from pagemill.project.model import Project


def lock(project: Project, dataset: str, what: str) -> BaseFileLock:
    folder = project.state_dir / "locks" / dataset
    folder.mkdir(parents=True, exist_ok=True)
    return FileLock(folder / f"{what}.lock")
