"""All that Pagemill takes from Dagster's private modules, each for want of a public way. The version is pinned."""

from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import UTC, datetime, timedelta

import dagster as dg
from dagster._core.execution.backfill import BulkActionsFilter, BulkActionStatus, PartitionBackfill
from dagster._core.launcher import CheckRunHealthResult, WorkerStatus
from dagster._core.storage.event_log import SqlEventLogStorage, SqlEventLogStorageTable
from dagster._grpc.types import ExecuteRunArgs
from dagster._serdes import unpack_value
from dagster._utils.interrupts import capture_interrupts, setup_interrupt_handlers
from dagster_shared.error import SerializableErrorInfo

__all__ = [
    "CheckRunHealthResult",
    "ExecuteRunArgs",
    "PartitionBackfill",
    "WorkerStatus",
    "capture_interrupts",
    "setup_interrupt_handlers",
    "unpack_value",
]

_UNDER_WAY = [BulkActionStatus.REQUESTED, BulkActionStatus.CANCELING, BulkActionStatus.FAILING]
_RECENT = timedelta(days=30)
_MOST_BACKFILLS = 10
_KEYS_AT_ONCE = 500


def cancel_backfill(instance: dg.DagsterInstance, backfill: PartitionBackfill, cause: str) -> None:
    if backfill.status is BulkActionStatus.REQUESTED:
        explain_backfill(instance, backfill.with_status(BulkActionStatus.CANCELING), cause)


def explain_backfill(instance: dg.DagsterInstance, backfill: PartitionBackfill, cause: str) -> None:
    """The UI shows it beside the backfill's status."""
    instance.update_backfill(backfill.with_error(SerializableErrorInfo(cause, [], None)))


def unexplained_backfills(instance: dg.DagsterInstance) -> list[PartitionBackfill]:
    """The latest that ended with failed runs. Dagster gives those no cause."""
    failed = BulkActionsFilter(statuses=[BulkActionStatus.COMPLETED_FAILED], created_after=datetime.now(UTC) - _RECENT)
    return [one for one in instance.get_backfills(failed, limit=_MOST_BACKFILLS) if not one.error]


def backfill_partitions(backfill: PartitionBackfill, asset: dg.AssetKey) -> list[str]:
    """The partitions of an asset that a backfill of assets is to make."""
    subsets = data.target_subset.partitions_subsets_by_asset_key if (data := backfill.asset_backfill_data) else {}
    return sorted(subsets[asset].get_partition_keys()) if asset in subsets else []


def last_settled_event(instance: dg.DagsterInstance, assets: Collection[dg.AssetKey]) -> int:
    """The id of the newest event that every backfill of these assets has counted."""
    cursors = [
        data.latest_storage_id
        for backfill in instance.get_backfills(BulkActionsFilter(statuses=_UNDER_WAY))
        if (data := backfill.asset_backfill_data) and not data.target_subset.asset_keys.isdisjoint(assets)
    ]
    newest = (record.asset_entry.last_materialization_storage_id for record in instance.get_asset_records([*assets]))
    return min([max(filter(None, newest), default=0), *(cursor for cursor in cursors if cursor is not None)])


def show_as_missing(instance: dg.DagsterInstance, asset: dg.AssetKey, keys: Iterable[str], last_event: int) -> None:
    """Open-source Dagster can wipe only a whole asset, with its history.

    So the events up to `last_event` lose their place in the index of partitions. The events themselves stay.
    """
    storage, events, keys = instance.event_log_storage, SqlEventLogStorageTable, sorted(keys)
    if not keys:
        return
    if not isinstance(storage, SqlEventLogStorage):
        with suppress(NotImplementedError):
            instance.wipe_asset_partitions(asset, keys)
        return
    # A plan with no materialization after it would count as a failure, or as work under way.
    ended = [dg.DagsterEventType.ASSET_MATERIALIZATION.value, dg.DagsterEventType.ASSET_MATERIALIZATION_PLANNED.value]
    ours = events.update().where(
        events.c.asset_key == asset.to_string(), events.c.dagster_event_type.in_(ended), events.c.id <= last_event
    )
    with storage.index_transaction() as connection:
        for start in range(0, len(keys), _KEYS_AT_ONCE):
            chosen = ours.where(events.c.partition.in_(keys[start : start + _KEYS_AT_ONCE]))
            connection.execute(chosen.values(partition=None))
    instance.wipe_asset_cached_status([asset])
