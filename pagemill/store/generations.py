"""A changed definition moves the tables that it affects to `generations/N/`, so no reader meets two schemas."""

from dataclasses import dataclass, replace
from typing import Any

from pagemill.errors import UsageError
from pagemill.project.model import Project
from pagemill.store.dataset import TABLES, DatasetStore
from pagemill.store.definition import Definition, define, save_definition, stored_definition
from pagemill.store.locks import lock

_REMEMBERED_BACKFILLS = 100


@dataclass(frozen=True)
class Change:
    tables: list[str]
    keys: list[str]  # the settings that differ
    kept_as: int  # the generation that the old files become


def wanted_definition(project: Project, name: str, live_origin: bool = False) -> Definition:
    origin = project.origin(name)
    if origin == name:
        return define(project, name)
    stored = None if live_origin else stored_definition(DatasetStore(project, origin))
    return define(project, name, stored or define(project, origin))


def pending_change(project: Project, name: str, until: str | None = None) -> Change | None:
    """What `adopt` would move."""
    stored = stored_definition(DatasetStore(project, name))
    wanted = wanted_definition(project, name, live_origin=True)
    if stored is None or not _reaches(wanted.changed_tables(stored), until):
        return None
    return Change(wanted.changed_tables(stored), wanted.changed_keys(stored), stored.generation)


def _reaches(tables: list[str], until: str | None) -> bool:
    return any(until is None or TABLES.index(table) <= TABLES.index(until) for table in tables)


def current_definition(project: Project, name: str) -> Definition:
    """The store's definition, whatever the project file says now. A new dataset takes the project file's."""
    if project.origin(name) != name:
        current_definition(project, project.origin(name))
    return stored_definition(DatasetStore(project, name)) or adopt(project, name)


def adopt(project: Project, name: str, until: str | None = None, backfill: str | None = None) -> Definition:
    """Makes the project file's definition the store's.

    It does not for work that stops at `until`, before any changed table, nor for a `backfill` that has begun.
    """
    store = DatasetStore(project, name)
    with lock(project, name, "definition"):
        stored, wanted = stored_definition(store), wanted_definition(project, name)
        if stored and backfill in stored.backfills:
            return stored
        if stored and stored.settings.get("task", "extract") != wanted.settings.get("task", "extract"):
            raise UsageError(f"The store holds `{name}` for another task; give the new dataset another name.")
        if stored and (changed := wanted.changed_tables(stored)) and not _reaches(changed, until):
            wanted = stored
        backfills = [*(stored.backfills if stored else []), *filter(None, [backfill])][-_REMEMBERED_BACKFILLS:]
        return _switch(store, stored, replace(wanted, backfills=backfills))


def _switch(store: DatasetStore, stored: Definition | None, wanted: Definition) -> Definition:
    """A kill at any point is mended by the next call."""
    changed = wanted.changed_tables(stored) if stored else []
    wanted = replace(wanted, generation=stored.generation + bool(changed) if stored else 1)
    if stored and any(store.keys(table) for table in changed):
        save_definition(store, stored, stored.generation)
        for table in reversed(changed):
            store.files.move_folder(store.place(table), store.place(table, stored.generation))
    if changed or not stored:
        store.files.remove(store.place("report"))
    if wanted != stored:
        save_definition(store, wanted)
    _bring_back(store, wanted)
    return wanted


def _bring_back(store: DatasetStore, definition: Definition) -> None:
    """Going back to an earlier definition takes up its files again."""
    for number in reversed(store.generations()):
        earlier = stored_definition(store, number)
        for table, fingerprint in definition.tables.items():
            if earlier and earlier.tables.get(table) == fingerprint:
                store.files.move_folder(store.place(table, number), store.place(table))
        if not kept_tables(store, number):
            store.files.remove(f"{store.name}/generations/{number}")


def kept_tables(store: DatasetStore, number: int) -> dict[str, int]:
    """The number of partitions in each table of an earlier generation."""
    own = (table for table in TABLES if store.owner(table) == store.name)
    return {table: count for table in own if (count := len(store.keys(table, number)))}


def _earlier(store: DatasetStore, number: int) -> Definition:
    if definition := stored_definition(store, number):
        return definition
    raise UsageError(f"`{store.name}` has no earlier generation {number}; `pagemill generations` lists them.")


def restore(project: Project, name: str, number: int) -> Definition:
    store = DatasetStore(project, name)
    with lock(project, name, "definition"):
        return _switch(store, stored_definition(store), _earlier(store, number))


def prune(project: Project, name: str, number: int) -> None:
    store = DatasetStore(project, name)
    with lock(project, name, "definition"):
        _earlier(store, number)
        store.files.remove(f"{name}/generations/{number}")


def listing(project: Project, name: str) -> list[dict[str, Any]]:
    """Each earlier generation, with its tables and the settings in which it differs from the current one."""
    store = DatasetStore(project, name)
    current = stored_definition(store)
    return [
        {
            "generation": number,
            "partitions": kept_tables(store, number),
            "differs_in": earlier.changed_keys(current),
            "settings": earlier.settings,
            "servers": earlier.servers,
        }
        for number in store.generations()
        if current and (earlier := stored_definition(store, number))
    ]
