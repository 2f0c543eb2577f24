"""A dataset's definition: the settings that its tables depend on, and a fingerprint for each table."""

from dataclasses import asdict, dataclass, field
from typing import Any

from pagemill.digest import digest
from pagemill.store.dataset import DatasetStore
from pagemill.store.footer import FORMAT_VERSION, check_format


@dataclass(frozen=True)
class Definition:
    parts: dict[str, dict[str, str]]  # for each table in order, the digest of each setting that it depends on
    settings: dict[str, Any]
    servers: dict[str, dict[str, Any]]
    generation: int = 1
    backfills: list[str] = field(default_factory=list)  # the latest that have started under it or an earlier one
    format_version: int = FORMAT_VERSION  # of all its tables

    @property
    def tables(self) -> dict[str, str]:
        """Each table's fingerprint takes in those of the tables before it."""
        fingerprints, last = {}, ""
        for table, parts in self.parts.items():
            fingerprints[table] = last = digest(last, table, sorted(parts.items()))
        return fingerprints

    def changed_tables(self, earlier: "Definition") -> list[str]:
        """A table that the earlier one lacks is only new."""
        before = earlier.tables
        return [table for table, fingerprint in self.tables.items() if before.get(table, fingerprint) != fingerprint]

    def changed_keys(self, earlier: "Definition") -> list[str]:
        ours, theirs = (
            {pair for parts in definition.parts.values() for pair in parts.items()} for definition in (self, earlier)
        )
        return sorted({key for key, _ in ours ^ theirs})


def _file(store: DatasetStore, generation: int | None) -> str:
    return store.place("definition.json", generation)


def stored_definition(store: DatasetStore, generation: int | None = None) -> Definition | None:
    stored = store.files.read_json(_file(store, generation))
    if stored is None:
        return None
    check_format(stored["format_version"], store.files.url(_file(store, generation)))
    return Definition(**stored)


def save_definition(store: DatasetStore, definition: Definition, generation: int | None = None) -> None:
    store.files.write_json(_file(store, generation), asdict(definition))
