"""A dataset's two sensors: one follows the source and the store, and one the runs."""

import json
import time
import warnings
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import dagster as dg

from pagemill.digest import digest
from pagemill.stages.lapses import lapsed_partitions
from pagemill.stages.work import Work
from pagemill.store.plan import Entry
from pagemill.store.redo import redo_keys

from ..assets.freshness import show_freshness, wanted_work
from ..assets.links import review_url
from ..assets.names import Names
from .partitions import read_note, sync_partitions, write_note
from .planning import REST_PER_SCAN, PlanRun, plan_briefly
from .recovery import (
    active_runs,
    busy_partitions,
    explain_failed_backfills,
    fail_abandoned_runs,
    request_missed_retries,
)
from .schedules import as_now, due_note, unfinished_runs

# Dagster warns of its own use of it, for a sensor that is given its jobs.
warnings.filterwarnings("ignore", "Parameter `owners` of initializer `SensorDefinition")

CHECKING_S = 6
_REST_PER_CHECK = 30


@dataclass
class _Cursor:
    list_at: float = 0  # when the source is next listed
    check_at: float = 0  # when the files of all partitions are next checked
    checked: int = 0  # partitions, in the check that is under way
    checking_s: float = 0
    outline: str = ""  # A change in it begins a check at once.

    @classmethod
    def read(cls, text: str | None) -> "_Cursor":
        """An earlier version's, or one that a person has typed, counts as none."""
        try:
            return cls(**json.loads(text or ""))
        except (TypeError, ValueError):
            return cls()


def _plan(instance: dg.DagsterInstance, names: Names, cursor: _Cursor, due_at: float) -> tuple[bool, float]:
    """Whether a run must plan, and when the last whole planning began. A schedule wants one after `due_at`."""
    run, now = PlanRun.newest(instance, names), time.time()
    if run.is_active:
        return False, 0
    if run.takes_over:
        return due_at > run.started_at or now > run.next_due_at, run.started_at
    if now < cursor.list_at and not due_at:
        return False, 0
    if not plan_briefly(names, names.project.dataset(names.dataset).settle_s):
        return True, run.started_at
    cursor.list_at = now + (time.time() - now) * REST_PER_SCAN
    return False, now


def _check(instance: dg.DagsterInstance, names: Names, cursor: _Cursor, entries: list[Entry]) -> None:
    """Goes on with checking which partitions are current. Those that are likeliest to have changed come first."""
    work, started = wanted_work(names), time.time()
    marked = set(redo_keys(work.store))
    suspects = [entry for entry in entries if entry.revision > 1 or entry.key in marked]
    outline = digest(work.definition.tables, work.definition.settings, [entry.file_name for entry in suspects])
    if outline != cursor.outline:
        cursor.outline, cursor.check_at, cursor.checked, cursor.checking_s = outline, 0, 0, 0
    if started < cursor.check_at:
        return
    left = list(dict.fromkeys([*suspects, *entries]))[cursor.checked :]
    done = show_freshness(instance, names, left, CHECKING_S, busy_partitions(instance, names))
    cursor.checked, cursor.checking_s = cursor.checked + done, cursor.checking_s + time.time() - started
    if done == len(left):
        cursor.check_at, cursor.checked, cursor.checking_s = started + cursor.checking_s * _REST_PER_CHECK, 0, 0


def capture_sensor(loaded: Names, jobs: Sequence[Any]) -> dg.SensorDefinition:
    runs_them = ", runs them" if loaded.project.dataset(loaded.dataset).watch else ""

    @dg.sensor(
        name=loaded.part("new_captures"),
        jobs=jobs,
        description=f"Turns new captures of {loaded.dataset} into partitions{runs_them}, and shows which are current.",
        minimum_interval_seconds=15,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def tick(context: dg.SensorEvaluationContext) -> list[dg.RunRequest] | dg.SkipReason:
        explain_failed_backfills(context.instance, loaded)
        instance, names, cursor = context.instance, as_now(loaded), _Cursor.read(context.cursor)
        due, watches = read_note(instance, due_note(names)), names.project.dataset(names.dataset).watch
        needs_run, planned_at = _plan(instance, names, cursor, float(due or 0))
        _check(instance, names, cursor, sync_partitions(instance, names))
        context.update_cursor(json.dumps(asdict(cursor)))
        requests = [dg.RunRequest(job_name=names.origin.part("plan"))] if needs_run else []
        if due and planned_at > float(due):
            requests += unfinished_runs(instance, names, occasion=due)
            write_note(instance, due_note(names), "")
        elif watches:
            requests += unfinished_runs(instance, names)
        elif names.project.dataset(names.dataset).templates:  # To mend what a withdrawn template served is no new work.
            requests += unfinished_runs(instance, names, among=lapsed_partitions(Work(names.project, names.dataset)))
        advice = "" if watches else " With `watch: true` this sensor runs new partitions too."
        return requests or dg.SkipReason(f"There is nothing to launch.{advice}")

    return tick


def report_sensor(names: Names) -> dg.SensorDefinition:
    tables = list(names.tables)
    reported = tables[tables.index(names.project.dataset(names.dataset).chain[-1]) :]

    @dg.sensor(
        name=names.part("follow_report"),
        job_name=names.part("report"),
        description=f"Writes the report of {names.dataset} again as partitions finish, at most once a minute.",
        minimum_interval_seconds=60,
        default_status=dg.DefaultSensorStatus.RUNNING,
    )
    def tick(context: dg.SensorEvaluationContext) -> dg.RunRequest | dg.SkipReason:
        instance = context.instance
        fail_abandoned_runs(instance, names)
        request_missed_retries(instance, names, context.last_tick_completion_time)
        found = (instance.fetch_materializations(names.asset(table), limit=1).records for table in reported)
        newest = max((record.storage_id for records in found for record in records), default=None)
        seen = f"{newest} {review_url(as_now(names).project)}"  # A report's link must follow the address.
        if newest is None or seen == context.cursor:
            return dg.SkipReason("No partition has finished since the last report.")
        if active_runs(instance, names.part("report")):
            return dg.SkipReason("A report is being written.")
        context.update_cursor(seen)
        return dg.RunRequest()

    return tick
