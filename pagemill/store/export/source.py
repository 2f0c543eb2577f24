"""The table that is exported."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pagemill.digest import digest
from pagemill.errors import PagemillError, UsageError
from pagemill.project.model import Project, suggestion
from pagemill.store.dataset import DatasetStore

Rows = list[dict[str, Any]]
BATCH_ROWS = 256


@dataclass(frozen=True)
class Part:
    partition: str
    stamp: str  # changes with the file's rows or its definition
    rows: int
    read: Callable[[], Iterator[pa.RecordBatch]]  # a few hundred rows at a time


@dataclass(frozen=True)
class Source:
    dataset: str
    table: str
    schema: pa.Schema
    parts: list[Part]

    @property
    def name(self) -> str:
        return f"{self.dataset}.{self.table}"

    def batches(self) -> Iterator[Rows]:
        return (batch.to_pylist() for part in self.parts for batch in part.read())

    def only(self, columns: Sequence[str]) -> "Source":
        """These columns, in this order. As in SQL, letter case does not count."""
        known = {name.lower(): name for name in self.schema.names}
        if unknown := next((name for name in columns if name.lower() not in known), None):
            raise UsageError(f"{self.name} has no column `{unknown}`; {suggestion(unknown, self.schema.names)}")
        names = list(dict.fromkeys(known[name.lower()] for name in columns))

        def narrowed(part: Part) -> Part:
            stamp = digest(part.stamp, names)
            return replace(part, stamp=stamp, read=lambda: (batch.select(names) for batch in part.read()))

        return replace(self, schema=pa.schema(map(self.schema.field, names)), parts=list(map(narrowed, self.parts)))


def _damaged(store: DatasetStore, table: str, key: str) -> PagemillError:
    where = store.files.url(store.file(table, key))
    return PagemillError(f"{where} is damaged or is being made anew; finish `pagemill run`, then export again.")


def _read(store: DatasetStore, table: str, key: str, schema: pa.Schema) -> Iterator[pa.RecordBatch]:
    try:
        with store.files.open(store.file(table, key)) as stream, pq.ParquetFile(stream) as parquet:
            if not parquet.schema_arrow.equals(schema):
                raise _damaged(store, table, key)
            yield from parquet.iter_batches(BATCH_ROWS, use_threads=False)
    except (OSError, pa.ArrowInvalid) as error:
        raise _damaged(store, table, key) from error


def open_source(project: Project, name: str, schemas: Mapping[str, pa.Schema], table: str | None = None) -> Source:
    """`schemas` has each of the dataset's tables. `table` defaults to records, or to markdown for OCR."""
    dataset, store = project.dataset(name), DatasetStore(project, name)
    table, known = (table or dataset.chain[-1]).lower(), list(schemas)
    if table not in known:
        advice = suggestion(table, known)
        raise UsageError(f"The dataset {name} has no table `{table}` (for Postgres's, use --pg-table); {advice}")
    keys, footers = store.keys(table), store.footers(table)
    if not keys:
        if not store.keys(dataset.chain[-1]):
            raise PagemillError(f"The dataset {name} has no {table} yet; `pagemill run {name}` makes them.")
        return Source(name, table, schemas[table], [])
    # Passing over a damaged file would lose its rows in silence, and delete them from Postgres.
    if damaged := [key for key in keys if key not in footers]:
        raise _damaged(store, table, damaged[0])
    # The files say what the columns are, as the project file may have changed since they were written.
    with store.files.open(store.file(table, keys[0])) as stream:
        schema = pq.read_schema(stream)
    parts = [
        Part(key, digest(footer.settings, footer.stamp), footer.rows, partial(_read, store, table, key, schema))
        for key, footer in footers.items()
    ]
    return Source(name, table, schema, parts)
