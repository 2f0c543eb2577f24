"""Dagster's home for a project: `.pagemill/dagster`, unless DAGSTER_HOME is set."""

import os
from contextlib import nullcontext
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import dagster as dg
import yaml
from filelock import FileLock

from pagemill.digest import digest
from pagemill.errors import UsageError
from pagemill.gateway.engines.vllm_env import cache_dir
from pagemill.project.model import Project
from pagemill.store.database import database_lock, database_url
from pagemill.store.files import write_whole

_MARK = "# Written by Pagemill from the project file. Remove this line to keep your own changes.\n"
# Dagster shows its configuration in the UI and sends it with each run, so the URLs reach it by these variables.
_DATABASE, _BROKER = "PAGEMILL_DAGSTER_DATABASE", "PAGEMILL_DAGSTER_BROKER"
_TICKS_AT_ONCE = 8
_ON_POSTGRES = {"storage": {"postgres": {"postgres_url": {"env": _DATABASE}}}}
_ON_CELERY = {
    "run_launcher": {
        "module": "pagemill.pipelines.celery_launcher",
        "class": "WatchfulCeleryLauncher",
        "config": {"broker": {"env": _BROKER}},
    },
    "run_monitoring": {
        "enabled": True,
        "poll_interval_seconds": 5,
        "start_timeout_seconds": 600,  # It includes the wait for a free worker.
        "cancel_timeout_seconds": 60,
        "max_resume_run_attempts": 0,  # A retry resumes from the store.
    },
}


def _urls(project: Project) -> dict[str, str]:
    database, broker = project.settings.postgres_url, project.settings.celery_broker_url
    urls = {_DATABASE: database_url(database.get_secret_value())} if database else {}
    if not broker:
        return urls
    if not database:
        raise UsageError("Workers share their runs through a database, so add `postgres_url` to `celery_broker_url`.")
    if not find_spec("dagster_celery"):
        raise UsageError("`celery_broker_url` needs one more package: install the `celery` extra.")
    from .celery_launcher import broker_url

    return urls | {_BROKER: broker_url(broker.get_secret_value())}


def _configuration(project: Project) -> dict[str, Any]:
    return {
        "telemetry": {"enabled": False},
        "nux": {"enabled": False},
        "concurrency": {"runs": {"max_concurrent_runs": project.settings.max_concurrent_runs}},
        "run_coordinator": {
            "module": "dagster.core.run_coordinator",
            "class": "QueuedRunCoordinator",
            "config": {"dequeue_interval_seconds": 1},
        },
        "sensors": {"use_threads": True, "num_workers": _TICKS_AT_ONCE},
        "schedules": {"use_threads": True, "num_workers": _TICKS_AT_ONCE},
        "run_retries": {"enabled": True, "max_retries": 3},
        # Capturing a run's output starts four more processes for each partition.
        "compute_logs": {"module": "dagster.core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"},
        "python_logs": {"managed_python_loggers": ["pagemill"], "python_log_level": "INFO"},
        "retention": {"sensor": {"purge_after_days": {"skipped": 2}}},
        **(_ON_POSTGRES if project.settings.postgres_url else {}),
        **(_ON_CELERY if project.settings.celery_broker_url else {}),
    }


def _home(project: Project) -> Path:
    """Dagster reads the path of its configuration as a glob, and would silently miss one with a bracket in it."""
    usual = project.state_dir / "dagster"
    usual = cache_dir() / f"dagster-{digest(usual)}" if "[" in str(usual) else usual
    home = Path(os.environ.get("DAGSTER_HOME") or usual).expanduser().absolute()
    if "[" in str(home):
        raise UsageError(f"Dagster cannot work in {home}; set DAGSTER_HOME to a folder with no `[` in its path.")
    return home


def open_instance(project: Project) -> dg.DagsterInstance:
    """Sets DAGSTER_HOME, PAGEMILL_PROJECT and the URLs' variables too, for the processes that this one starts."""
    home = _home(project)
    home.mkdir(parents=True, exist_ok=True)
    urls = _urls(project)
    os.environ.update(urls, DAGSTER_HOME=str(home), PAGEMILL_PROJECT=str(project.file), DAGSTER_DISABLE_TELEMETRY="1")
    # Two processes, or two machines, that both create Dagster's tables corrupt them.
    with FileLock(home / "pagemill.lock"), database_lock(urls[_DATABASE], "setup") if urls else nullcontext():
        file, wanted = home / "dagster.yaml", _MARK + yaml.safe_dump(_configuration(project))
        # Runs with no dagster.yaml beside them are someone else's instance, on Dagster's defaults.
        is_foreign = "history" in os.listdir(home) and not home.is_relative_to(project.state_dir) and not urls
        present = file.read_text() if file.exists() else "" if is_foreign else _MARK
        if present.startswith(_MARK) and present != wanted:
            write_whole(file, wanted.encode())
        instance = dg.DagsterInstance.from_config(str(home))
        instance.get_runs(limit=1)
        return instance
