"""Pagemill's runs that have not ended, or have ended badly. The instance may hold other people's too."""

import time
from datetime import UTC, datetime

import dagster as dg

from ..assets.names import Names
from ..resources import tags
from ..resources.internals import explain_backfill, unexplained_backfills

_STATUS = dg.DagsterRunStatus
_BEGUN = [_STATUS.NOT_STARTED, _STATUS.STARTING, _STATUS.STARTED, _STATUS.CANCELING]
_START_LIMIT_S = 600
_RETRY_DUE_S = 30
_LOOK_BACK_S = 3600


def active_runs(instance: dg.DagsterInstance, job: str | None = None) -> list[dg.DagsterRun]:
    return list(instance.get_runs(dg.RunsFilter(job_name=job, statuses=[_STATUS.QUEUED, *_BEGUN])))


def busy_partitions(instance: dg.DagsterInstance, names: Names) -> set[str]:
    """Those of the dataset that a run is working on, or is queued for."""
    assets = set(names.own_tables.values())
    return {
        run.tags.get(tags.PARTITION, "")
        for run in active_runs(instance)
        if run.job_name == names.part("pipeline") or assets.intersection(run.asset_selection or ())
    }


def fail_abandoned_runs(instance: dg.DagsterInstance, names: Names, cancelled: bool = False) -> None:
    """Ends the project's runs whose process has died, which would hold their places in the queue for ever."""
    for record in instance.get_run_records(dg.RunsFilter(statuses=_BEGUN)):
        run = record.dagster_run
        if owner := tags.owner_of(run):
            dead = tags.has_died(owner)
        else:
            overdue = time.time() - record.update_timestamp.timestamp() > _START_LIMIT_S
            dead = overdue and names.owns_run(run) and _never_began(instance, run)
        if dead and (cancelled or run.status is _STATUS.CANCELING):
            instance.report_run_canceled(run, "The run was interrupted.")
        elif dead:
            instance.report_run_failed(run, "The process of this run has died.")


def request_missed_retries(instance: dg.DagsterInstance, names: Names, last_checked: float | None) -> None:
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
    for run in filter(names.owns_run, instance.get_runs(overdue)):
        requested = run.tags.get(tags.RETRY_REQUESTED) == run.run_id
        if run.is_complete_and_waiting_to_retry and run.remote_job_origin and not requested:
            instance.add_run_tags(run.run_id, {tags.RETRY_REQUESTED: run.run_id})
            instance.report_run_failed(run, "The retry of this run was not launched, so it is requested again.")


def explain_failed_backfills(instance: dg.DagsterInstance, names: Names) -> None:
    """Gives each of the project's failed backfills the cause of its last failed run."""
    for backfill in filter(names.owns_backfill, unexplained_backfills(instance)):
        ended_badly = dg.RunsFilter(
            statuses=[_STATUS.FAILURE, _STATUS.CANCELED], tags={tags.BACKFILL: backfill.backfill_id}
        )
        for run in instance.get_runs(ended_badly):
            if run.tags.get(tags.WILL_RETRY) != "true":
                what = f"Partition {key}" if (key := run.tags.get(tags.PARTITION)) else f"The run {run.run_id[:8]}"
                explain_backfill(instance, backfill, f"{what}: {_cause(instance, run)}")
                break


def _cause(instance: dg.DagsterInstance, run: dg.DagsterRun) -> str:
    kinds = {dg.DagsterEventType.STEP_FAILURE, dg.DagsterEventType.RUN_FAILURE}
    for entry in instance.all_logs(run.run_id, of_type=kinds):
        event = entry.get_dagster_event()
        if not event.is_step_failure:
            return event.message or "It failed."
        if (failure := event.step_failure_data.user_failure_data) and failure.description:
            return failure.description
        if error := event.step_failure_data.error:
            return (error.cause or error).message.strip()
    return "Its run was cancelled."


def _never_began(instance: dg.DagsterInstance, run: dg.DagsterRun) -> bool:
    """Another launcher than the default may keep a run waiting, and watches over it by itself."""
    launched = run.status is not _STATUS.NOT_STARTED and isinstance(instance.run_launcher, dg.DefaultRunLauncher)
    return launched and not instance.all_logs(run.run_id, of_type=dg.DagsterEventType.STEP_START)
