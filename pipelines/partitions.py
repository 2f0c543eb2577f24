"""Keeps Dagster's dynamic partitions in step with the plan, which is the truth."""

import json
from collections.abc import Sequence
from contextlib import suppress

import dagster as dg
from sqlalchemy.exc import IntegrityError

from pagemill.stages.selection import unfinished
from pagemill.stages.work import Work
from pagemill.store.dataset import DatasetStore
from pagemill.store.plan import Entry, Plan

from ..assets.names import Names

_RETIRED = "retired.json"


def read_note(instance: dg.DagsterInstance, key: str) -> str:
    """Notes are kept in the instance, where all of its processes find them."""
    return instance.daemon_cursor_storage.get_cursor_values({f"pagemill/{key}"}).get(f"pagemill/{key}", "")


def write_note(instance: dg.DagsterInstance, key: str, text: str) -> None:
    instance.daemon_cursor_storage.set_cursor_values({f"pagemill/{key}": text})


def add_partitions(instance: dg.DagsterInstance, names: Names, keys: Sequence[str]) -> None:
    """Dagster looks for the keys and then inserts them, so it fails where another process adds one in between."""
    for _ in keys:  # After each failure at least one more of them is there.
        with suppress(IntegrityError):
            return instance.add_dynamic_partitions(names.partitions_name, keys)


def _retired(store: DatasetStore) -> dict[str, int]:
    """The revision at which each partition was retired."""
    return store.files.read_json(f"{store.origin}/{_RETIRED}") or {}


def sync_partitions(instance: dg.DagsterInstance, names: Names) -> list[Entry]:
    """Gives the partitions that Dagster now has. It deletes only keys that an earlier call has added."""
    store, note = DatasetStore(names.project, names.dataset), f"partitions/{names.partitions_name}"
    added = json.loads(read_note(instance, note) or "[]")  # before the plan, or another's newer keys would seem gone
    known, retired = set(instance.get_dynamic_partitions(names.partitions_name)), _retired(store)
    shown = {key: entry for key, entry in Plan(store).entries().items() if retired.get(key) != entry.revision}
    add_partitions(instance, names, [key for key in shown if key not in known])
    for key in known.intersection(added).difference(shown):
        instance.delete_dynamic_partition(names.partitions_name, key)
    if added != list(shown):
        write_note(instance, note, json.dumps(list(shown)))
    return list(shown.values())


def retire_partitions(instance: dg.DagsterInstance, names: Names, before: str) -> list[str]:
    """Takes finished partitions planned before this day out of Dagster. Their rows stay, and `run` still sees them.

    The store remembers them, so the sensor of any other instance takes them out there too.
    """
    project = names.project
    store = DatasetStore(project, names.origin.dataset)
    users = [other for other in project.settings.datasets if project.origin(other) == store.origin]
    busy, retired = {entry.key for other in users for entry in unfinished(Work(project, other))}, _retired(store)
    done = {key: entry.revision for key, entry in Plan(store).entries().items() if key < before and key not in busy}
    store.files.write_json(f"{store.origin}/{_RETIRED}", retired | done)
    shown = done.keys() & set(instance.get_dynamic_partitions(names.partitions_name))
    for key in shown:
        instance.delete_dynamic_partition(names.partitions_name, key)
    return sorted(shown | {key for key, revision in done.items() if retired.get(key) != revision})
