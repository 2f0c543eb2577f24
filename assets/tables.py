"""What the partitioned assets share: their keys, partitions and metadata."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import Any

import dagster as dg
import pyarrow as pa
from dagster._core.execution.backfill import BulkActionStatus

from pagemill.errors import PagemillError, ServerError, UsageError
from pagemill.project.model import Project
from pagemill.stages.build import build
from pagemill.stages.work import CONVERSION, Work
from pagemill.store.columns import table_schema
from pagemill.store.display import markdown_preview

from ..resources import tags

warnings.filterwarnings("ignore", "Specifying a partitions_def on an AssetCheckSpec")


def dagster_name(dataset: str) -> str:
    return dataset.replace("-", "_")


def asset_key(project: Project, name: str, table: str) -> dg.AssetKey:
    return dg.AssetKey([project.origin(name) if table in CONVERSION else name, table])


def partitions(project: Project, name: str) -> dg.DynamicPartitionsDefinition:
    return dg.DynamicPartitionsDefinition(name=project.origin(name))


def _column_schema(schema: pa.Schema) -> dg.TableSchema:
    described = ((field, (field.metadata or {}).get(b"description", b"").decode()) for field in schema)
    return dg.TableSchema([dg.TableColumn(field.name, str(field.type), text or None) for field, text in described])


def table_asset(
    project: Project, name: str, table: str, description: str, checks: Iterable[dg.AssetCheckSpec]
) -> Callable[[Callable[..., Any]], dg.AssetsDefinition]:
    chain = project.dataset(name).chain
    return dg.asset(
        key=asset_key(project, name, table),
        description=description,
        deps=[asset_key(project, name, before) for before in chain[: chain.index(table)][-1:]],
        partitions_def=partitions(project, name),
        group_name=dagster_name(name),
        kinds={"parquet", *(["vllm"] if table == "extractions" else [])},
        metadata={
            "dagster/column_schema": _column_schema(table_schema(project, name, table)),
            "dagster/table_name": f"{name}.{table}",
        },
        check_specs=list(checks),
    )


@contextmanager
def plain_failures(context: dg.AssetExecutionContext) -> Iterator[None]:
    """A fault that every partition would meet stops the whole backfill, and is not tried again."""
    try:
        yield
    except (ServerError, UsageError) as error:
        instance, run = context.instance, context.run
        instance.add_run_tags(run.run_id, {"dagster/retry_on_asset_or_op_failure": "false"})
        backfill = instance.get_backfill(run.tags[tags.BACKFILL]) if tags.BACKFILL in run.tags else None
        if backfill and backfill.status is BulkActionStatus.REQUESTED:
            instance.update_backfill(backfill.with_status(BulkActionStatus.CANCELING))
        raise dg.Failure(str(error), allow_retries=False) from error
    except PagemillError as error:
        raise dg.Failure(str(error)) from error


def materialize(work: Work, table: str, key: str) -> dict[str, Any]:
    """Builds the file unless it is current, and gives its metadata."""
    built = build(work, table, key)
    metadata = {
        "dagster/partition_row_count": built.footer.rows,
        "dagster/uri": work.store.files.url(work.store.file(table, key)),
        "already_current": built.rows is None,
    } | {f"status/{status}": count for status, count in built.footer.summary.get("statuses", {}).items()}
    rows = work.store.read(table, key) if built.rows is None else built.rows
    return metadata | {"preview": dg.MetadataValue.md(markdown_preview(rows))}
