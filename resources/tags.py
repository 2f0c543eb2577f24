"""The tags of a run."""

import os
import socket

import psutil

BACKFILL = "dagster/backfill"
COMMAND_LINE = "pagemill/command_line"
HOLDS_ESCALATION = "pagemill/holds_escalation"
OWNER = "pagemill/owner"
KEEPS_DEFINITION = {COMMAND_LINE, "dagster/schedule_name", "dagster/sensor_name", "dagster/auto_materialize"}


def _process(pid: int) -> str:
    return f"{socket.gethostname()}:{pid}:{round(psutil.Process(pid).create_time() - psutil.boot_time())}"


def this_process() -> str:
    return _process(os.getpid())


def has_died(owner: str) -> bool:
    """Only a process of this machine can be known to be dead."""
    host, pid, _ = owner.rsplit(":", 2)
    try:
        return host == socket.gethostname() and (
            _process(int(pid)) != owner or psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
        )
    except psutil.NoSuchProcess:
        return True
