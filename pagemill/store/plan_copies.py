"""Some table files carry a copy of their partition's plan, from which a plan that was deleted is restored."""

import zlib
from base64 import b64decode, b64encode
from itertools import pairwise, takewhile

from pagemill.errors import UsageError
from pagemill.project.model import Project
from pagemill.sources.model import Span
from pagemill.sources.splitting import split
from pagemill.store.dataset import DatasetStore
from pagemill.store.plan import Entry, Plan, key_number

CARRIERS = ("captures", "markdown", "extractions")
_NAME, _SPANS = b"pagemill.plan_name", b"pagemill.plan"


def plan_copy(store: DatasetStore, entry: Entry) -> dict[bytes, bytes]:
    """For a file's metadata."""
    packed = zlib.compress(store.files.read(f"{store.place('plan')}/{entry.file_name}"))
    return {_NAME: entry.file_name.encode(), _SPANS: b64encode(packed)}


def restore_plan(project: Project, name: str, write: bool = True) -> None:
    """The caller holds the plan's lock. To plan such a partition's files anew would store each of their rows twice."""
    store = DatasetStore(project, name)
    stores = [DatasetStore(project, other) for other in project.settings.datasets if project.origin(other) == name]
    made = {key for one in stores for table in (*CARRIERS, "records") for key in one.keys(table)}
    lost = sorted(made - Plan(store).entries().keys())
    if not lost:
        return
    if not write:
        raise UsageError(f"Part of the plan of `{name}` is missing; `pagemill run` restores it first.")
    copies = {key: _newest_copy(stores, key) for key in lost}
    if without := [key for key, copy in copies.items() if not copy]:
        raise UsageError(
            f"{store.files.url(store.place('plan'))} lacks partition {without[0]}, whose tables hold no copy of it. "
            "Restore that folder from a backup, or move the dataset's aside: the stored replies serve again."
        )
    for entry, data in filter(None, copies.values()):
        store.files.write(f"{store.place('plan')}/{entry.file_name}", data)
    _fill_gaps(project, name, Plan(store))


def _newest_copy(stores: list[DatasetStore], key: str) -> tuple[Entry, bytes] | None:
    notes = (store.metadata(table, key) or {} for store in stores for table in CARRIERS)
    found = [(entry, note[_SPANS]) for note in notes if (entry := Entry.parse(note.get(_NAME, b"").decode()))]
    if not found:
        return None
    entry, packed = max(found, key=lambda copy: copy[0].revision)
    return entry, zlib.decompress(b64decode(packed))


def _fill_gaps(project: Project, name: str, plan: Plan) -> None:
    """A partition that had no table yet leaves a gap, in which the earlier spans of a large file may have stood."""
    dataset, last_seen = project.dataset(name), {}
    for before, entry in pairwise([None, *plan.entries().values()]):
        assert entry
        spans, first_free = plan.spans(entry), key_number(before.key) + 1 if before else 1
        if spans and first_free < key_number(entry.key):
            first: Span = spans[0]
            parts = split(
                first.file, project.root, dataset, dataset.partition_size, project.state_dir, last_seen.get(first.file)
            )
            if missed := list(takewhile(lambda span, first=first: not span.last and span != first, parts)):
                plan.append(f"{entry.key.rpartition('-')[0]}-{first_free:06}", 1, missed)
        last_seen |= {span.file: span for span in spans}
