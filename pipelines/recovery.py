"""The runs in a Dagster instance that have not ended, or wait for a retry."""

import time
from datetime import UTC, datetime

import dagster as dg

from ..resources import tags

_STATUS = dg.DagsterRunStatus
_BEGUN = [_STATUS.NOT_STARTED, _STATUS.STARTING, _STATUS.STARTED, _STATUS.CANCELING]
_START_LIMIT_S = 600
_RETRY_DUE_S = 30
_LOOK_BACK_S = 3600


def active_runs(instance: dg.DagsterInstance, job: str | None = None) -> list[dg.DagsterRun]:
    return list(instance.get_runs(dg.RunsFilter(job_name=job, statuses=[_STATUS.QUEUED, *_BEGUN])))


def fail_abandoned_runs(instance: dg.DagsterInstance, cancelled: bool = False) -> None:
    """Ends the runs whose process has died, which would hold their places in the queue for ever."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=_BEGUN)):
        run = record.dagster_run
        if owner := tags.owner_of(run):
            dead = tags.has_died(owner)
        else:
            never_began = run.status is not _STATUS.NOT_STARTED and _launches_here(instance)
            dead = never_began and time.time() - record.update_timestamp.timestamp() > _START_LIMIT_S
        if dead and (cancelled or run.status is _STATUS.CANCELING):
            instance.report_run_canceled(run, "The run was interrupted.")
        elif dead:
            instance.report_run_failed(run, "The process of this run has died.")


def request_missed_retries(instance: dg.DagsterInstance, last_checked: float | None) -> None:
    """Dagster stores a failure's event before the run's status. Its retry daemon passes over a run that it reads
    between the two, and the backfill waits for that retry for ever. A second event makes it look again.
    """
    now = time.time()
    overdue = dg.RunsFilter(
        statuses=[_STATUS.FAILURE],
        tags={tags.WILL_RETRY: "true"},
        updated_after=datetime.fromtimestamp((last_checked or now) - _LOOK_BACK_S, UTC),
        updated_before=datetime.fromtimestamp(now - _RETRY_DUE_S, UTC),
    )
    for run in instance.get_runs(overdue):
        requested = run.tags.get(tags.RETRY_REQUESTED) == run.run_id
        if run.is_complete_and_waiting_to_retry and run.remote_job_origin and not requested:
            instance.add_run_tags(run.run_id, {tags.RETRY_REQUESTED: run.run_id})
            instance.report_run_failed(run, "The retry of this run was not launched, so it is requested again.")


def _launches_here(instance: dg.DagsterInstance) -> bool:
    return isinstance(instance.run_launcher, dg.DefaultRunLauncher)
