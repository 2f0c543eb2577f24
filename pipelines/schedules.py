"""A dataset's schedule. It takes up what is new or unfinished, and never redoes finished work."""

import time
from collections.abc import Container
from dataclasses import replace

import dagster as dg

from pagemill.errors import UsageError
from pagemill.project.loader import load_project
from pagemill.stages.lapses import lapsed_partitions
from pagemill.stages.selection import unfinished
from pagemill.stages.work import Work
from pagemill.store.plan import Entry
from pagemill.store.redo import redo_keys, requested_redo

from ..assets.names import Names
from .partitions import add_partitions, sync_partitions, write_note
from .planning import PlanRun, plan_briefly
from .recovery import busy_partitions


def as_now(names: Names) -> Names:
    """With the project file as the runs will read it, which may be long after the definitions were loaded."""
    return replace(names, project=load_project(names.project.file))


def due_note(names: Names) -> str:
    """It holds the time of a tick whose planning is left to the sensor."""
    return f"schedule_due/{names.group}"


def unfinished_runs(
    instance: dg.DagsterInstance, names: Names, occasion: str = "", among: Container[str] | None = None
) -> list[dg.RunRequest]:
    """A sensor launches each only once, unless the `occasion` is new or rows have been marked to be made again."""
    work, busy = Work(names.project, names.dataset), busy_partitions(instance, names)
    entries = [entry for entry in unfinished(work) if entry.key not in busy and (among is None or entry.key in among)]
    add_partitions(instance, names, [entry.key for entry in entries])
    tokens = lapsed_partitions(work) | {key: requested_redo(work.store, key).token for key in redo_keys(work.store)}

    def run_key(entry: Entry) -> str:
        parts = entry.key, entry.digest, str(work.definition.generation), tokens.get(entry.key), occasion
        return ".".join(filter(None, parts))

    return [dg.RunRequest(run_key(one), job_name=names.part("pipeline"), partition_key=one.key) for one in entries]


def schedule(loaded: Names) -> dg.ScheduleDefinition:
    dataset = loaded.project.dataset(loaded.dataset)

    def tick(context: dg.ScheduleEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        instance, names = context.instance, as_now(loaded)
        idle = "Every partition is finished or running."
        if PlanRun.newest(instance, names).takes_over or not plan_briefly(names, dataset.settle_s):
            write_note(instance, due_note(names), str(time.time()))
            idle = f"The source is large, so the sensor {names.part('new_captures')} plans it and runs what is new."
        sync_partitions(instance, names)
        return unfinished_runs(instance, names) or dg.SkipReason(idle)

    try:
        return dg.schedule(
            name=loaded.part("schedule"),
            job_name=loaded.part("pipeline"),
            cron_schedule=dataset.schedule or "",
            execution_timezone=dataset.timezone,
            description=f"Plans the new captures of {loaded.dataset}, and runs every unfinished partition.",
            default_status=dg.DefaultScheduleStatus.RUNNING,
        )(tick)
    except dg.DagsterInvalidDefinitionError as error:
        advice = 'write one such as "0 3 * * *"'
        raise UsageError(f"The schedule of `{loaded.dataset}` is not a cron line; {advice}.") from error
