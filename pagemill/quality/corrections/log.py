"""The append-only log of verdicts: `corrections/PARTITION/NUMBER-TOKEN.jsonl`.

Each write is a new file, so writers on any number of machines need no lock. Its number is one more than the highest
that the writer saw, so the order does not depend on clocks.
"""

import json
import secrets
from collections import defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, field, fields
from datetime import UTC, datetime
from enum import StrEnum
from functools import lru_cache
from typing import Any

from pagemill.digest import digest
from pagemill.errors import PagemillError
from pagemill.quality.corrections.anchors import Anchor
from pagemill.rows import ReviewRow
from pagemill.store.dataset import DatasetStore
from pagemill.store.files import Folder
from pagemill.store.footer import FORMAT_VERSION, check_format
from pagemill.tasks.schema.text import Path

_SUFFIX = ".jsonl"


class Kind(StrEnum):
    ACCEPT = "accept"
    CORRECT = "correct"
    ABSENT = "absent"
    UNSURE = "unsure"  # An audit's draw that was passed over. It counts as wrong, and settles nothing.


def _token() -> str:
    return secrets.token_hex(8)


def _now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True, slots=True, kw_only=True)
class Verdict:
    """A person's word on one value. `index`, `field` and `path` say where the value stood then."""

    token: str = field(default_factory=_token)
    at: str = field(default_factory=_now)
    kind: Kind
    partition: str
    id: str
    source: str
    url: str | None
    index: int
    field: str
    said: Any  # by the model
    value: Any  # the right one
    path: Path  # in the model's reply
    anchors: tuple[Anchor, ...] = ()  # one for each list on that path
    input_digest: str | None
    capture_digest: str | None  # of the page's bytes, which another converter leaves as they are
    output_digest: str
    replaces: tuple[str, ...] = ()  # the tokens of earlier verdicts
    drawn: tuple[Path, ...] = ()  # what an audit drew at random: () for this value, or the paths of parts of it

    @property
    def audit(self) -> bool:
        return bool(self.drawn)


@dataclass(frozen=True, slots=True, kw_only=True)
class Dismissal:
    """A person has seen a row of `review` that no verdict can answer, such as a flagged page."""

    token: str = field(default_factory=_token)
    at: str = field(default_factory=_now)
    partition: str
    id: str
    dismisses: str  # its `doubt_key`


@dataclass(frozen=True, slots=True, kw_only=True)
class Undo:
    at: str = field(default_factory=_now)
    partition: str
    undoes: str


Entry = Verdict | Dismissal | Undo


def doubt_key(row: ReviewRow) -> str:
    return digest(row.id, row.index, row.field, row.reason, row.context)


def _folder(store: DatasetStore, key: str) -> str:
    return f"{store.place('corrections')}/{key}"


def _names(store: DatasetStore, key: str) -> list[str]:
    names = store.files.names(_folder(store, key))
    return [name for name in names if name.endswith(_SUFFIX) and name.partition("-")[0].isdigit()]


def judged_partitions(store: DatasetStore) -> list[str]:
    return store.files.names(store.place("corrections"))


def with_log(stamp: str, store: DatasetStore, key: str) -> str:
    """For the `inputs` of a stage that reads verdicts. It opens no file, and with no verdict the stamp is unchanged."""
    return digest(stamp, names) if (names := _names(store, key)) else stamp


def append(store: DatasetStore, entries: Iterable[Entry]) -> None:
    lines = defaultdict(list)
    for entry in entries:
        lines[entry.partition].append(json.dumps({"format_version": FORMAT_VERSION} | asdict(entry)) + "\n")
    for key, written in lines.items():
        number = max((int(name.partition("-")[0]) for name in _names(store, key)), default=0) + 1
        name = f"{number:08}-{secrets.token_hex(6)}{_SUFFIX}"
        store.files.write(f"{_folder(store, key)}/{name}", "".join(written).encode())


def in_force(store: DatasetStore, key: str | None = None) -> list[Verdict | Dismissal]:
    """Of one partition or of all, oldest first within each, less those that were undone."""
    keys = judged_partitions(store) if key is None else [key]
    with ThreadPoolExecutor(32) as threads:
        each = map if store.files.is_local else threads.map
        listed = zip(keys, each(lambda one: _names(store, one), keys), strict=True)
        files = [f"{_folder(store, one)}/{name}" for one, names in listed for name in names]
        root = store.files.url("")
        entries = [entry for found in each(lambda file: _entries(root, file), files) for entry in found]
    undone = {entry.undoes for entry in entries if isinstance(entry, Undo)}
    return [entry for entry in entries if not isinstance(entry, Undo) and entry.token not in undone]


def dismissed(store: DatasetStore, key: str) -> set[str]:
    return {entry.dismisses for entry in in_force(store, key) if isinstance(entry, Dismissal)}


def standing_verdicts(store: DatasetStore, key: str | None = None) -> list[Verdict]:
    """Those in force that no later one has replaced."""
    given = [entry for entry in in_force(store, key) if isinstance(entry, Verdict)]
    replaced = {token for verdict in given for token in verdict.replaces}
    # Two writers that did not see each other may both have judged a value. The later one stands.
    latest = {(one.id, one.output_digest, one.path): one for one in given if one.token not in replaced}
    return [one for one in given if latest.get((one.id, one.output_digest, one.path)) is one]


def by_item(verdicts: Iterable[Verdict]) -> dict[str, list[Verdict]]:
    grouped = defaultdict(list)
    for verdict in verdicts:
        grouped[verdict.id].append(verdict)
    return dict(grouped)


@lru_cache(maxsize=100_000)  # A file of the log never changes.
def _entries(root: str, file: str) -> Sequence[Entry]:
    files = Folder(root)
    try:
        return [_entry(json.loads(line), files.url(file)) for line in files.read(file).splitlines() if line.strip()]
    except (ValueError, TypeError, KeyError) as error:
        raise PagemillError(f"{files.url(file)} is damaged ({error}); restore it from a backup.") from error


def _entry(stored: dict[str, Any], where: str) -> Entry:
    check_format(stored["format_version"], where)
    kind = Undo if "undoes" in stored else Dismissal if "dismisses" in stored else Verdict
    values = {known.name: stored[known.name] for known in fields(kind)}
    if kind is Verdict:
        values |= {"kind": Kind(values["kind"]), "path": tuple(values["path"]), "replaces": tuple(values["replaces"])}
        values["anchors"] = tuple(Anchor(**anchor) for anchor in values["anchors"])
        values["drawn"] = tuple(map(tuple, values["drawn"]))
    return kind(**values)
