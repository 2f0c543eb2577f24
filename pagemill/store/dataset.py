"""The tables of one dataset: `STORE/DATASET/TABLE/PARTITION.parquet`."""

import fnmatch
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pyarrow as pa
import pyarrow.parquet as pq

from pagemill.errors import PagemillError
from pagemill.project.model import Project
from pagemill.store.draft import Draft
from pagemill.store.files import Folder
from pagemill.store.footer import Footer

CONVERSION = ("captures", "markdown")  # the tables that a dataset with `from` takes from its origin
_SUFFIX = ".parquet"
# Any other file in a table's folder is a stray, such as a copy or a file manager's own.
_KEY = "[0-9]" * 4 + "-" + "[0-9]" * 2 + "-" + "[0-9]" * 2 + "-" + "[0-9]" * 6
FILE_PATTERN = _KEY + _SUFFIX
_BATCH_ROWS = 16  # as one page may be 20 MB


class DatasetStore:
    """For a dataset with `from`, the plan, captures and markdown are those of its origin."""

    def __init__(self, project: Project, name: str) -> None:
        self.files = Folder(project.store_url)
        self.name, self.state_dir = name, project.state_dir
        self.origin = project.origin(name)

    def owner(self, table: str) -> str:
        return self.origin if table in (*CONVERSION, "plan") else self.name

    def place(self, table: str, generation: int | None = None) -> str:
        """The folder of a table, or of another part such as `plan` or `report`, relative to the store."""
        kept = "" if generation is None else f"generations/{generation}/"
        return f"{self.owner(table)}/{kept}{table}"

    def file(self, table: str, key: str, generation: int | None = None) -> str:
        return f"{self.place(table, generation)}/{key}{_SUFFIX}"

    def report_file(self, suffix: str = "html") -> str:
        return f"{self.place('report')}/report.{suffix}"

    def has_report(self) -> bool:
        folder, _, name = self.report_file().rpartition("/")
        return name in self.files.names(folder)

    def keys(self, table: str, generation: int | None = None) -> list[str]:
        names = self.files.names(self.place(table, generation))
        return [name.removesuffix(_SUFFIX) for name in fnmatch.filter(names, FILE_PATTERN)]

    def generations(self, table: str = "definition") -> list[int]:
        """The numbers of the earlier generations of the dataset that owns this table."""
        return sorted(int(name) for name in self.files.names(f"{self.owner(table)}/generations") if name.isdigit())

    def metadata(self, table: str, key: str, generation: int | None = None) -> dict[bytes, bytes] | None:
        try:
            with self.files.open(self.file(table, key, generation)) as stream:
                return pq.read_metadata(stream).metadata
        except (FileNotFoundError, NotADirectoryError, pa.ArrowInvalid):
            return None

    def footer(self, table: str, key: str, generation: int | None = None) -> Footer | None:
        """None for a file that is missing or damaged: either way it must be made again."""
        where = self.files.url(self.file(table, key, generation))
        return Footer.from_metadata(self.metadata(table, key, generation), where)

    def schema(self, table: str, key: str, generation: int | None = None) -> pa.Schema:
        with self.files.open(self.file(table, key, generation)) as stream:
            return pq.read_schema(stream).remove_metadata()

    def footers(self, table: str) -> dict[str, Footer]:
        keys = self.keys(table)
        with ThreadPoolExecutor(1 if self.files.is_local else 32) as threads:
            found = threads.map(lambda key: self.footer(table, key), keys)
            return {key: footer for key, footer in zip(keys, found, strict=True) if footer}

    @contextmanager
    def parquet(self, table: str, key: str, generation: int | None = None) -> Iterator[pq.ParquetFile]:
        file = self.file(table, key, generation)
        source = self.files.path(file) if self.files.is_local else pa.BufferReader(self.files.read(file))
        try:
            with pq.ParquetFile(source) as parquet:
                yield parquet
        except (pa.ArrowInvalid, OSError) as error:
            if getattr(error, "errno", None):  # The system's fault, and not the file's.
                raise
            raise PagemillError(f"{self.files.url(file)} is damaged; delete it and run again.") from error

    def read(self, table: str, key: str, columns: list[str] | None = None, generation: int | None = None) -> pa.Table:
        with self.parquet(table, key, generation) as parquet:
            return parquet.read(columns, use_threads=False).replace_schema_metadata()

    def batches(
        self, table: str, key: str, columns: list[str] | None = None, generation: int | None = None
    ) -> Iterator[pa.Table]:
        """A few rows at a time."""
        with self.parquet(table, key, generation) as parquet:
            for group in range(parquet.num_row_groups):
                for batch in parquet.iter_batches(_BATCH_ROWS, [group], columns, use_threads=False):
                    yield pa.table(batch).replace_schema_metadata()

    def write(self, table: str, key: str, rows: pa.Table, footer: Footer) -> None:
        draft = Draft(rows.schema, self.state_dir)
        draft.add(rows)
        self.files.put(self.file(table, key), draft.finish(footer))
