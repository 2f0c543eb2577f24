"""A Celery worker that executes the runs which the daemon launches, each in a fork of this process."""

import logging
import os
import socket
from contextlib import suppress
from typing import Any

import dagster as dg
from celery import Celery, Task
from dagster_celery.tasks import create_execute_job_task

from pagemill.errors import PagemillError, UsageError
from pagemill.project.model import Project
from pagemill.store.files import Folder
from pagemill.store.remote import be_patient
from pagemill.store.scratch_files import sweep_scratch

from ..resources.internals import ExecuteRunArgs, capture_interrupts, setup_interrupt_handlers, unpack_value
from .celery_launcher import WatchfulCeleryLauncher, heartbeat
from .definitions import build_defs

_log = logging.getLogger("pagemill")


class _Run(Task):
    project: Project

    def __call__(self, execute_job_args_packed: Any) -> Any:
        run_id = unpack_value(execute_job_args_packed, ExecuteRunArgs).run_id
        setup_interrupt_handlers()  # Celery cancels with SIGTERM, and Dagster listens for SIGINT.
        with capture_interrupts(), dg.DagsterInstance.get() as instance, heartbeat(instance, run_id):
            _log.info("Taking up the run %s.", run_id)
            sweep_scratch(self.project.state_dir)
            # Or each run would spend its retries within the first seconds of an outage.
            be_patient()
            with suppress(PagemillError):  # The run then fails with this cause.
                Folder(self.project.store_url).names("")
            return self.run(execute_job_args_packed)


def _check_broker(app: Celery) -> None:
    try:
        with app.connection_for_read(connect_timeout=10) as connection:
            connection.connect()
    except Exception as error:
        cause = str(error).rstrip(".")
        raise PagemillError(
            f"The broker in `celery_broker_url` cannot be used ({cause}); mend that and try again."
        ) from None


def serve(project: Project, instance: dg.DagsterInstance, runs: int, verbose: bool = False) -> int:
    """Gives its exit status. After SIGTERM it finishes the runs that it has."""
    build_defs(project)  # A fault shows now, and each fork finds the libraries imported.
    launcher = instance.run_launcher
    if not isinstance(launcher, WatchfulCeleryLauncher):
        raise UsageError(
            "The dagster.yaml in DAGSTER_HOME is not Pagemill's and names another run launcher; remove it."
        )
    _check_broker(launcher.celery)
    for name, server in project.settings.servers.items():
        if not server.gateway:
            _log.warning("The server `%s` has no `gateway`, so workers elsewhere will not share its limit.", name)
    create_execute_job_task(launcher.celery, base=_Run, project=project)  # pyright: ignore[reportArgumentType]
    worker = launcher.celery.Worker(
        hostname=f"pagemill-{os.getpid()}@{socket.gethostname()}",
        concurrency=runs,
        loglevel="INFO" if verbose else "WARNING",
        quiet=not verbose,
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    _log.info("Waiting for runs, %d at a time.", runs)
    worker.start()
    return worker.exitcode or 0
