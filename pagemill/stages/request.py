"""What a `run` is asked to do, and saying so before it is done."""

import logging
from collections import Counter
from dataclasses import dataclass, field

from pagemill.errors import UsageError
from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import Project
from pagemill.stages.captures import passed_over
from pagemill.stages.definition import adopt, pending_change, wanted_definition
from pagemill.stages.registry import reaches
from pagemill.stages.salvage import found_again
from pagemill.stages.selection import outdated, refreshes, rows_to_redo
from pagemill.stages.work import Work
from pagemill.status import Status
from pagemill.store.dataset import CONVERSION, DatasetStore
from pagemill.store.definition import stored_definition
from pagemill.store.planner import extend_plan
from pagemill.store.redo import Redo, request_redo
from pagemill.text import counted

_say = logging.getLogger("pagemill").info


@dataclass(frozen=True)
class RunRequest:
    datasets: list[str] = field(default_factory=list)  # all of them, if empty
    until: str | None = None
    partition: str = ""  # the start of a key, such as a day
    redo: list[Status] = field(default_factory=list)
    where: str | None = None
    refresh: bool = False

    def names(self, project: Project) -> list[str]:
        """An origin comes before the datasets that take from it."""
        if not project.settings.datasets:
            raise UsageError(f"{project.file.name} has no datasets; add one under `datasets`.")
        names = dict.fromkeys(self.datasets or project.settings.datasets)
        return sorted(names, key=lambda name: project.origin(name) != name)

    def reaches_status(self, dataset: DatasetSettings) -> bool:
        return reaches(self.until, dataset.status_table)

    def _extents(self, project: Project) -> dict[str, str | None]:
        """How far each dataset is taken, with the origins that were not named."""
        names = self.names(project)
        origins = {project.origin(name): self.until if self.until in CONVERSION else "markdown" for name in names}
        return origins | dict.fromkeys(names, self.until)

    def prepare(self, project: Project) -> None:
        """Takes up changed definitions and marks the rows to redo, saying what it does."""
        for name, until in self._extents(project).items():
            self._announce(project, name, until)
            adopt(project, name, until)
        for name in self.names(project):
            self.mark(Work(project, name))

    def mark(self, work: Work) -> None:
        """Marks the rows to redo."""
        for key, redo in self._redos(work):
            if redo.convert and work.owner("markdown") is not work:
                request_redo(work.owner("markdown").store, key, Redo(convert=redo.convert))
                redo = Redo(ask=redo.ask)
            if any(map(redo.touches, work.tables)):
                request_redo(work.store, key, redo)

    def describe(self, project: Project) -> list[str]:
        """What the run would do. Nothing is written to the store."""
        lines = []
        named = self.names(project)
        for name, until in self._extents(project).items():
            changed = self._announce(project, name, until)
            stored = stored_definition(DatasetStore(project, name))
            work = Work(project, name, wanted_definition(project, name, live_origin=True))
            redos = self._redos(work) if stored and not changed and name in named else []
            entries = work.plan.entries() | {entry.key: entry for entry in extend_plan(project, name, write=False)}
            items, partitions = Counter(), Counter()
            for entry in entries.values():
                stale = work.stale_tables(entry, until if until in work.tables else None)
                for table in stale if entry.key.startswith(self.partition) else ():
                    items[table] += entry.items
                    partitions[table] += 1
            lines += [
                f"{name}: would make {table} for {counted(items[table], 'item')} "
                f"in {counted(partitions[table], 'partition')}."
                for table in work.tables
                if partitions[table] and work.store.owner(table) == name
            ] or ([] if redos or name not in named else [f"{name}: nothing to do."])
        return lines

    def _announce(self, project: Project, name: str, until: str | None) -> bool:
        change, store = pending_change(project, name, until), DatasetStore(project, name)
        if change and any(map(store.keys, change.tables)):
            keys = ", ".join(change.keys)
            _say(
                f"{name}: {keys} changed, so this redoes {', '.join(change.tables)}; "
                f"the old rows are kept as generation {change.kept_as}."
            )
        return bool(change)

    def _redos(self, work: Work) -> list[tuple[str, Redo]]:
        if self.partition and not work.plan.entries(self.partition):
            _say(f"{work.name}: no partition so far begins with {self.partition}.")
        redos = []
        for table, keys in outdated(work).items():
            if table != "captures":
                advice = "refreshing them" if self.refresh else "`pagemill run --refresh` would redo them"
                _say(f"{work.name}: {counted(len(keys), 'partition')} of {table} came from another version; {advice}.")
            elif files := sum(passed_over(work).values()):
                advice = "reading them now" if self.refresh else "`pagemill run --refresh` would read them"
                skipped = f"an earlier version skipped {counted(files, 'file')} that this one may read"
                _say(f"{work.name}: {skipped}; {advice}.")
        if self.redo or self.where:
            redos = list(rows_to_redo(work, self.redo, self.where, self.partition).items())
            rows = sum(max(len(redo.ask), len(redo.convert)) for _, redo in redos)
            _say(f"{work.name}: {counted(rows, 'row')} to redo.")
        refreshed = refreshes(work).items() if self.refresh else ()
        return [
            *redos,
            *(pair for pair in (*refreshed, *found_again(work).items()) if pair[0].startswith(self.partition)),
        ]
