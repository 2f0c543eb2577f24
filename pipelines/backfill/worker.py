"""A long-lived process of `pagemill run`. It executes the UI's jobs, in the UI's Dagster instance."""

import io
import os
import signal
import sys
import threading
import traceback
from contextlib import redirect_stderr
from dataclasses import dataclass
from multiprocessing import parent_process
from multiprocessing.connection import Connection
from typing import Any

import dagster as dg

from pagemill.errors import PagemillError
from pagemill.project.model import Project
from pagemill.stages.phases import Phase

from ...assets.names import Names
from ...resources import tags
from ..cli.options import is_verbose, show_notices
from ..definitions import build_defs


@dataclass(frozen=True)
class Assignment:
    phase: Phase
    key: str


def execute(
    job: dg.JobDefinition, instance: dg.DagsterInstance, extra_tags: dict[str, str], **options: Any
) -> dg.ExecuteInProcessResult:
    """Raises the step's own error. The command tries again by itself, so the daemon must not."""
    try:
        return job.execute_in_process(
            {"loggers": {"console": {"config": {"log_level": "DEBUG" if is_verbose() else "CRITICAL"}}}},
            instance,
            tags={tags.COMMAND_LINE: "true", tags.OWNER: tags.this_process(), "dagster/max_retries": "0"} | extra_tags,
            **options,
        )
    except dg.Failure as failure:
        raise failure.__cause__ or failure from None


def _run(definitions: dg.Definitions, instance: dg.DagsterInstance, project: Project, assignment: Assignment) -> None:
    phase, chain = assignment.phase, project.dataset(assignment.phase.dataset).chain
    names, tables = Names(project, phase.dataset), chain[: chain.index(phase.until) + 1] if phase.until else ()
    execute(
        definitions.resolve_job_def(names.part("pipeline")),
        instance,
        {} if phase.escalates else {tags.HOLDS_ESCALATION: "true"},
        partition_key=assignment.key,
        asset_selection=[names.asset(table) for table in tables] or None,
    )


def _leave_with_parent() -> None:
    parent = parent_process()
    assert parent
    parent.join()
    os._exit(1)


def serve(project: Project, environment: dict[str, str], connection: Connection) -> None:
    """Answers each assignment with None or its error. A text on the way is a notice for the user."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    os.environ.update(environment)  # The fork server began before the instance was opened.
    threading.Thread(target=_leave_with_parent, daemon=True).start()
    show_notices(connection.send)
    definitions, instance = build_defs(project), dg.DagsterInstance.get()
    while assignment := connection.recv():
        try:
            with redirect_stderr(sys.stderr if is_verbose() else io.StringIO()):  # Dagster prints what it raises too.
                _run(definitions, instance, project, assignment)
            outcome = None
        except (Exception, dg.DagsterExecutionInterruptedError) as error:
            if is_verbose():
                traceback.print_exc()
            outcome = error if isinstance(error, PagemillError) else PagemillError(f"{type(error).__name__}: {error}")
        connection.send(outcome)
