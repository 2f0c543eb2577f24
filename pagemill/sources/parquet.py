"""Parquet files, read a row group at a time."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from pagemill.errors import ItemError
from pagemill.sources.source import Part
from pagemill.sources.table import Place, Row

_BATCH_ROWS = 32
_REGROUPED_ROWS = 256
_MOST_SPANS_IN_GROUP = 8


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError) as error:
        if getattr(error, "errno", None) or isinstance(error, MemoryError):
            raise
        raise ItemError(f"the Parquet data is cut short or corrupt ({str(error).strip()[:120]})") from None


def _to_microseconds(batch: pa.RecordBatch) -> pa.RecordBatch:
    """Python's datetime has no nanoseconds."""
    fields = [
        field.with_type(pa.timestamp("us", field.type.tz)) if pa.types.is_timestamp(field.type) else field
        for field in batch.schema
    ]
    return batch.cast(pa.schema(fields), safe=False)


def _values(batch: pa.RecordBatch) -> list[dict[str, Any] | ItemError]:
    try:
        return batch.to_pylist()
    except (ValueError, OverflowError) as error:
        if len(batch) == 1:
            return [ItemError(f"a value in the row cannot be read ({str(error)[:120]})")]
        return [values for n in range(len(batch)) for values in _values(batch.slice(n, 1))]


class Parquet:
    unit = "row"

    def __init__(self, part: Part) -> None:
        self._part = part
        self._chosen: list[str] | None = None
        with part.open() as stream, _decoding():
            file = pq.ParquetFile(stream)
            self._metadata, self._schema = file.metadata, file.schema_arrow
        self._group_rows = [self._metadata.row_group(n).num_rows for n in range(self._metadata.num_row_groups)]

    def columns(self, wanted: Sequence[str] = ()) -> list[str]:
        return self._schema.names

    def binary_columns(self) -> list[str]:
        return [field.name for field in self._schema if "binary" in str(field.type)]

    def places(self, start: Place | None = None) -> Iterator[Place]:
        return (Place(n, n, n - 1) for n in range(start.number if start else 1, sum(self._group_rows) + 1))

    def _batches(self, group: int) -> Iterator[pa.RecordBatch]:
        with self._part.open() as stream, _decoding():
            file = pq.ParquetFile(stream, metadata=self._metadata, buffer_size=1 << 20, pre_buffer=False)
            yield from file.iter_batches(_BATCH_ROWS, [group], self._chosen, use_threads=False)

    def _group(self, group: int, skip: int) -> Iterator[dict[str, Any] | ItemError]:
        seen = 0
        try:
            for batch in self._batches(group):
                if seen + len(batch) > skip:
                    yield from _values(_to_microseconds(batch.slice(max(0, skip - seen))))
                seen += len(batch)
            if seen < self._group_rows[group]:
                raise ItemError("the row group holds fewer rows than the footer says")
        except ItemError as error:
            yield from (error for _ in range(max(seen, skip), self._group_rows[group]))

    def rows(self, start: Place | None = None) -> Iterator[Row]:
        places, skip = self.places(start), start.offset if start else 0
        for group, size in enumerate(self._group_rows):
            if skip < size:
                yield from ((place, values) for values, place in zip(self._group(group, skip), places, strict=False))
            skip = max(0, skip - size)

    def narrowed(self, choose: Callable[[list[str]], list[str]], span_rows: int | None = None) -> "Parquet":
        """A row group is read from its start, so one that holds many spans is spooled as small ones."""
        self._chosen = columns = choose(self.columns())
        if not span_rows or max(self._group_rows) <= _MOST_SPANS_IN_GROUP * max(span_rows, _REGROUPED_ROWS):
            return self

        def write(folder: Path) -> None:
            schema = pa.schema([self._schema.field(name) for name in columns])
            with pq.ParquetWriter(folder / "data", schema) as writer:
                held: list[pa.RecordBatch] = []
                for group in range(len(self._group_rows)):
                    for batch in self._batches(group):
                        held.append(batch.select(columns))
                        if len(held) * _BATCH_ROWS >= _REGROUPED_ROWS:
                            writer.write_table(pa.Table.from_batches(held))
                            held = []
                writer.write_table(pa.Table.from_batches(held, schema))

        try:
            path = self._part.spooled(("regroup", columns), write) / "data"
        except ItemError:
            return self  # read in place, so that only the damaged rows fail
        return Parquet(Part(self._part.source, lambda: path.open("rb"), (str(path),)))
