"""The definition that the project file gives a dataset, and how the store takes it up."""

from dataclasses import dataclass, replace

from pagemill.digest import digest
from pagemill.errors import UsageError
from pagemill.gateway.engines.settings import IDENTITY_KEYS
from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import Project
from pagemill.stages.records import DECIMALS
from pagemill.stages.registry import STAGES, reaches
from pagemill.stages.upgrade import upgrade
from pagemill.store.dataset import CONVERSION, DatasetStore
from pagemill.store.definition import Definition, stored_definition
from pagemill.store.generations import switch
from pagemill.store.locks import lock

_SERVER_KEYS = ("ocr", "server", "escalate_to")
_REMEMBERED_BACKFILLS = 100


@dataclass(frozen=True)
class Change:
    tables: list[str]
    keys: list[str]  # the settings that differ
    kept_as: int  # the generation that the old files become


def _pinned_keys() -> set[str]:
    return {key for stage in STAGES.values() for key in (*stage.keys, *stage.other_keys)}


def _own_tables(project: Project, name: str) -> list[str]:
    dataset = project.dataset(name)
    return [
        table
        for table, stage in STAGES.items()
        if stage.belongs_to(dataset) and not (dataset.upstream and table in CONVERSION)
    ]


def define(project: Project, name: str, origin: Definition | None = None) -> Definition:
    """For a dataset with `from`, `origin` is the definition of its Markdown."""
    dataset = project.dataset(name)
    parts = {table: STAGES[table].fingerprint(project, name) for table in _own_tables(project, name)}
    if origin:
        parts[next(iter(parts))]["markdown"] = origin.tables["markdown"]
    return Definition(
        {
            table: {key: digest(value) for key, value in part.items() if value is not None}
            for table, part in parts.items()
        },
        dataset.model_dump(mode="json", include=_pinned_keys(), exclude_unset=True, by_alias=True),
        {server: project.server(server).settings.written(IDENTITY_KEYS) for server in dataset.servers},
    )


def pinned(project: Project, name: str, definition: Definition) -> Project:
    """The project with this dataset, and its models, as the definition has them. Addresses and secrets stay live."""
    settings, servers = dict(definition.settings), dict(project.settings.servers)
    live = project.dataset(name)
    for key in _SERVER_KEYS:
        if settings.get(key) in definition.servers and settings[key] not in servers:  # It has been renamed since.
            settings[key] = getattr(live, key)
    if "records" in definition.parts:  # A new file gets the column types of those beside it.
        settings[DECIMALS] = DECIMALS in definition.parts["records"]
    for server in servers.keys() & definition.servers.keys():
        rest = servers[server].model_dump(exclude=set(IDENTITY_KEYS), exclude_unset=True)
        servers[server] = type(servers[server]).model_validate(rest | definition.servers[server])
    rest = live.model_dump(exclude=_pinned_keys(), exclude_unset=True, by_alias=True)
    datasets = project.settings.datasets | {name: DatasetSettings.model_validate(rest | settings)}
    return replace(project, settings=project.settings.model_copy(update={"datasets": datasets, "servers": servers}))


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
    return any(reaches(until, table) for table in tables)


def current_definition(project: Project, name: str) -> Definition:
    """The store's definition, whatever the project file says now. A new dataset takes the project file's."""
    if project.origin(name) != name:
        current_definition(project, project.origin(name))
    upgrade(project, name)
    store = DatasetStore(project, name)
    stored = stored_definition(store)
    if stored is None:
        return adopt(project, name)
    if stored.parts.keys() >= set(_own_tables(project, name)):
        return stored
    with lock(project, name, "definition"):
        stored = stored_definition(store) or stored
        return switch(store, stored, _with_new_tables(project, name, stored))


def _with_new_tables(project: Project, name: str, stored: Definition) -> Definition:
    """A later release may have more tables. They are made from the stored ones."""
    new = define(pinned(project, name, stored), name).parts
    return replace(stored, parts=stored.parts | {table: new[table] for table in new if table not in stored.parts})


def adopt(project: Project, name: str, until: str | None = None, backfill: str | None = None) -> Definition:
    """Makes the project file's definition the store's.

    It does not for work that stops at `until`, before any changed table, nor for a `backfill` that has begun.
    """
    for dataset in {project.origin(name), name}:
        upgrade(project, dataset)
    store = DatasetStore(project, name)
    with lock(project, name, "definition"):
        stored, wanted = stored_definition(store), wanted_definition(project, name)
        if stored and backfill in stored.backfills:
            whole = _with_new_tables(project, name, stored)
            return stored if whole == stored else switch(store, stored, whole)
        if stored and stored.settings.get("task", "extract") != wanted.settings.get("task", "extract"):
            raise UsageError(f"The store holds `{name}` for another task; give the new dataset another name.")
        if stored and (changed := wanted.changed_tables(stored)) and not _reaches(changed, until):
            wanted = _with_new_tables(project, name, stored)
        backfills = [*(stored.backfills if stored else []), *filter(None, [backfill])][-_REMEMBERED_BACKFILLS:]
        if stored or not _has_tables(store, wanted):
            return switch(store, stored, replace(wanted, backfills=backfills))
        switch(store, None, replace(wanted, backfills=backfills, format_version=1))  # for its files may be that old
    return current_definition(project, name)


def _has_tables(store: DatasetStore, wanted: Definition) -> bool:
    """Where definition.json was deleted. Files made with other settings would be overwritten, so they are refused."""
    found = {table: store.footers(table).values() for table in wanted.parts}
    for table, footers in found.items():
        if STAGES[table].keeps_rows and any(footer.settings != wanted.tables[table] for footer in footers):
            raise UsageError(
                f"{store.files.url(store.place('definition.json'))} is missing, and {table} was made with other "
                "settings; run once with those back in the project file, or move the dataset's folder aside."
            )
    return any(found.values())
