"""Dagster's home for a project: `.pagemill/dagster`, unless DAGSTER_HOME is set."""

import os
from pathlib import Path
from typing import Any

import dagster as dg
import yaml
from filelock import FileLock

from pagemill.project.model import Project
from pagemill.tables.files import write_whole

_MARK = "# Written by Pagemill from the project file. Remove this line to keep your own changes.\n"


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
        "run_retries": {"enabled": True, "max_retries": 3},
        # Capturing a run's output starts four more processes for each partition.
        "compute_logs": {"module": "dagster._core.storage.noop_compute_log_manager", "class": "NoOpComputeLogManager"},
        "python_logs": {"managed_python_loggers": ["pagemill"], "python_log_level": "INFO"},
        "retention": {"sensor": {"purge_after_days": {"skipped": 2}}},
    }


def open_instance(project: Project) -> dg.DagsterInstance:
    """Sets DAGSTER_HOME and PAGEMILL_PROJECT too, for the processes that this one starts."""
    home = Path(os.environ.get("DAGSTER_HOME") or project.state_dir / "dagster").expanduser().absolute()
    home.mkdir(parents=True, exist_ok=True)
    os.environ.update(DAGSTER_HOME=str(home), PAGEMILL_PROJECT=str(project.file), DAGSTER_DISABLE_TELEMETRY="1")
    # Two processes that both create Dagster's tables corrupt them.
    with FileLock(home / "pagemill.lock"):
        file, wanted = home / "dagster.yaml", _MARK + yaml.safe_dump(_configuration(project))
        present = file.read_text() if file.exists() else _MARK
        if present.startswith(_MARK) and present != wanted:
            write_whole(file, wanted.encode())
        instance = dg.DagsterInstance.from_config(str(home))
        instance.get_runs(limit=1)
        return instance
