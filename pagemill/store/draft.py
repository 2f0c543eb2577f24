"""A table's file while it is written, a batch at a time, so that it is never held whole."""

import hashlib
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pagemill.store.footer import Footer
from pagemill.store.scratch_files import scratch_file

_GROUP_BYTES = 32 << 20


class Draft:
    """Its scratch file goes when it does."""

    def __init__(self, schema: pa.Schema, state_dir: Path) -> None:
        self._path, self._hash = scratch_file(state_dir, self), hashlib.sha256()
        self._writer = pq.ParquetWriter(self._path, schema, compression="zstd")
        self._waiting: list[pa.Table] = []
        self._waiting_bytes = 0

    def add(self, rows: pa.Table) -> None:
        for batch in rows.to_batches():
            self._hash.update(batch.serialize())
        self._waiting.append(rows)
        self._waiting_bytes += rows.nbytes
        if self._waiting_bytes >= _GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        waiting, self._waiting, self._waiting_bytes = self._waiting, [], 0
        if any(map(len, waiting)):  # Some readers fail on a row group of no rows.
            self._writer.write_table(pa.concat_tables(waiting))

    @property
    def stamp(self) -> str:
        """A digest of the rows, so that a file made again with the same ones leaves later tables current."""
        return self._hash.hexdigest()[:32]

    def finish(self, footer: Footer, notes: Mapping[bytes, bytes] | None = None) -> Path:
        self._flush()
        self._writer.add_key_value_metadata(footer.to_metadata() | dict(notes or {}))
        self._writer.close()
        return self._path
