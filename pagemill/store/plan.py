"""The append-only plan: `plan/KEY.REVISION.ITEMS.DIGEST.json` lists the spans of a partition.

The name carries what a listing needs, so that no entry is opened to learn where a dataset stands.
"""

from collections.abc import Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, datetime

from pagemill.digest import digest
from pagemill.sources.model import SourceFile, Span
from pagemill.store.dataset import DatasetStore
from pagemill.store.footer import FORMAT_VERSION, check_format


@dataclass(frozen=True, slots=True)
class Entry:
    key: str
    revision: int
    items: int
    digest: str

    @property
    def file_name(self) -> str:
        return f"{self.key}.{self.revision}.{self.items}.{self.digest}.json"

    @classmethod
    def parse(cls, file_name: str) -> "Entry | None":
        match file_name.split("."):
            case [key, revision, items, spans, "json"] if revision.isdigit() and items.isdigit():
                return cls(key, int(revision), int(items), spans)
        return None


def new_key(number: int) -> str:
    return f"{datetime.now(UTC):%Y-%m-%d}-{number:06}"


def key_number(key: str) -> int:
    return int(key.rpartition("-")[2])


class Plan:
    def __init__(self, store: DatasetStore) -> None:
        self._files, self._place = store.files, store.place("plan")

    def entries(self, prefix: str = "") -> dict[str, Entry]:
        """The last revision of each partition whose key begins so, oldest partition first."""
        names = (name for name in self._files.names(self._place) if name.startswith(prefix))
        found = sorted(filter(None, map(Entry.parse, names)), key=lambda entry: (key_number(entry.key), entry.revision))
        return {entry.key: entry for entry in found}

    def latest(self) -> Iterator[Entry]:
        """The entries as they are when the first is asked for."""
        yield from self.entries().values()

    def spans(self, entry: Entry) -> list[Span]:
        file = f"{self._place}/{entry.file_name}"
        stored = self._files.read_json(file)
        check_format(stored["format_version"], self._files.url(file))
        return [Span(**span | {"file": SourceFile(**span["file"])}) for span in stored["spans"]]

    def append(self, key: str, revision: int, spans: list[Span], write: bool = True) -> Entry:
        listed = [asdict(span) for span in spans]
        entry = Entry(key, revision, sum(span.items for span in spans), digest(listed)[:16])
        if write:
            self._files.write_json(
                f"{self._place}/{entry.file_name}", {"format_version": FORMAT_VERSION, "spans": listed}
            )
        return entry
