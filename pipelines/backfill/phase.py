"""One phase of `pagemill run`: plans, and keeps the workers on the stale partitions, oldest first."""

import heapq
import threading
import time
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from queue import SimpleQueue

import dagster as dg

from pagemill.errors import PagemillError, ServerError, UsageError
from pagemill.gateway.engines.launch import preview_launch
from pagemill.gateway.engines.resolve import resolve_engine
from pagemill.stages.phases import Phase
from pagemill.stages.work import Work
from pagemill.store.plan import Entry
from pagemill.store.planner import extend_plan

from ...assets.names import Names
from ..partitions import add_partitions
from ..recovery import fail_abandoned_runs
from .pool import WorkerPool
from .worker import Assignment

_TRIES = 3
_RETRY_PAUSE_S = 2
_MOST_FAILED_PARTITIONS = 3


@dataclass
class Standing:
    """For the progress bar."""

    items: int = 0
    done: int = 0
    partitions: int = 0
    planning: bool = True


class PhaseRunner:
    def __init__(
        self, instance: dg.DagsterInstance, pool: WorkerPool, work: Work, phase: Phase, prefix: str = ""
    ) -> None:
        """`prefix` chooses the partitions whose keys begin so."""
        self._instance, self._pool, self._work, self._phase, self._prefix = instance, pool, work, phase, prefix
        self._names = Names(work.project, work.name)
        self._found: SimpleQueue[tuple[Entry, list[str]] | Exception | None] = SimpleQueue()
        self._waiting: list[tuple[float, str]] = []  # a heap of the time before which not to start, and the key
        self._items: dict[str, int] = {}
        self._tries: Counter[str] = Counter()
        self._failures: list[PagemillError] = []
        self._ended = threading.Event()
        self._wants_model = self._holds_model = False
        self.standing = Standing()

    def run(self, show: Callable[[Standing, int], None], at_the_last: Callable[[], None] = lambda: None) -> None:
        """`at_the_last` is called while only one partition is left, which mostly waits for the model."""
        server = self._work.project.server(self._phase.server) if self._phase.server else None
        # Falling back to the CPU is only for a small job, so its size must be known first.
        falls_back = server and server.settings.engine != "embedded" and resolve_engine(server.settings) == "embedded"
        threading.Thread(target=self._find, daemon=True).start()
        try:
            while self.standing.planning or self._waiting or self._pool.assignments:
                self._take_found()
                if not (falls_back and self.standing.planning):
                    if self._wants_model and not self._holds_model:
                        if server and falls_back:
                            preview_launch(server, self.standing.items)
                        self._holds_model = True
                        threading.Thread(target=self._hold_model, daemon=True).start()
                    self._start_tasks()
                for assignment, error in self._pool.finished(0.02 if self.standing.planning else 0.2):
                    self._ended_with(assignment.key, error)
                show(self.standing, self._pool.answers)
                if len(self._pool.assignments) == 1 and not (self.standing.planning or self._waiting):
                    at_the_last()
        finally:
            self._ended.set()
        if self._failures:
            raise self._failures[0]

    def _entries(self) -> Iterator[Entry]:
        """What was planned, what is planned now, and what another process has planned meanwhile."""
        work, seen = self._work, set()
        for entries in (work.plan.latest(), extend_plan(work.project, work.name), work.plan.latest()):
            for entry in entries:
                if entry not in seen:
                    seen.add(entry)
                    yield entry

    def _find(self) -> None:
        try:
            for entry in self._entries():
                if self._ended.is_set():
                    return
                if entry.key.startswith(self._prefix) and (stale := self._work.stale_tables(entry, self._phase.until)):
                    self._found.put((entry, stale))
            self._found.put(None)
        except Exception as error:
            self._found.put(error)

    def _take_found(self) -> None:
        while not self._found.empty():
            found = self._found.get()
            if isinstance(found, Exception):
                raise found
            if found is None:
                self.standing.planning = False
                continue
            entry, stale = found
            if any(key == entry.key for _, key in self._waiting):
                self.standing.items -= self._items[entry.key]
            else:
                heapq.heappush(self._waiting, (0, entry.key))
            self._items[entry.key] = entry.items
            self.standing.items += entry.items
            self._wants_model = self._wants_model or self._is_sure_to_ask(entry.key, stale)

    def _is_sure_to_ask(self, key: str, stale: list[str]) -> bool:
        """Where it is not sure, the run that needs the model loads it."""
        dataset, server = self._work.dataset, self._phase.server
        table = "extractions" if server == dataset.server else "markdown" if server == dataset.ocr_server else None
        return bool(server) and table in stale and self._work.store.footer(table, key) is None

    def _hold_model(self) -> None:
        """The model loads while the first partitions convert, and stays loaded between them."""
        try:
            with self._work.lease(self._phase.server or ""):
                self._ended.wait()
        except PagemillError as error:
            self._found.put(error)

    def _start_tasks(self) -> None:
        while self._waiting and self._pool.has_room and self._waiting[0][0] <= time.monotonic():
            _, key = heapq.heappop(self._waiting)
            add_partitions(self._instance, self._names, [key])
            self._pool.start(Assignment(self._phase, key))

    def _ended_with(self, key: str, error: PagemillError | None) -> None:
        if error is None:
            self.standing.done += self._items[key]
            self.standing.partitions += 1
            return
        if isinstance(error, ServerError | UsageError):
            raise error
        fail_abandoned_runs(self._instance, self._names)
        self._tries[key] += 1
        if self._tries[key] < _TRIES:
            heapq.heappush(self._waiting, (time.monotonic() + _RETRY_PAUSE_S * self._tries[key] ** 2, key))
            return
        self._failures.append(PagemillError(f"Partition {key} of {self._work.name} failed: {error}"))
        if len(self._failures) >= _MOST_FAILED_PARTITIONS:
            raise self._failures[0]
