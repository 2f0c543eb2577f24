"""The worker processes of `pagemill run`, started as they are needed."""

import logging
import multiprocessing
from contextlib import suppress
from multiprocessing.connection import wait

from pagemill.errors import PagemillError
from pagemill.project.model import Project

from . import worker
from .worker import Task

# Dagster is imported once, in the fork server, and not by each worker.
_CONTEXT = multiprocessing.get_context("forkserver")
_CONTEXT.set_forkserver_preload([worker.__name__])


class _Member:
    def __init__(self, project: Project) -> None:
        self.connection, theirs = _CONTEXT.Pipe()
        self.answers = _CONTEXT.RawValue("q", 0)
        self.process = _CONTEXT.Process(target=worker.serve, args=(project, theirs, self.answers))
        self.process.start()
        theirs.close()
        self.task: Task | None = None

    def stop(self) -> None:
        self.process.kill()
        self.process.join()
        self.connection.close()


class Crew:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._members: list[_Member] = []

    @property
    def tasks(self) -> list[Task]:
        return [member.task for member in self._members if member.task]

    @property
    def has_room(self) -> bool:
        return len(self.tasks) < self._project.settings.max_concurrent_runs

    @property
    def answers(self) -> int:
        """In the partitions that are under way."""
        return sum(member.answers.value for member in self._members if member.task)

    def start(self, task: Task) -> None:
        member = next((member for member in self._members if not member.task), None)
        if member is None:
            self._members.append(member := _Member(self._project))
        member.task = task
        with suppress(OSError):  # If it has died, `finished` says so.
            member.connection.send(task)

    def finished(self, timeout_s: float) -> list[tuple[Task, PagemillError | None]]:
        """Waits for tasks to end, and gives each with its error."""
        busy = [(member, member.task) for member in self._members if member.task]
        ready, ended = wait([member.connection for member, _ in busy], timeout_s), []
        for member, task in busy:
            if member.connection in ready:
                if isinstance(message := self._receive(member), str):
                    logging.getLogger("pagemill").info("%s", message)
                else:
                    member.task = None
                    ended.append((task, message))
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
