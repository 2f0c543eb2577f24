"""A table's file while it is written, a batch at a time, so that it is never held whole."""

import hashlib
import os
import tempfile
import weakref
from collections.abc import Mapping
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from pagemill.store.footer import Footer

_GROUP_BYTES = 32 << 20


class Draft:
    """Its scratch file goes when it does."""

    def __init__(self, schema: pa.Schema, state_dir: Path) -> None:
        (state_dir / "scratch").mkdir(parents=True, exist_ok=True)
        handle, path = tempfile.mkstemp(prefix=f"{os.getpid()}-", dir=state_dir / "scratch")
        os.close(handle)
        self._path, self._hash = Path(path), hashlib.sha256()
        weakref.finalize(self, self._path.unlink, missing_ok=True)
        self._writer = pq.ParquetWriter(path, schema, compression="zstd")
        self._waiting: list[pa.Table] = []

    def add(self, rows: pa.Table) -> None:
        for batch in rows.to_batches():
            self._hash.update(batch.serialize())
        self._waiting.append(rows)
        if sum(table.nbytes for table in self._waiting) >= _GROUP_BYTES:
            self._flush()

    def _flush(self) -> None:
        waiting, self._waiting = self._waiting, []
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
