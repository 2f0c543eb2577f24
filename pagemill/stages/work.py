"""One dataset under the store's definition: which of its files are current, and how a new one is put in place."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from pagemill import __version__
from pagemill.errors import PagemillError
from pagemill.gateway.lease import lease
from pagemill.gateway.types import Endpoint
from pagemill.pipeline.scratch import Scratch
from pagemill.project.model import Project
from pagemill.quality.calibration import Calibration, stored_calibration
from pagemill.rows import PageRow
from pagemill.stages.definition import current_definition, define, pinned
from pagemill.stages.registry import stages_of
from pagemill.steps.steps import Steps
from pagemill.store.columns import from_table, schema_of
from pagemill.store.dataset import DatasetStore
from pagemill.store.definition import Definition, stored_definition
from pagemill.store.draft import Draft
from pagemill.store.footer import Footer
from pagemill.store.locks import lock
from pagemill.store.plan import Entry, Plan
from pagemill.store.plan_copies import CARRIERS, plan_copy
from pagemill.store.redo import Redo, finish_redo, requested_redo

_PAGE_BYTES = 32 << 20
Lease = Callable[..., AbstractContextManager[Endpoint]]


@dataclass(frozen=True)
class Built:
    footer: Footer
    rows: pa.Table | None = None  # None where the file was current


class Work:
    def __init__(
        self,
        project: Project,
        name: str,
        definition: Definition | None = None,
        lease: Lease = lease,
        escalates: bool = True,
        on_answer: Callable[[], None] = lambda: None,
    ) -> None:
        """Without `escalates`, doubtful rows wait for a later pass, so that two models can take turns on one GPU."""
        self.name, self.escalates, self.on_answer, self._lease = name, escalates, on_answer, lease
        self.definition = definition or current_definition(project, name)
        self.project = pinned(project, name, self.definition)
        self.dataset = self.project.dataset(name)
        self.store = DatasetStore(project, name)
        self.plan = Plan(self.store)
        self.stages = stages_of(self.dataset)
        self.tables = tuple(self.stages)
        self.last_read: dict[str, Scratch] = {}  # so that the next stage need not read the partition's source again

    @cached_property
    def _origin(self) -> "Work":
        origin = self.store.origin
        definition = stored_definition(DatasetStore(self.project, origin)) or define(self.project, origin)
        return Work(self.project, origin, definition, self._lease)

    @cached_property
    def calibration(self) -> Calibration:
        """As the last report left it, so that all partitions are held to the same thresholds."""
        stored = stored_calibration(self.store, self.definition.tables["evidence"])
        return stored[0] if stored else Calibration(self.dataset.target_accuracy)

    @property
    def steps(self) -> Steps:
        """As their files are now, for the review pages keep one Work for hours."""
        return Steps(self.dataset, self.project.root)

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

    def is_current(self, table: str, key: str, footer: Footer | None, upstream: str) -> bool:
        if footer is None or footer.settings != self.definition.tables[table]:
            return False
        if not self.stages[table].stands(self, footer):
            return False
        accepted = {self.stages[table].inputs(self, key, upstream, flag) for flag in {False, not self.escalates}}
        redo = requested_redo(self.store, key)
        return footer.inputs in accepted and not (redo.touches(table) and footer.redo != redo.token)

    def stale_tables(self, entry: Entry, until: str | None = None) -> list[str]:
        """The first table of a partition that must be made, and all after it."""
        tables = self.tables[: self.tables.index(until) + 1] if until else self.tables
        stamps: dict[str | None, str] = {None: entry.digest}
        for index, table in enumerate(tables):
            footer = self.store.footer(table, entry.key)
            upstream = stamps[self.stages[table].upstream(self.dataset)]
            if not footer or not self.owner(table).is_current(table, entry.key, footer, upstream):
                return list(tables[index:])
            stamps[table] = footer.stamp
        return []

    def rows(self, table: str, key: str, without: Sequence[str] = (), generation: int | None = None) -> list[Any]:
        """As the stage's `row_type`."""
        row_type = self.stages[table].row_type
        columns = [name for name in schema_of(row_type).names if name not in without]
        return from_table(self.store.read(table, key, columns, generation), row_type)

    def page_tables(self, key: str, without: Sequence[str] = ()) -> Iterator[pa.Table]:
        """A partition's markdown in pieces of bounded size, each with all the pages of its captures."""
        columns = [name for name in schema_of(PageRow).names if name not in without]
        held: list[pa.Table] = []
        size = 0
        for batch in self.store.batches("markdown", key, columns):
            if size >= _PAGE_BYTES:
                captures = batch["capture_id"].to_pylist()
                if (same := captures.count(held[-1]["capture_id"][-1].as_py())) < len(captures):
                    yield pa.concat_tables([*held, batch.slice(0, same)])
                    batch, held, size = batch.slice(same), [], 0
            held.append(batch)
            size += batch.nbytes
        if held:
            yield pa.concat_tables(held)

    def page_batches(self, key: str, without: Sequence[str] = ()) -> Iterator[list[PageRow]]:
        return (from_table(table, PageRow) for table in self.page_tables(key, without))

    def previous(self, table: str, key: str, without: Sequence[str] = ()) -> tuple[Footer, list[Any]]:
        """The file that is about to be replaced, whose rows may serve again."""
        footer = self.store.footer(table, key)
        if footer is None or footer.settings != self.definition.tables[table]:
            return Footer(), []
        return footer, self.rows(table, key, without)

    def retired_in(self, table: str, key: str) -> int | None:
        """The newest earlier generation that has this file."""
        numbers = reversed(self.store.generations(table))
        return next((number for number in numbers if key in self.store.keys(table, number)), None)

    def retired(self, table: str, key: str) -> list[Any]:
        number = self.retired_in(table, key)
        return self.rows(table, key, generation=number) if number else []

    def build(self, table: str, key: str) -> Built:
        """Makes one file unless it is current, and likewise those that it is made from."""
        if (owner := self.owner(table)) is not self:
            return owner.build(table, key)
        before = self.stages[table].upstream(self.dataset)
        upstream = self.build(before, key).footer.stamp if before else self.entry(key).digest
        if current := self._current(table, key, upstream):
            return current
        with lock(self.project, self.name, f"{key}.{table}"):
            return self._current(table, key, upstream) or self._write(table, key, upstream)

    def _current(self, table: str, key: str, upstream: str) -> Built | None:
        footer = self.store.footer(table, key)
        return Built(footer) if footer and self.is_current(table, key, footer, upstream) else None

    def _write(self, table: str, key: str, upstream: str) -> Built:
        started, redo, before = time.time(), requested_redo(self.store, key), self.store.footer(table, key)
        stage, answered = self.stages[table], before is not None and before.redo == redo.token
        # Taken first, so that a correction which arrives meanwhile leaves the file stale.
        inputs = {provisional: stage.inputs(self, key, upstream, provisional) for provisional in (False, True)}
        try:
            made = stage.make(self, key, Redo() if answered else redo)
            draft = made.draft or Draft(made.rows.schema, self.project.state_dir)
            if not made.draft:
                draft.add(made.rows)
        except OSError as error:
            raise PagemillError(
                f"The {table} of {self.name} {key} could not be made ({error}); mend that and run again."
            ) from error
        ended = time.time()
        # Rows that were kept are as old as they were, until a refresh.
        kept_code = before.code if before and stage.keeps_rows and table not in redo.refresh else None
        footer = Footer(
            settings=self.definition.tables[table],
            inputs=inputs[made.provisional],
            stamp=draft.stamp,
            code=kept_code or stage.code(self),
            redo=redo.token,
            rows=made.rows.num_rows,
            summary={"rows": made.rows.num_rows} | stage.summarize(made.rows),
            provenance={"pagemill": __version__, **made.provenance},
            timing={"seconds": round(ended - started, 3), "started_at": started, "ended_at": ended},
        )
        notes = plan_copy(self.store, self.entry(key)) if table in CARRIERS else None
        self._commit(table, key, draft.finish(footer, notes))
        if redo.token and not any(map(redo.touches, self.tables[self.tables.index(table) + 1 :])):
            finish_redo(self.store, key)
        return Built(footer, made.rows)

    def _commit(self, table: str, key: str, finished: Path) -> None:
        with lock(self.project, self.name, "definition"):
            stored = stored_definition(self.store)
            if stored is None or stored.tables.get(table) != self.definition.tables[table]:
                raise PagemillError(f"Another run changed the definition of `{self.name}` meanwhile; run again.")
            self.store.files.remove_drafts(self.store.file(table, key))
            self.store.files.put(self.store.file(table, key), finished)
