"""A changed definition moves the tables that it affects to `generations/N/`, so no reader meets two schemas."""

from dataclasses import replace
from typing import Any

from pagemill.errors import UsageError
from pagemill.project.model import Project
from pagemill.store.dataset import DatasetStore
from pagemill.store.definition import Definition, save_definition, stored_definition
from pagemill.store.locks import lock


def switch(store: DatasetStore, stored: Definition | None, wanted: Definition) -> Definition:
    """A kill at any point is mended by the next call."""
    changed = wanted.changed_tables(stored) if stored else []
    wanted = replace(
        wanted, generation=stored.generation + bool(changed) if stored else max([0, *store.generations()]) + 1
    )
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
    tables = store.files.names(f"{store.name}/generations/{number}")
    return {table: count for table in tables if (count := len(store.keys(table, number)))}


def _earlier(store: DatasetStore, number: int) -> Definition:
    if definition := stored_definition(store, number):
        return definition
    raise UsageError(f"`{store.name}` has no earlier generation {number}; `pagemill generations` lists them.")


def restore(project: Project, name: str, number: int) -> Definition:
    store = DatasetStore(project, name)
    with lock(project, name, "definition"):
        return switch(store, stored_definition(store), _earlier(store, number))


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
