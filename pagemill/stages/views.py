"""The tables in DuckDB, as DATASET.TABLE."""

from collections.abc import Iterable

import duckdb
import pyarrow as pa

from pagemill.project.model import Project
from pagemill.quality.corrections.log import judged_partitions
from pagemill.sources.settings import Wanted
from pagemill.stages.base import Stage
from pagemill.stages.latest import latest_sql
from pagemill.stages.registry import stages_of
from pagemill.stages.upgrade import needs_upgrade
from pagemill.store.columns import schema_of
from pagemill.store.dataset import DatasetStore
from pagemill.store.files import Folder
from pagemill.store.sql import identifier, scan, store_connection
from pagemill.tasks.registry import model_task_of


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
        correctable = model_task_of(dataset).record_columns() if judged_partitions(store) else ()
        columns = [column.name for column in correctable]
        connection.execute(f"CREATE VIEW {schema}.latest AS {latest_sql(schema, columns)}")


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
