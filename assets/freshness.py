"""Green means current: a partition shows as materialized only while its file is what the project asks for now."""

import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor

import dagster as dg

from pagemill.stages.definition import wanted_definition
from pagemill.stages.work import Work
from pagemill.store.dataset import DatasetStore
from pagemill.store.plan import Entry

from ..resources.internals import last_settled_event, show_as_missing
from .metadata import materialization
from .names import Names

_AT_ONCE = 32


def show_moved_files(instance: dg.DagsterInstance, names: Names) -> None:
    """Shows as missing the partitions that have no file, as after a new generation has begun. It opens none."""
    store, assets = DatasetStore(names.project, names.dataset), names.own_tables
    last_event = last_settled_event(instance, assets.values())
    for table, asset in assets.items():
        show_as_missing(instance, asset, instance.get_materialized_partitions(asset) - {*store.keys(table)}, last_event)


def wanted_work(names: Names) -> Work:
    """Under the project file's definition, which the store may not have taken up."""
    return Work(names.project, names.dataset, wanted_definition(names.project, names.dataset, live_origin=True))


def show_freshness(
    instance: dg.DagsterInstance, names: Names, entries: list[Entry], budget_s: float, busy: Collection[str] = ()
) -> int:
    """Makes these partitions show what the store holds, and says how many of them it had time for.

    One that is `busy` is not turned green, as its run will do that.
    """
    work, assets, deadline = wanted_work(names), names.own_tables, time.monotonic() + budget_s
    last_event = last_settled_event(instance, assets.values())  # before any file is read, so that no later one is lost
    green = {table: instance.get_materialized_partitions(asset) for table, asset in assets.items()}
    outdated: dict[str, list[str]] = {table: [] for table in assets}
    done = 0
    with ThreadPoolExecutor(1 if work.store.files.is_local else _AT_ONCE) as threads:
        for entry, stale in zip(entries, threads.map(work.stale_tables, entries), strict=True):
            for table, asset in assets.items():
                if entry.key in green[table]:
                    outdated[table] += [entry.key] * (table in stale)
                elif table not in stale and entry.key not in busy and (footer := work.store.footer(table, entry.key)):
                    instance.report_runless_asset_event(materialization(asset, work, table, entry.key, footer))
            done += 1
            if time.monotonic() > deadline:
                threads.shutdown(cancel_futures=True)
                break
    for table, keys in outdated.items():
        show_as_missing(instance, assets[table], keys, last_event)
    return done
