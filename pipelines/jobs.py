"""A dataset's jobs: one takes a partition through its tables, one writes the report, and one plans a large source."""

from typing import Any

import dagster as dg

from pagemill.store.planner import extend_plan
from pagemill.text import counted

from ..assets.names import Names
from ..assets.step import Step, resource_keys
from .partitions import sync_partitions

_FIRST = {"dagster/priority": "10"}  # or it would wait behind a whole backfill


def pipeline_job(names: Names) -> Any:
    return dg.define_asset_job(
        names.part("pipeline"),
        dg.AssetSelection.assets(*names.tables.values()),
        description=f"Takes one partition of {names.dataset} through all its tables.",
        executor_def=dg.in_process_executor,
    )


def report_job(names: Names) -> Any:
    return dg.define_asset_job(
        names.part("report"),
        dg.AssetSelection.assets(names.asset("report")),
        description=f"Writes the report of {names.dataset}.",
        executor_def=dg.in_process_executor,
        run_tags=_FIRST,
    )


def plan_job(names: Names) -> dg.JobDefinition:
    @dg.op(name=names.part("list_source"), required_resource_keys=resource_keys(names, "store"))
    def list_source(context: dg.OpExecutionContext) -> None:
        step, name = Step(context, names), names.dataset
        with step.plain_failures():
            planned = sum(1 for _ in extend_plan(step.project, name, step.project.dataset(name).settle_s))
            sync_partitions(context.instance, step.names)
        context.log.info(f"Planned {counted(planned, 'partition')}, new or revised.")

    @dg.job(
        name=names.part("plan"),
        description=f"Turns the files of {names.dataset} into partitions. Its sensor launches it for a large source.",
        executor_def=dg.in_process_executor,
        run_tags=_FIRST | {"dagster/max_retries": "0"},
    )
    def plan() -> None:
        list_source()

    return plan
