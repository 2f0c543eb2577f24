"""The tables in DuckDB, as DATASET.TABLE."""

from collections.abc import Iterable

import duckdb
import pyarrow as pa

from pagemill.convert.html.address import HOME_PAGE
from pagemill.project.model import Project
from pagemill.sources.settings import Wanted
from pagemill.stages.base import Stage
from pagemill.stages.registry import stages_of
from pagemill.stages.upgrade import needs_upgrade
from pagemill.store.columns import schema_of
from pagemill.store.dataset import DatasetStore
from pagemill.store.files import Folder
from pagemill.store.sql import identifier, scan, store_connection


def connect(project: Project, datasets: Iterable[str] | None = None) -> duckdb.DuckDBPyConnection:
    """A table with no file yet is there, and empty."""
    connection = store_connection(Folder(project.store_url))
    for name in project.settings.datasets if datasets is None else datasets:
        _add_dataset(connection, project, DatasetStore(project, name))
    return connection


def _add_dataset(connection: duckdb.DuckDBPyConnection, project: Project, store: DatasetStore) -> None:
    dataset, schema = project.dataset(store.name), f"memory.{identifier(store.name)}"
    connection.execute(f"CREATE SCHEMA IF NOT EXISTS {schema}")
    for table, stage in stages_of(dataset).items():
        connection.execute(f"CREATE VIEW {schema}.{table} AS {_rows(connection, project, store, stage)}")
        for number in store.generations(table):
            if store.keys(table, number):
                connection.execute(f"CREATE VIEW {schema}.{table}_g{number} AS FROM {scan(store, table, number)}")
    if dataset.wanted is Wanted.PAGES and "records" in dataset.chain:
        connection.execute(f"CREATE VIEW {schema}.latest AS {_latest(schema)}")


def _rows(connection: duckdb.DuckDBPyConnection, project: Project, store: DatasetStore, stage: Stage) -> str:
    def no_rows(columns: pa.Schema) -> str:
        connection.register(f"_empty_{store.name}_{stage.name}", columns.empty_table())
        return "FROM " + identifier(f"_empty_{store.name}_{stage.name}")

    if not store.keys(stage.name):
        return no_rows(stage.schema(project, store.name))
    if needs_upgrade(DatasetStore(project, store.owner(stage.name))):  # A query changes nothing in the store.
        files = scan(store, stage.name, options=", union_by_name = true")
        return f"{no_rows(schema_of(stage.row_type))} UNION ALL BY NAME FROM {files}"
    return f"FROM {scan(store, stage.name)}"


def _latest(schema: str) -> str:
    """The records of each address's newest valid capture, beside what became of its newest capture of all."""
    # Some shops name their home page on every page, so files that name one are not taken for visits to it.
    url = f"""if(c."offset" IS NULL AND regexp_full_match(c.url, '{HOME_PAGE}'), NULL, c.url)"""
    return f"""
        WITH visits AS (
            SELECT coalesce({url}, c.source || coalesce('#' || c."offset", '')) AS address, c.id, c.fetched_at,
                   c.http_status, e.input_digest, e.status, e.error, e.status IN ('valid', 'no_record') AS good
            FROM {schema}.extractions e JOIN {schema}.captures c ON c.id = e.capture_id
            -- A revisit that gave no row of its own only says that the page is unchanged.
            WHERE NOT (e.status = 'skipped' AND coalesce(c.error, '') ILIKE '%revisit%')
        ), texts AS (
            SELECT address, id, fetched_at, sum(hash(input_digest)) AS text,
                   id IN (SELECT _capture_id FROM {schema}.records WHERE _corrected NOT NULL) AS corrected
            FROM visits WHERE good GROUP BY address, id, fetched_at
        ), best AS (
            -- A person's corrections hold for as long as the page says the same.
            SELECT address, id FROM (
                FROM texts
                QUALIFY text = first(text) OVER (PARTITION BY address ORDER BY fetched_at DESC NULLS LAST, id)
            ) QUALIFY
                row_number() OVER (PARTITION BY address ORDER BY corrected DESC, fetched_at DESC NULLS LAST, id) = 1
        ), newest AS (
            SELECT * FROM visits
            QUALIFY row_number() OVER (PARTITION BY address ORDER BY fetched_at DESC NULLS LAST, good DESC, id) = 1
        )
        SELECT r.*, NOT newest.good AS _stale, newest.fetched_at AS _last_fetched_at, newest.status AS _last_status,
               newest.http_status AS _last_http_status, newest.error AS _last_error
        FROM {schema}.records r JOIN best ON best.id = r._capture_id JOIN newest ON newest.address = best.address
    """
