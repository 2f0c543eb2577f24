"""Turns a dataset's files into partitions. It streams, and can be stopped and resumed at any point."""

import itertools
import time
from collections.abc import Generator, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from threading import Event

from pagemill.project.model import Project
from pagemill.sources.describing import Identities
from pagemill.sources.listing import list_files, locate, looks_unfinished
from pagemill.sources.model import SourceFile, Span
from pagemill.sources.splitting import split
from pagemill.store.dataset import DatasetStore
from pagemill.store.linked_images import revise_for_images
from pagemill.store.locks import lock
from pagemill.store.plan import Entry, Plan, key_number, new_key
from pagemill.store.plan_copies import restore_plan

_OVERFILL = 1.25


@dataclass(slots=True)
class _Planned:
    """What the plan knows of one file."""

    name: str
    state: tuple[int, str] | None  # size and version; None where a kill left its spans of two versions
    keys: list[str]  # the partition of each of its spans
    unfinished: Span | None  # its last planned span, if more are to come


def source_files(project: Project, name: str) -> Iterator[SourceFile]:
    """All the files of a dataset's source, less Pagemill's own."""
    golds = [project.locate(dataset.gold) for dataset in project.settings.datasets.values() if dataset.gold]
    own = [project.store_url, str(project.file), str(project.state_dir), *golds]
    return list_files(project.dataset(name).source, project.root, ignore=own)


def extend_plan(
    project: Project, name: str, settle_s: float = 0, write: bool = True, stop: Event | None = None
) -> Generator[Entry]:
    """Yields each new or revised partition as it is planned. A file younger than `settle_s` waits for a later call.

    Another thread may set `stop`, which leaves the rest for a later call too.
    """
    origin = project.origin(name)
    with lock(project, origin, "plan"):
        restore_plan(project, origin, write)
        planner = _Planner(project, origin, write)
        for file in source_files(project, origin):
            if stop and stop.is_set():
                return
            if not looks_unfinished(file) and not (settle_s and abs(time.time() - file.modified_at) < settle_s):
                yield from planner.add(file)
        yield from planner.flush()
        yield from revise_for_images(project, origin, write)


class _Planner:
    def __init__(self, project: Project, name: str, write: bool) -> None:
        self._project, self._dataset, self._write = project, project.dataset(name), write
        self._plan = Plan(DatasetStore(project, name))
        self._entries = self._plan.entries()
        self._numbers = itertools.count(max(map(key_number, self._entries), default=0) + 1)
        self._waiting: list[Span] = []
        self._waiting_items = 0
        self._revised: dict[str, list[Span]] = {}
        self._identities = Identities()
        self._known: dict[str, _Planned] = {}
        for entry in self._entries.values():
            for span in self._plan.spans(entry):
                self._remember(entry.key, span)

    def _remember(self, key: str, span: Span) -> None:
        state = (span.file.size, span.file.version)
        planned = self._known.setdefault(self._place(span.file), _Planned(span.file.name, state, [], None))
        planned.state = state if planned.state == state else None
        planned.keys.append(key)
        planned.unfinished = None if span.last else span

    def _place(self, file: SourceFile) -> str:
        """Another spelling of a source finds the same files, so they are known by where they lie."""
        return locate(file.name, self._project.root)

    @cached_property
    def _known_by_identity(self) -> dict[str, _Planned]:
        return {self._identities.of(place): planned for place, planned in reversed(self._known.items())}

    def _find(self, file: SourceFile) -> _Planned | None:
        """A file keeps the name that it was planned under, though it is now reached by way of other links."""
        place = self._place(file)
        if place in self._known or not self._known:
            return self._known.get(place)
        return self._known_by_identity.get(self._identities.of(place))

    def _split(self, file: SourceFile, after: Span | None = None) -> Iterator[Span]:
        project, dataset = self._project, self._dataset
        return split(file, project.root, dataset, dataset.partition_size, project.state_dir, after)

    def add(self, file: SourceFile) -> Iterator[Entry]:
        planned = self._find(file)
        if planned is None:
            yield from self._group(self._split(file))
        elif not file.version:  # It is listed but cannot be reached, and its rows stay.
            return
        elif planned.state != (file.size, file.version):
            spans = self._split(replace(file, name=planned.name))
            self._revise(planned, spans)
            yield from self._group(spans)
        elif planned.unfinished:
            yield from self._group(self._split(planned.unfinished.file, planned.unfinished))

    def _revise(self, planned: _Planned, spans: Iterator[Span]) -> None:
        """A changed file's new spans take the places of its old ones, so no other partition is touched."""
        for key, places in itertools.groupby(planned.keys):
            new = list(itertools.islice(spans, len(list(places))))
            old = self._revised[key] if key in self._revised else self._plan.spans(self._entries[key])
            at = next(index for index, span in enumerate(old) if span.file.name == planned.name)
            self._revised[key] = old[:at] + new + [span for span in old[at:] if span.file.name != planned.name]

    def _group(self, spans: Iterable[Span]) -> Iterator[Entry]:
        size = self._dataset.partition_size
        for span in spans:
            if self._waiting_items and self._waiting_items + span.items > size * _OVERFILL:
                yield from self.flush()
            self._waiting.append(span)
            self._waiting_items += span.items
            if self._waiting_items >= size:
                yield from self.flush()

    def flush(self) -> Iterator[Entry]:
        """Revisions first: a file's later spans must never be in the plan without its earlier ones."""
        revised, self._revised = self._revised, {}
        for key, spans in revised.items():
            entry = self._plan.append(key, self._entries[key].revision + 1, spans, self._write)
            if self._write:
                self._entries[key] = entry
            yield entry
        if self._waiting:
            spans, self._waiting, self._waiting_items = self._waiting, [], 0
            yield self._plan.append(new_key(next(self._numbers)), 1, spans, self._write)
