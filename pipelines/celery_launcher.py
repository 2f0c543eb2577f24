"""Dagster's Celery run launcher, with heartbeats: to Celery, the task of a worker that has died runs for ever."""

import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import urlsplit

import dagster as dg
from dagster_celery.launcher import CeleryRunLauncher

from pagemill.errors import UsageError

from ..resources.internals import CheckRunHealthResult, WorkerStatus

_BEAT_EVERY_S = 3
# Counted in the daemon's checks, 5 s apart, so neither a wrong clock nor a database outage condemns a run.
_MOST_SILENT_CHECKS = 6
_CELERY_SETTINGS = {
    "task_ignore_result": True,
    "broker_connection_retry_on_startup": True,
    "broker_connection_max_retries": None,
    "worker_prefetch_multiplier": 1,
    "worker_disable_prefetch": True,  # A run must not wait at a busy worker while another is free.
    "worker_max_tasks_per_child": 1,  # Each run reads the project file anew.
    "worker_proc_alive_timeout": 60,
    "worker_redirect_stdouts": False,
}


def broker_url(written: str) -> str:
    """Celery's own complaint about a URL would quote a part of its password."""
    with suppress(ValueError):  # from a port that is not a number
        parts = urlsplit(url := written.strip())
        cut_short = "@" in parts.path + parts.query + parts.fragment
        if parts.scheme in ("redis", "rediss") and parts.hostname and parts.port != 0 and not cut_short:
            return url
    raise UsageError("`celery_broker_url` cannot be read; write redis://:PASSWORD@HOST:6379/0, with %2F for a /.")


def _key(run_id: str) -> str:
    return f"pagemill/heartbeat/{run_id}"


@contextmanager
def heartbeat(instance: dg.DagsterInstance, run_id: str) -> Iterator[None]:
    """Tells the daemon, through the database, that this run's process lives."""
    ended = threading.Event()

    def beat() -> None:
        instance.daemon_cursor_storage.set_cursor_values({_key(run_id): str(time.time())})

    def keep_beating() -> None:
        while not ended.wait(_BEAT_EVERY_S):
            try:
                beat()
            except Exception as error:
                logging.getLogger(__name__).warning("A heartbeat did not reach the database: %s", error)

    beat()
    threading.Thread(target=keep_beating, daemon=True).start()
    try:
        yield
    finally:
        ended.set()


class WatchfulCeleryLauncher(CeleryRunLauncher):
    _last_beats: dict[str, tuple[str, int]] = {}  # of each run, with the number of checks since it changed

    def app_args(self) -> dict:
        return super().app_args() | {"backend": None, "config_source": self.config_source | _CELERY_SETTINGS}

    def check_run_worker_health(self, run: dg.DagsterRun) -> CheckRunHealthResult:
        key = _key(run.run_id)
        beat = self._instance.daemon_cursor_storage.get_cursor_values({key}).get(key)
        if beat is None:  # `pagemill run` executes it, and no worker does.
            return CheckRunHealthResult(WorkerStatus.RUNNING)
        before, silent = self._last_beats.get(key, ("", 0))
        silent = silent + 1 if beat == before else 0
        self._last_beats[key] = beat, silent
        if silent < _MOST_SILENT_CHECKS:
            return CheckRunHealthResult(WorkerStatus.RUNNING)
        return CheckRunHealthResult(WorkerStatus.FAILED, "Its worker has died, or cannot reach the database.")

    def get_run_worker_debug_info(self, run: dg.DagsterRun, include_container_logs: bool | None = True) -> str:
        return "Check that a `pagemill worker` is running, and that its machine has memory to spare."

    def terminate(self, run_id: str) -> bool:
        """Without the status, the interrupted run would count as failed and be tried again."""
        run = self._instance.get_run_by_id(run_id)
        if run is None or run.is_finished:
            return False
        self._instance.report_run_canceling(run)
        return super().terminate(run_id)
