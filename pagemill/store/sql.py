"""DuckDB over the files of the store."""

import duckdb

from pagemill.errors import UsageError
from pagemill.store.dataset import FILE_PATTERN, DatasetStore
from pagemill.store.files import Folder

PARTITION = "parse_filename(filename, true)"  # of a row of `scan`, with the option `filename`


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def bare_connection() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def store_connection(files: Folder) -> duckdb.DuckDBPyConnection:
    connection = bare_connection()
    if not files.is_local:
        connection.register_filesystem(files.fs)
    return connection


def query_error(error: duckdb.Error, what: str = "The query") -> UsageError:
    cause = " ".join(str(error).split("\n\n")[0].split())
    return UsageError(f"{what} failed: {cause}")


def scan(store: DatasetStore, table: str, generation: int | None = None, options: str = "") -> str:
    """The SQL that reads a table's files. It has at least one."""
    folder = store.files.url(store.place(table, generation))
    pattern = "".join(f"[{letter}]" if letter in "*?[" else letter for letter in folder) + f"/{FILE_PATTERN}"
    return f"read_parquet({literal(pattern)}, hive_partitioning = false{options})"
