"""A pool of low-priority processes in which a hang or a crash costs one item and no more.

It is ours because pebble's workers import the user's `__main__` again, and in loky one crash ends every item in hand.
"""

import asyncio
import gc
import itertools
import os
import pickle
import signal
import socket
import subprocess
import sys
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from multiprocessing.connection import Connection
from queue import LifoQueue
from typing import Any, TypeVar

from pagemill.cpu import Allowance, usable_cores
from pagemill.errors import ItemError, PagemillError

T = TypeVar("T")
R = TypeVar("R")
_NICENESS = 10
_STDERR = 2
# Items are spread over the cores already, so a library's own threads would only compete.
ONE_THREAD = {"OMP_THREAD_LIMIT": "1", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
ITEM_SIGNALS = {signal.SIGSEGV, signal.SIGABRT, signal.SIGBUS, signal.SIGFPE, signal.SIGILL}


class _Worker:
    """One child process, started on first use and again after it dies."""

    def __init__(self, pool: "Workers") -> None:
        self._pool = pool
        self._child: tuple[subprocess.Popen[bytes], Connection] | None = None

    def _start(self) -> tuple[subprocess.Popen[bytes], Connection]:
        ours, theirs = socket.socketpair()
        with theirs:
            process = subprocess.Popen(
                [sys.executable, "-P", "-m", __name__, str(theirs.fileno())],
                pass_fds=[theirs.fileno()],
                stdin=subprocess.DEVNULL,
                stdout=_STDERR,  # What a converter prints must not land in a command's JSON.
                env=os.environ | ONE_THREAD,
            )
        connection = Connection(ours.detach())
        connection.send((sys.path, self._pool.niceness))
        return process, connection

    def run(self, function: Callable[[Any], Any], items: list[Any], timeout_s: float) -> list[Any]:
        """A result or an exception for each item."""
        results: list[Any] = []
        suspect = -1
        while len(results) < len(items):
            process, connection = self._child = self._child or self._start()
            try:
                connection.send((function, items[len(results) :], timeout_s))
                while len(results) < len(items) and self._child:
                    results.append(self._result(connection, Allowance(process.pid, timeout_s)))
            except (EOFError, OSError):
                code = process.wait()
                self.stop()
                if -code in ITEM_SIGNALS or suspect == len(results):
                    cause = signal.Signals(-code).name if code < 0 else f"exit status {code}"
                    results.append(ItemError(f"crashed the process that read it ({cause})"))
                else:
                    suspect = len(results)  # It may have been killed from outside, so the item gets a second try.
        return results

    def _result(self, connection: Connection, allowance: Allowance) -> Any:
        while not connection.poll(allowance.step_s):
            if error := allowance.overrun():
                self.stop()
                return error
        return connection.recv()

    def stop(self) -> None:
        child, self._child = self._child, None
        if child:
            child[0].kill()
            child[0].wait()
            child[1].close()


class Workers:
    """Runs picklable functions of one argument. An item's failure is an `ItemError`."""

    def __init__(self, size: int | None = None) -> None:
        self.size = size or usable_cores()
        self.niceness = _NICENESS  # of the processes that start from now on
        self._all = [_Worker(self) for _ in range(self.size)]
        self._idle: LifoQueue[_Worker] = LifoQueue()
        for worker in self._all:
            self._idle.put(worker)
        self._threads = ThreadPoolExecutor(self.size, "pagemill-worker")

    def _run(self, function: Callable[[Any], Any], items: list[Any], timeout_s: float) -> list[Any]:
        worker = self._idle.get()
        try:
            return worker.run(function, items, timeout_s)
        finally:
            self._idle.put(worker)

    def _submitted(
        self, function: Callable[[Any], Any], items: Iterable[Any], timeout_s: float, batch: int
    ) -> Iterator[Future[list[Any]]]:
        """A batch starts when its future is taken."""
        rest = iter(items)
        while chunk := list(itertools.islice(rest, batch)):
            yield self._threads.submit(self._run, function, chunk, timeout_s)

    def map(
        self, function: Callable[[T], R], items: Iterable[T], timeout_s: float, batch: int = 1
    ) -> Iterator[R | ItemError]:
        """Results in order, with a bounded number of items read ahead."""
        pending: deque[Future[list[Any]]] = deque()
        batches = self._submitted(function, items, timeout_s, batch)
        try:
            while True:
                pending.extend(itertools.islice(batches, 8 * self.size - len(pending)))
                if not pending:
                    return
                yield from map(_unless_fatal, pending.popleft().result())
        finally:
            for future in pending:
                future.cancel()

    async def gather(
        self, function: Callable[[T], R], items: Sequence[T], timeout_s: float, batch: int = 1
    ) -> list[R | ItemError]:
        """As `map`, without blocking the event loop."""
        batches = await asyncio.gather(*map(asyncio.wrap_future, self._submitted(function, items, timeout_s, batch)))
        return [_unless_fatal(result) for results in batches for result in results]

    async def call(self, function: Callable[[T], R], item: T, timeout_s: float) -> R:
        """One item, without blocking the event loop. Raises its `ItemError`."""
        [result] = await self.gather(function, [item], timeout_s)
        if isinstance(result, ItemError):
            raise result
        return result

    def close(self) -> None:
        self._threads.shutdown(cancel_futures=True)
        for worker in self._all:
            worker.stop()


def _unless_fatal(result: R) -> R:
    """An error that is not the item's own ends all the work."""
    if isinstance(result, PagemillError) and not isinstance(result, ItemError):
        raise result
    return result


@cache
def shared_workers() -> Workers:
    """The pool of this process. Its children end when their connection closes, so it needs no shutdown."""
    return Workers()


def _attempt(function: Callable[[Any], Any], item: Any) -> Any:
    try:
        return function(item)
    except PagemillError as error:
        return error
    except Exception as error:
        return ItemError(f"{type(error).__name__}: {error}"[:500])


def _leave_with_parent(parent: int) -> None:
    pause = threading.Event()
    while os.getppid() == parent:
        pause.wait(1)
    os._exit(1)


def _serve(connection: Connection) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGPROF, signal.SIG_DFL)
    threading.Thread(target=_leave_with_parent, args=(os.getppid(),), daemon=True).start()
    sys.path[:], niceness = connection.recv()
    os.nice(niceness)
    gc.set_threshold(200_000)  # An item's objects live until it ends, so they are collected then.
    while True:
        function, items, timeout_s = connection.recv()
        for item in items:
            # The parent keeps the time. Should it be killed, this ends the process even inside a native parser.
            signal.setitimer(signal.ITIMER_PROF, 2 * timeout_s + 10)
            connection.send_bytes(pickle.dumps(_attempt(function, item)))
            gc.collect(0)


if __name__ == "__main__":
    try:
        _serve(Connection(int(sys.argv[1])))
    except (EOFError, ConnectionError):
        os._exit(0)
