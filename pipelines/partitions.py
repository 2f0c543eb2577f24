"""Keeps Dagster's dynamic partitions in step with the plan, which is the truth."""

import time
from contextlib import closing

import dagster as dg

from pagemill.project.model import Project
from pagemill.stages.selection import unfinished
from pagemill.stages.work import Work
from pagemill.store.dataset import DatasetStore
from pagemill.store.plan import Plan
from pagemill.store.planner import extend_plan

PLANNING_S = 20
_RETIRED = "retired.json"


def _retired(store: DatasetStore) -> dict[str, int]:
    """The revision at which each partition was retired."""
    return store.files.read_json(f"{store.origin}/{_RETIRED}") or {}


def sync_partitions(instance: dg.DagsterInstance, project: Project, name: str) -> None:
    store = DatasetStore(project, name)
    known, retired = instance.get_dynamic_partitions(store.origin), _retired(store)
    planned = Plan(store).entries()
    shown = [key for key, entry in planned.items() if retired.get(key) != entry.revision]
    instance.add_dynamic_partitions(store.origin, sorted(set(shown) - set(known)))
    for key in set(known) - planned.keys():
        instance.delete_dynamic_partition(store.origin, key)


def plan_partitions(
    instance: dg.DagsterInstance, project: Project, name: str, settle_s: float = 0, budget_s: float | None = PLANNING_S
) -> bool:
    """Plans for about `budget_s`, and says whether it reached the end of the source."""
    started, finished = time.monotonic(), True
    with closing(extend_plan(project, name, settle_s)) as entries:
        for _ in entries:
            if budget_s and time.monotonic() - started > budget_s:
                finished = False
                break
    sync_partitions(instance, project, name)
    return finished


def retire_partitions(instance: dg.DagsterInstance, project: Project, name: str, before: str) -> list[str]:
    """Takes finished partitions planned before this day out of Dagster. Their rows stay, and `run` still sees them."""
    store = DatasetStore(project, project.origin(name))
    users = [other for other in project.settings.datasets if project.origin(other) == store.origin]
    busy = {entry.key for other in users for entry in unfinished(Work(project, other))}
    done = {key: entry.revision for key, entry in Plan(store).entries().items() if key < before and key not in busy}
    store.files.write_json(f"{store.origin}/{_RETIRED}", _retired(store) | done)
    leaving = sorted(done.keys() & set(instance.get_dynamic_partitions(store.origin)))
    for key in leaving:
        instance.delete_dynamic_partition(store.origin, key)
    return leaving
