"""One dataset under the store's definition: which of its files are current, and how a new one is put in place."""

import hashlib
from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import pyarrow as pa

from pagemill.convert.html.choice import converter_version
from pagemill.convert.ocr.availability import ocr_version
from pagemill.digest import digest
from pagemill.errors import PagemillError
from pagemill.gateway.lease import lease
from pagemill.gateway.types import Endpoint
from pagemill.project.model import Project
from pagemill.store.dataset import DatasetStore
from pagemill.store.definition import Definition, define, pinned, stored_definition
from pagemill.store.footer import Footer
from pagemill.store.generations import current_definition
from pagemill.store.locks import lock
from pagemill.store.plan import Entry, Plan
from pagemill.store.redo import requested_redo
from pagemill.tasks.tasks import PROMPT_VERSION, output_limit

Row = dict[str, Any]
Lease = Callable[..., AbstractContextManager[Endpoint]]
CONVERSION = ("captures", "markdown")


@dataclass
class Made:
    """What a stage gives back for one partition."""

    rows: list[Row]
    provenance: dict[str, Any] = field(default_factory=dict)
    awaits_escalation: bool = False


class Work:
    def __init__(
        self,
        project: Project,
        name: str,
        definition: Definition | None = None,
        lease: Lease = lease,
        escalates: bool = True,
    ) -> None:
        """Without `escalates`, doubtful rows wait for a later pass, so that two models can take turns on one GPU."""
        self.name, self.escalates, self._lease = name, escalates, lease
        self.definition = definition or current_definition(project, name)
        self.project = pinned(project, name, self.definition)
        self.dataset = self.project.dataset(name)
        self.store = DatasetStore(project, name)
        self.plan = Plan(self.store)
        self.tables = (*self.dataset.chain, "review")

    @cached_property
    def _origin(self) -> "Work":
        origin = self.store.origin
        definition = stored_definition(DatasetStore(self.project, origin)) or define(self.project, origin)
        return Work(self.project, origin, definition, self._lease)

    def owner(self, table: str) -> "Work":
        """The work that makes this table: for a dataset with `from`, captures and markdown are its origin's."""
        return self if self.store.owner(table) == self.name else self._origin

    def lease(self, server: str) -> AbstractContextManager[Endpoint]:
        """The size of the job is that of the partitions not yet done."""
        done = set(self.store.keys(self.dataset.status_table))
        items = sum(entry.items for key, entry in self.plan.entries().items() if key not in done)
        return self._lease(self.project.server(server), items=items)

    def entry(self, key: str) -> Entry:
        if entry := self.plan.entries(key).get(key):
            return entry
        raise PagemillError(f"`{self.name}` has no partition {key} in its plan; `pagemill status` lists them.")

    def code(self, table: str) -> str:
        if table == "markdown":
            return f"{converter_version(self.dataset.converter, self.project.root)} {ocr_version(self.dataset)}"
        return PROMPT_VERSION if table == "extractions" else "1"

    def inputs(self, table: str, upstream: str, awaits_escalation: bool = False) -> str:
        """The upstream stamp, with the settings whose change updates a file in place and keeps its replies."""
        dataset = self.dataset
        if table == "extractions":
            return digest(upstream, output_limit(dataset), dataset.inferred, awaits_escalation)
        return digest(upstream, dataset.min_confidence) if table == "review" else upstream

    def upstream(self, table: str) -> str | None:
        """The table that this one is made from. Captures are made from the plan."""
        if table == "review":
            return self.dataset.status_table
        return self.tables[self.tables.index(table) - 1] if table != "captures" else None

    def is_current(self, table: str, key: str, footer: Footer | None, upstream: str) -> bool:
        if footer is None or footer.settings != self.definition.tables[table]:
            return False
        accepted = {self.inputs(table, upstream), self.inputs(table, upstream, not self.escalates)}
        redo = requested_redo(self.store, key)
        return footer.inputs in accepted and not (redo.touches(table) and footer.redo != redo.token)

    def stale_tables(self, entry: Entry, until: str | None = None) -> list[str]:
        """The first table of a partition that must be made, and all after it."""
        tables = self.tables[: self.tables.index(until) + 1] if until else self.tables
        stamps: dict[str | None, str] = {None: entry.digest}
        for index, table in enumerate(tables):
            footer = self.store.footer(table, entry.key)
            if not footer or not self.owner(table).is_current(table, entry.key, footer, stamps[self.upstream(table)]):
                return list(tables[index:])
            stamps[table] = footer.stamp
        return []

    def previous(self, table: str, key: str) -> tuple[Footer, list[Row]]:
        """The file that is about to be replaced, whose rows may serve again."""
        footer = self.store.footer(table, key)
        if footer is None or footer.settings != self.definition.tables[table]:
            return Footer(), []
        return footer, self.store.read(table, key).to_pylist()

    def retired(self, table: str, key: str) -> list[Row]:
        """A partition's rows in the newest earlier generation that has it."""
        for number in reversed(self.store.generations(table)):
            if key in self.store.keys(table, number):
                return self.store.read(table, key, generation=number).to_pylist()
        return []

    def commit(self, table: str, key: str, data: bytes) -> None:
        with lock(self.project, self.name, "definition"):
            stored = stored_definition(self.store)
            if stored is None or stored.tables.get(table) != self.definition.tables[table]:
                raise PagemillError(f"Another run changed the definition of `{self.name}` meanwhile; run again.")
            self.store.files.remove_drafts(self.store.file(table, key))
            self.store.files.write(self.store.file(table, key), data)


def stamp(rows: pa.Table) -> str:
    """A digest of the rows, so that a file made again with the same ones leaves later tables current."""
    hashed = hashlib.sha256()
    for batch in rows.to_batches():
        hashed.update(batch.serialize())
    return hashed.hexdigest()[:32]
