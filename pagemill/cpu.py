"""How much CPU this process may use, and how much an item has used."""

import math
import os
from contextlib import suppress
from pathlib import Path

import psutil

from pagemill.errors import ItemError
from pagemill.status import Status

_BUSY_SHARE = 0.05  # of a core, under which sleeping processes count as idle


def usable_cores(root: Path = Path("/")) -> int:
    """A container sees all its host's cores, but its quota may allow fewer."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    groups = root / "sys/fs/cgroup"
    limits = [[groups / "cpu.max"], [groups / "cpu/cpu.cfs_quota_us", groups / "cpu/cpu.cfs_period_us"]]
    with suppress(OSError):  # With no namespace of its own, its group lies further down.
        own = Path((root / "proc/self/cgroup").read_text().rpartition("0::/")[2].strip())
        limits += [[groups / folder / "cpu.max"] for folder in (own, *own.parents)]
    for files in limits:
        with suppress(OSError, ValueError):  # No limit is written `max`, or -1.
            quota, period = map(int, " ".join(file.read_text() for file in files).split())
            cores = min(cores, math.ceil(quota / period)) if quota > 0 else cores
    return cores


class Allowance:
    """The time that one item may take in a process and its children. Waiting for a busy machine's CPU is free."""

    def __init__(self, pid: int, limit_s: float) -> None:
        self._pid, self._limit_s = pid, limit_s
        self.step_s = min(limit_s / 8, 1)
        self._first_cpu_s: float | None = None
        self._cpu_s = self._idle_s = 0.0

    def overrun(self) -> ItemError | None:
        """Called after each step in which the item has not ended. If it is past the limit, its processes are ended."""
        processes, cpu_s, is_asleep = [], 0.0, True
        with suppress(psutil.Error):
            processes = [worker := psutil.Process(self._pid), *worker.children(recursive=True)]
        for process in processes:
            with suppress(psutil.Error):
                cpu_s += sum(process.cpu_times()[:4])
                is_asleep &= process.status() == psutil.STATUS_SLEEPING
        self._first_cpu_s = cpu_s if self._first_cpu_s is None else self._first_cpu_s
        if is_asleep and cpu_s - self._first_cpu_s - self._cpu_s < _BUSY_SHARE * self.step_s:
            self._idle_s += self.step_s
        self._cpu_s = cpu_s - self._first_cpu_s
        if self._cpu_s + self._idle_s < self._limit_s:
            return None
        for process in reversed(processes):
            with suppress(psutil.Error):
                process.kill()
        # What waited for something else may do better another time, so `--retry-failed` takes it up.
        status = Status.UNREADABLE if self._cpu_s >= self._idle_s else Status.TIMEOUT
        return ItemError(f"took longer than the limit of {self._limit_s:g} s (page_timeout_s)", status)
