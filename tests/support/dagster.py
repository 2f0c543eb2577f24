"""A project's definitions on an instance, driven in this process as the daemon would."""

import os
import time

import dagster as dg
from dagster._core.execution.backfill import PartitionBackfill

from pagemill.pipelines.definitions import build_defs

QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}


def settle(sandbox):
    """Makes the source's files old enough for a sensor. A file that has changed gets a time of its own."""
    for file in (sandbox.root / "crawl").iterdir():
        if (modified := file.stat().st_mtime) > 1.5e9:
            os.utime(file, (modified - 1e9, modified - 1e9))


def evaluate(definitions, instance, name, cursor=None):
    """A context makes its own instance Dagster's current one until it is closed, which must not wait for the GC."""
    if name.endswith("schedule"):
        with dg.build_schedule_context(instance, repository_def=definitions.get_repository_def()) as context:
            return definitions.resolve_schedule_def(name).evaluate_tick(context)
    with dg.build_sensor_context(instance_ref=instance.get_ref(), definitions=definitions, cursor=cursor) as context:
        return definitions.resolve_sensor_def(name).evaluate_tick(context)


def tick(sandbox, instance, name="pages_new_captures"):
    """The runs that a sensor or a schedule asks for."""
    return evaluate(build_defs(sandbox.project), instance, name).run_requests or []


def launch(sandbox, instance, key, job="pages_pipeline", config=None, **options):
    """As a person does in the UI."""
    found = build_defs(sandbox.project).resolve_job_def(job)
    return found.execute_in_process(QUIET | (config or {}), instance, partition_key=key, **options)


def green(instance, table, dataset="pages"):
    """The partitions that the UI shows as materialized."""
    keys, over = instance.get_dynamic_partitions(dataset), dg.DynamicPartitionsDefinition(name=dataset)
    statuses = instance.get_status_by_partition(dg.AssetKey([dataset, table]), keys, over) or {}
    return [key for key, status in statuses.items() if status and status.name == "MATERIALIZED"]


def add_backfill(definitions, instance, assets, name="backfill"):
    """Of all their partitions."""
    graph = definitions.resolve_asset_graph()
    made = PartitionBackfill.from_asset_partitions(
        name, graph, None, assets, time.time(), {}, instance, True, None, None, None
    )
    instance.add_backfill(made)
    return made
