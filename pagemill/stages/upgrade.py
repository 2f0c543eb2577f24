"""Brings a store of an earlier format up to this one. It adds the new columns, empty, and asks nothing of a model."""

import logging
from dataclasses import replace

import pyarrow as pa

from pagemill.project.model import Project
from pagemill.stages.registry import STAGES
from pagemill.store.columns import schema_of
from pagemill.store.dataset import DatasetStore
from pagemill.store.definition import save_definition, stored_definition
from pagemill.store.draft import Draft
from pagemill.store.footer import FORMAT_VERSION
from pagemill.store.locks import lock
from pagemill.store.plan import Plan
from pagemill.store.plan_copies import CARRIERS, plan_copy


def needs_upgrade(store: DatasetStore, generation: int | None = None) -> bool:
    stored = stored_definition(store, generation)
    return stored is not None and stored.format_version < FORMAT_VERSION


def upgrade(project: Project, name: str) -> None:
    """The definition is written last, so the next call finishes one that was stopped."""
    store = DatasetStore(project, name)
    if not needs_upgrade(store):
        return
    with lock(project, name, "definition"):
        for generation in (*store.generations(), None):
            stored = stored_definition(store, generation)
            if stored and stored.format_version < FORMAT_VERSION:
                for table in stored.parts:
                    for key in store.keys(table, generation):
                        _widen(store, table, key, generation)
                save_definition(store, replace(stored, format_version=FORMAT_VERSION), generation)
    logging.getLogger("pagemill").info(
        "%s: its tables have the columns of format version %d now.", name, FORMAT_VERSION
    )


def _widen(store: DatasetStore, table: str, key: str, generation: int | None) -> None:
    """The footer stays, and with it the file's stamp, so nothing after it is redone."""
    footer, wanted = store.footer(table, key, generation), schema_of(STAGES[table].row_type)
    if footer is None:
        return
    schema = store.schema(table, key, generation)
    if not (new := [(place, column) for place, column in enumerate(wanted) if column.name not in schema.names]):
        return
    for place, column in new:
        schema = schema.insert(place, column)
    draft = Draft(schema, store.state_dir)
    for rows in store.batches(table, key, generation=generation):
        for place, column in new:
            rows = rows.add_column(place, column, pa.nulls(len(rows), column.type))
        draft.add(rows)
    entry = Plan(store).entries(key).get(key) if table in CARRIERS else None
    store.files.put(store.file(table, key, generation), draft.finish(footer, entry and plan_copy(store, entry)))
