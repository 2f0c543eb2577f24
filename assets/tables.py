"""What the partitioned assets share: their declaration, and the steps around making a file."""

import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import dagster as dg

from pagemill.stages.registry import STAGES
from pagemill.stages.remaking import take_corrections
from pagemill.store.locks import lock

from .checks import partition_check_specs, partition_checks
from .links import link
from .metadata import column_schema, materialization, partition_metadata, totals
from .names import Names
from .redo import RedoConfig, how_to_redo
from .step import Step, resource_keys
from .turns import finish_earlier_phases

warnings.filterwarnings("ignore", "Specifying a partitions_def on an AssetCheckSpec")


@dataclass(frozen=True)
class Partition:
    """What an asset is given."""

    step: Step
    key: str

    def materialize(self, table: str) -> dg.MaterializeResult:
        """Builds the table's file unless it is current."""
        work = self.step.work
        finish_earlier_phases(self.step, table)
        built = work.build(table, self.key)
        return dg.MaterializeResult(
            metadata=partition_metadata(work, table, self.key, built.footer) | {"already_current": built.rows is None},
            data_version=dg.DataVersion(built.footer.stamp),
            check_results=partition_checks(self.step.names, work, table, self.key),
        )


TableFunction = Callable[[Partition], dg.MaterializeResult]


def _end_chain(step: Step, key: str, result: dg.MaterializeResult) -> Iterator[dg.MaterializeResult]:
    """The chain's last table shows the dataset's total. `review` and its kin come with it, selected or not."""
    work = step.work
    unselected = [
        materialization(asset, work, table, key, work.build(table, key).footer)
        for table, asset in step.names.tables.items()
        if table not in work.dataset.chain and asset not in step.selected
    ]
    for event in unselected:
        step.context.log_event(event)
    with lock(work.project, work.name, "total"):  # The UI shows the newest total, so no run may report in between.
        yield result._replace(metadata={**(result.metadata or {}), **totals(work)})


def table_asset(names: Names, function: TableFunction) -> dg.AssetsDefinition:
    """The function has its table's name, and its docstring is the description."""
    table, dataset = function.__name__, names.project.dataset(names.dataset)
    upstream, takes_redo = STAGES[table].upstream(dataset), table == dataset.status_table

    @dg.asset(
        key=names.asset(table),
        description=f"{function.__doc__}\n\n{how_to_redo(names.asset(table))}" if takes_redo else function.__doc__,
        deps=[names.asset(upstream)] if upstream else [],
        partitions_def=names.partitions,
        group_name=names.group,
        kinds={"parquet", *(["vllm"] if table == "extractions" else [])},
        metadata={
            "dagster/column_schema": column_schema(STAGES[table].schema(names.project, names.dataset)),
            "dagster/table_name": f"{names.dataset}.{table}",
            **(link(names, "report") | link(names, "review") if table in (dataset.chain[-1], "review") else {}),
        },
        check_specs=partition_check_specs(names, table),
        config_schema=RedoConfig.to_fields_dict() if takes_redo else None,
        required_resource_keys=resource_keys(names, "store", "vllm"),
        # The rows are in the store, so no I/O manager is given anything.
        dagster_type=dg.Nothing,  # pyright: ignore[reportArgumentType]
    )
    def asset(context: dg.AssetExecutionContext):  # noqa: ANN202 (Dagster refuses a generator's annotation)
        step, key = Step(context, names), context.partition_key
        with step.plain_failures():
            if takes_redo:
                RedoConfig(**context.op_execution_context.op_config).mark(step.work, key)
            if table == "extractions" and step.work.dataset.templates:
                take_corrections(step.work)
            result = function(Partition(step, key))
            yield from _end_chain(step, key, result) if table == dataset.chain[-1] else [result]

    return asset
