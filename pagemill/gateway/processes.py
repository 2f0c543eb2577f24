"""Finds and ends our own processes, and never another one that was given the same pid."""

import os
import signal
import time
from collections.abc import Iterable
from contextlib import suppress

import psutil

Stamp = tuple[int, float]  # a pid, and when it started in seconds after boot
OWNER_VARIABLE = "PAGEMILL_REPLICA"


def stamp_of(pid: int) -> Stamp:
    try:
        return pid, psutil.Process(pid).create_time() - psutil.boot_time()
    except psutil.Error:
        return pid, -1


def is_running(stamp: Stamp) -> bool:
    pid, started = stamp
    try:
        alive = psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False
    return alive and abs(stamp_of(pid)[1] - started) < 0.05


def send_signal(stamps: Iterable[Stamp], number: int) -> None:
    for stamp in stamps:
        if is_running(stamp):
            with suppress(ProcessLookupError, PermissionError):
                os.kill(stamp[0], number)


def wait_for_exit(stamps: list[Stamp], timeout_s: float) -> bool:
    deadline = time.monotonic() + timeout_s
    while any(map(is_running, stamps)):
        if time.monotonic() > deadline:
            return False
        time.sleep(0.02)
    return True


def family(owner: str, known: Iterable[Stamp]) -> list[Stamp]:
    """The live processes that bear `owner` in their environment or are `known`, and the rest of their groups.

    Neither sign is enough alone: vLLM's process titles overwrite its environment, and `known` can lag.
    """
    ours = {stamp[0] for stamp in known if is_running(stamp)}
    groups = {}
    for pid in psutil.pids():
        with suppress(psutil.Error, OSError):
            groups[pid] = os.getpgid(pid)
            if psutil.Process(pid).environ().get(OWNER_VARIABLE, "").startswith(owner):
                ours.add(pid)
    our_groups = {groups[pid] for pid in ours if pid in groups} - {os.getpgrp()}
    return [stamp for pid, group in groups.items() if group in our_groups and is_running(stamp := stamp_of(pid))]


def end_family(owner: str, known: Iterable[Stamp], grace_s: float = 0) -> int:
    """Returns how many processes it found."""
    found = members = family(owner, known)
    if grace_s:
        send_signal(members, signal.SIGTERM)
        wait_for_exit(members, grace_s)
    for _ in range(3):  # One may have forked in the meantime.
        if not members:
            break
        send_signal(members, signal.SIGKILL)
        wait_for_exit(members, 10)
        members = family(owner, members)
    return len(found)
