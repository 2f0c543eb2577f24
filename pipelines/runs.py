"""The runs in a Dagster instance that have not ended."""

import time

import dagster as dg

from ..resources import tags

_STATUS = dg.DagsterRunStatus
_BEGUN = [_STATUS.NOT_STARTED, _STATUS.STARTING, _STATUS.STARTED, _STATUS.CANCELING]
_START_LIMIT_S = 600


def active_runs(instance: dg.DagsterInstance, job: str | None = None) -> list[dg.DagsterRun]:
    return list(instance.get_runs(dg.RunsFilter(job_name=job, statuses=[_STATUS.QUEUED, *_BEGUN])))


def fail_abandoned_runs(instance: dg.DagsterInstance, cancelled: bool = False) -> None:
    """Ends the runs whose process has died, which would hold their places in the queue for ever."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=_BEGUN)):
        run = record.dagster_run
        if owner := run.tags.get(tags.OWNER):
            dead = tags.has_died(owner)
        else:
            never_began = run.status is not _STATUS.NOT_STARTED and _launches_here(instance)
            dead = never_began and time.time() - record.update_timestamp.timestamp() > _START_LIMIT_S
        if dead and (cancelled or run.status is _STATUS.CANCELING):
            instance.report_run_canceled(run, "The run was interrupted.")
        elif dead:
            instance.report_run_failed(run, "The process of this run has died.")


def _launches_here(instance: dg.DagsterInstance) -> bool:
    return isinstance(instance.run_launcher, dg.DefaultRunLauncher)
