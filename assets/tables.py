"""What the partitioned assets share: their declaration, their metadata and how they fail."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import dagster as dg
import pyarrow as pa
from dagster._core.execution.backfill import BulkActionStatus

from pagemill.errors import PagemillError, ServerError, UsageError
from pagemill.project.model import Project
from pagemill.stages.registry import STAGES
from pagemill.stages.work import Work
from pagemill.store.display import markdown_preview

from ..resources import tags
from ..resources.store import StoreResource
from ..resources.vllm import VllmResource
from .checks import partition_check_specs, partition_checks
from .names import asset_key, dagster_name, partitions

warnings.filterwarnings("ignore", "Specifying a partitions_def on an AssetCheckSpec")


@dataclass(frozen=True)
class Partition:
    """What an asset is given."""

    work: Work
    key: str

    def materialize(self, table: str) -> dg.MaterializeResult:
        """Builds the table's file unless it is current."""
        built, store = self.work.build(table, self.key), self.work.store
        rows = store.read(table, self.key) if built.rows is None else built.rows
        return dg.MaterializeResult(
            metadata={
                "dagster/partition_row_count": built.footer.rows,
                "dagster/uri": store.files.url(store.file(table, self.key)),
                "already_current": built.rows is None,
                **{f"status/{status}": count for status, count in built.footer.summary.get("statuses", {}).items()},
                "preview": dg.MetadataValue.md(markdown_preview(rows)),
            },
            data_version=dg.DataVersion(built.footer.stamp),
            check_results=partition_checks(self.work, table, self.key),
        )


TableFunction = Callable[[Partition], dg.MaterializeResult]


def table_asset(project: Project, name: str, function: TableFunction) -> dg.AssetsDefinition:
    """The function has its table's name, and its docstring is the description."""
    table = function.__name__
    upstream = STAGES[table].upstream(project.dataset(name))

    @dg.asset(
        key=asset_key(project, name, table),
        description=function.__doc__,
        deps=[asset_key(project, name, upstream)] if upstream else [],
        partitions_def=partitions(project, name),
        group_name=dagster_name(name),
        kinds={"parquet", *(["vllm"] if table == "extractions" else [])},
        metadata={
            "dagster/column_schema": _column_schema(STAGES[table].schema(project, name)),
            "dagster/table_name": f"{name}.{table}",
        },
        check_specs=partition_check_specs(project, name, table),
    )
    def asset(context: dg.AssetExecutionContext, store: StoreResource, vllm: VllmResource) -> dg.MaterializeResult:
        with plain_failures(context):
            return function(Partition(store.work(context, name, vllm), context.partition_key))

    return asset


def _column_schema(schema: pa.Schema) -> dg.TableSchema:
    described = ((field, (field.metadata or {}).get(b"description", b"").decode()) for field in schema)
    return dg.TableSchema([dg.TableColumn(field.name, str(field.type), text or None) for field, text in described])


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
