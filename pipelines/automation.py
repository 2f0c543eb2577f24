"""Schedules and sensors. They take up what is new or unfinished, and never redo finished work."""

import time

import dagster as dg

from pagemill.project.model import Project
from pagemill.stages.selection import unfinished
from pagemill.stages.work import Work

from ..assets.names import asset_key, dagster_name
from .jobs import pipeline_job_name, report_job_name
from .partitions import plan_partitions
from .recovery import active_runs, fail_abandoned_runs, request_missed_retries

_REST_PER_SCAN_S = 10  # A sensor spends at most a tenth of its time on listing a large source.


def _requests(instance: dg.DagsterInstance, project: Project, name: str) -> list[dg.RunRequest]:
    work = Work(project, name)
    records = asset_key(project, name, work.dataset.chain[-1])
    busy = {
        run.tags.get("dagster/partition")
        for run in active_runs(instance)
        if run.job_name == pipeline_job_name(name) or records in (run.asset_selection or ())
    }
    entries = [entry for entry in unfinished(work) if entry.key not in busy]
    instance.add_dynamic_partitions(work.store.origin, [entry.key for entry in entries])
    return [
        dg.RunRequest(f"{entry.key}.{entry.digest}.{work.definition.generation}", partition_key=entry.key)
        for entry in entries
    ]


def schedule(project: Project, name: str) -> dg.ScheduleDefinition:
    dataset = project.dataset(name)

    @dg.schedule(
        name=f"{dagster_name(name)}_schedule",
        job_name=pipeline_job_name(name),
        cron_schedule=dataset.schedule or "",
        execution_timezone=dataset.timezone,
        description=f"Plans the new captures of {name}, and runs every unfinished partition.",
        default_status=dg.DefaultScheduleStatus.RUNNING,
    )
    def tick(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        plan_partitions(context.instance, project, name, dataset.settle_s, budget_s=None)
        return _requests(context.instance, project, name) or dg.SkipReason("Every partition is finished or running.")

    return tick


def capture_sensor(project: Project, name: str) -> dg.SensorDefinition:
    dataset = project.dataset(name)

    @dg.sensor(
        name=f"{dagster_name(name)}_new_captures",
        job_name=pipeline_job_name(name),
        description=f"Turns new captures of {name} into partitions{', and runs them' if dataset.watch else ''}.",
        minimum_interval_seconds=15,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def tick(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        started = time.time()
        if started < float(context.cursor or 0):
            return dg.SkipReason("Resting after a long listing.")
        if plan_partitions(context.instance, project, name, dataset.settle_s):
            context.update_cursor(str(started + (time.time() - started) * _REST_PER_SCAN_S))
        if not dataset.watch:
            return dg.SkipReason("The partitions are up to date. With `watch: true` this sensor runs them too.")
        return _requests(context.instance, project, name) or dg.SkipReason("Nothing is new.")

    return tick


def report_sensor(project: Project, name: str) -> dg.SensorDefinition:
    last_table = asset_key(project, name, project.dataset(name).chain[-1])

    @dg.sensor(
        name=f"{dagster_name(name)}_follow_report",
        job_name=report_job_name(name),
        description=f"Writes the report of {name} again as partitions finish, at most once a minute.",
        minimum_interval_seconds=60,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def tick(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        fail_abandoned_runs(context.instance)
        request_missed_retries(context.instance, context.last_tick_completion_time)
        newest = context.instance.fetch_materializations(last_table, limit=1).records
        if not newest or str(newest[0].storage_id) == context.cursor:
            return dg.SkipReason("No partition has finished since the last report.")
        if active_runs(context.instance, report_job_name(name)):
            return dg.SkipReason("A report is being written.")
        context.update_cursor(str(newest[0].storage_id))
        return dg.RunRequest()

    return tick
