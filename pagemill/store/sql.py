"""DuckDB over the store, with tables named DATASET.TABLE."""

from collections.abc import Iterable

import duckdb
import pyarrow as pa

from pagemill.errors import UsageError
from pagemill.project.model import Project
from pagemill.store.columns import table_schema
from pagemill.store.dataset import DatasetStore
from pagemill.store.files import Folder


def identifier(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def literal(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def bare_connection() -> duckdb.DuckDBPyConnection:
    connection = duckdb.connect(config={"autoinstall_known_extensions": False})
    connection.execute("SET TimeZone = 'UTC'; SET enable_progress_bar = false")
    return connection


def query_error(error: duckdb.Error, what: str = "The query") -> UsageError:
    cause = " ".join(str(error).split("\n\n")[0].split())
    return UsageError(f"{what} failed: {cause}")


def scan(store: DatasetStore, table: str, generation: int | None = None, options: str = "") -> str:
    """The SQL that reads a table's files. It has at least one."""
    folder = store.files.url(store.place(table, generation))
    pattern = "".join(f"[{letter}]" if letter in "*?[" else letter for letter in folder) + "/*.parquet"
    return f"read_parquet({literal(pattern)}, hive_partitioning = false{options})"


def connect(project: Project, datasets: Iterable[str] | None = None) -> duckdb.DuckDBPyConnection:
    """A table with no file yet is there, and empty."""
    connection = bare_connection()
    if not (files := Folder(project.store_url)).is_local:
        connection.register_filesystem(files.fs)
    for name in project.settings.datasets if datasets is None else datasets:
        _add_dataset(connection, project, DatasetStore(project, name))
    return connection


def _add_dataset(connection: duckdb.DuckDBPyConnection, project: Project, store: DatasetStore) -> None:
    dataset, schema = project.dataset(store.name), f"memory.{identifier(store.name)}"
    connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
    for table in (*dataset.chain, "review"):
        if store.keys(table):
            source = scan(store, table)
        else:
            source = f"_empty_{store.name}_{table}"
            connection.register(source, pa.Table.from_pylist([], table_schema(project, store.name, table)))
            source = identifier(source)
        connection.execute(f"CREATE VIEW {schema}.{table} AS SELECT * FROM {source}")
        for number in store.generations(table):
            if store.keys(table, number):
                connection.execute(f"CREATE VIEW {schema}.{table}_g{number} AS FROM {scan(store, table, number)}")
    if dataset.task == "extract":
        connection.execute(f"CREATE VIEW {schema}.latest AS {_latest(schema)}")


def _latest(schema: str) -> str:
    """The records of each address's newest valid capture, beside what became of its newest capture of all."""
    return f"""
        WITH visits AS (
            SELECT coalesce(c.url, c.source || coalesce('#' || c."offset", '')) AS address, c.id, c.fetched_at,
                   c.http_status, e.status, e.error, e.status IN ('valid', 'no_record') AS good
            FROM {schema}.extractions e JOIN {schema}.captures c ON c.id = e.capture_id
            -- A revisit that gave no row of its own only says that the page is unchanged.
            WHERE NOT (e.status = 'skipped' AND coalesce(c.error, '') ILIKE '%revisit%')
        ), best AS (
            SELECT address, id, fetched_at FROM visits WHERE good
            QUALIFY row_number() OVER (PARTITION BY address ORDER BY fetched_at DESC NULLS LAST, id) = 1
        ), newest AS (
            SELECT * FROM visits
            QUALIFY row_number() OVER (PARTITION BY address ORDER BY fetched_at DESC NULLS LAST, good DESC, id) = 1
        )
        SELECT r.*, NOT newest.good AS _stale, newest.fetched_at AS _last_fetched_at, newest.status AS _last_status,
               newest.http_status AS _last_http_status, newest.error AS _last_error
        FROM {schema}.records r JOIN best ON best.id = r._capture_id JOIN newest ON newest.address = best.address
    """
