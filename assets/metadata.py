"""What the UI shows of a table, and of each partition that is made."""

import os
from functools import lru_cache
from typing import Any

import dagster as dg
import pyarrow as pa
import pyarrow.parquet as pq

from pagemill.stages.work import Work
from pagemill.store.dataset import DatasetStore
from pagemill.store.display import markdown_preview
from pagemill.store.footer import Footer
from pagemill.text import counted

Metadata = dict[str, Any]
_PREVIEW_ROWS = 5


def _users_first(schema: pa.Schema) -> list[str]:
    """The user's fields come before Pagemill's, whose names begin with an underscore."""
    return sorted(schema.names, key=lambda name: name.startswith("_"))


def column_schema(schema: pa.Schema) -> dg.TableSchema:
    fields = map(schema.field, _users_first(schema))
    described = ((field, (field.metadata or {}).get(b"description", b"").decode()) for field in fields)
    return dg.TableSchema([dg.TableColumn(field.name, str(field.type), text or None) for field, text in described])


def partition_metadata(work: Work, table: str, key: str, footer: Footer) -> Metadata:
    store = work.store
    return {
        "dagster/partition_row_count": footer.rows,
        "dagster/uri": store.files.url(store.file(table, key)),
        **{f"status/{status}": count for status, count in footer.summary.get("statuses", {}).items()},
        "preview": dg.MetadataValue.md(_preview(store, table, key)),
    }


def _preview(store: DatasetStore, table: str, key: str) -> str:
    with store.files.open(store.file(table, key)) as stream, pq.ParquetFile(stream, pre_buffer=True) as parquet:
        columns = _users_first(parquet.schema_arrow)
        head = next(parquet.iter_batches(_PREVIEW_ROWS, use_threads=False), None)
    return markdown_preview(pa.Table.from_batches([head]).select(columns) if head else pa.table({}))


def totals(work: Work) -> Metadata:
    """Of the chain's last table, over all partitions."""
    store, table = work.store, work.dataset.chain[-1]
    keys = store.keys(table)
    found: Metadata = {"dagster/row_count": _total_rows(store, table, keys)}
    for number in reversed(store.generations(table)):
        if waiting := set(store.keys(table, number)).difference(keys):
            query = f'FROM "{store.name}".{table}_g{number}'
            return found | {
                "earlier_rows": f"{counted(len(waiting), 'partition')} made under an earlier definition "
                f"not yet replaced. Read the earlier rows with: pagemill sql '{query}'"
            }
    return found


def _total_rows(store: DatasetStore, table: str, keys: list[str]) -> int:
    if not store.files.is_local:
        return sum(footer.rows for footer in store.footers(table).values())
    paths = (store.files.path(store.file(table, key)) for key in keys)
    return sum(_rows_in(path, os.stat(path).st_mtime_ns) for path in paths)


@lru_cache(maxsize=100_000)
def _rows_in(path: str, version: int) -> int:
    """A long-lived worker counts after each partition, and must not open every file each time."""
    try:
        return pq.read_metadata(path).num_rows
    except pa.ArrowInvalid:  # It is damaged, and will be made again.
        return 0


def materialization(asset: dg.AssetKey, work: Work, table: str, key: str, footer: Footer) -> dg.AssetMaterialization:
    """For a file that no step of its own has made."""
    version = {"dagster/data_version": footer.stamp, "dagster/data_version_is_user_provided": "true"}
    metadata = partition_metadata(work, table, key, footer) | (totals(work) if table == work.dataset.chain[-1] else {})
    return dg.AssetMaterialization(asset, partition=key, metadata=metadata, tags=version)
