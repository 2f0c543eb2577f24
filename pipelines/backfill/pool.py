"""The worker processes of `pagemill run`, started as they are needed.

It is ours because a pool from a library either starts them all at once, or loses every partition when one is killed.
"""

import logging
import os
from contextlib import suppress
from multiprocessing.connection import wait

from pagemill.errors import PagemillError
from pagemill.project.model import Project

from ...resources.progress import progress_file
from . import worker
from .forks import CONTEXT
from .worker import Assignment


class _Member:
    def __init__(self, project: Project) -> None:
        self.connection, theirs = CONTEXT.Pipe()
        self.process = CONTEXT.Process(target=worker.serve, args=(project, dict(os.environ), theirs))
        self.process.start()
        theirs.close()
        self.progress = progress_file(project, self.process.pid or 0)
        self.progress.parent.mkdir(parents=True, exist_ok=True)
        self.assignment: Assignment | None = None

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


class WorkerPool:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._members: list[_Member] = []

    @property
    def assignments(self) -> list[Assignment]:
        return [member.assignment for member in self._members if member.assignment]

    @property
    def has_room(self) -> bool:
        return len(self.assignments) < self._project.settings.max_concurrent_runs

    @property
    def answers(self) -> int:
        """In the partitions that are under way."""
        return sum(member.progress.stat().st_size for member in self._members if member.assignment)

    def start(self, assignment: Assignment) -> None:
        member = next((member for member in self._members if not member.assignment), None)
        if member is None:
            self._members.append(member := _Member(self._project))
        member.assignment = assignment
        member.progress.write_bytes(b"")
        with suppress(OSError):  # If it has died, `finished` says so.
            member.connection.send(assignment)

    def finished(self, timeout_s: float) -> list[tuple[Assignment, PagemillError | None]]:
        """Waits for assignments to end, and gives each with its error."""
        busy = [(member, member.assignment) for member in self._members if member.assignment]
        ready, ended = wait([member.connection for member, _ in busy], timeout_s), []
        for member, assignment in busy:
            if member.connection in ready:
                if isinstance(message := self._receive(member), str):
                    logging.getLogger("pagemill").info("%s", message)
                else:
                    member.assignment = None
                    ended.append((assignment, message))
        return ended

    def _receive(self, member: _Member) -> str | PagemillError | None:
        try:
            return member.connection.recv()
        except (EOFError, OSError):
            member.stop()
            self._members.remove(member)
            return PagemillError("Its worker was killed; check the machine's memory.")

    def stop(self) -> None:
        while self._members:
            self._members.pop().stop()
