"""The tags of a run."""

import os
import socket

import dagster as dg
import psutil

BACKFILL = "dagster/backfill"
PARTITION = "dagster/partition"
WILL_RETRY = "dagster/will_retry"
COMMAND_LINE = "pagemill/command_line"
HOLDS_ESCALATION = "pagemill/holds_escalation"
PHASE_DONE = "pagemill/phase_done"
OWNER = "pagemill/owner"
# A retry inherits its parent's tags, so these two hold the id of the run that they speak of.
OWNED_RUN = "pagemill/owned_run"
RETRY_REQUESTED = "pagemill/retry_requested"
KEEPS_DEFINITION = {COMMAND_LINE, "dagster/schedule_name", "dagster/sensor_name", "dagster/auto_materialize"}


def _process(pid: int) -> str:
    return f"{socket.gethostname()}:{pid}:{round(psutil.Process(pid).create_time() - psutil.boot_time())}"


def this_process() -> str:
    return _process(os.getpid())


def owner_of(run: dg.DagsterRun) -> str | None:
    inherited = run.parent_run_id and run.tags.get(OWNED_RUN) != run.run_id
    return None if inherited else run.tags.get(OWNER)


def has_died(owner: str) -> bool:
    """Only a process of this machine can be known to be dead."""
    host, pid, _ = owner.rsplit(":", 2)
    try:
        return host == socket.gethostname() and (
            _process(int(pid)) != owner or psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
        )
    except psutil.NoSuchProcess:
        return True
