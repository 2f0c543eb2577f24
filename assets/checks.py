"""The checks on one partition of the table that says how each item ended."""

import dagster as dg

from pagemill.project.model import Project
from pagemill.stages.ledger import unaccounted
from pagemill.stages.work import Work
from pagemill.tasks.registry import task_of

from .names import asset_key, partitions

_DESCRIPTIONS = {
    "every_item_has_one_row": "No capture of the partition is missing from this table, or in it twice.",
    "valid_share": "The partition's share of good items. A low one is a warning: the report judges the whole dataset.",
}


def partition_check_specs(project: Project, name: str, table: str) -> list[dg.AssetCheckSpec]:
    if table != project.dataset(name).status_table:
        return []
    asset, over = asset_key(project, name, table), partitions(project, name)
    return [
        dg.AssetCheckSpec(check, asset=asset, description=text, partitions_def=over, blocking=check != "valid_share")
        for check, text in _DESCRIPTIONS.items()
    ]


def partition_checks(work: Work, table: str, key: str) -> list[dg.AssetCheckResult]:
    if table != work.dataset.status_table:
        return []
    wrong, footer = unaccounted(work, key), work.store.footer(table, key)
    share = task_of(work.dataset).valid_share(footer.summary["statuses"]) if footer else None
    return [
        dg.AssetCheckResult(
            check_name="every_item_has_one_row", passed=not wrong, metadata={"wrong": len(wrong), "ids": wrong[:20]}
        ),
        dg.AssetCheckResult(
            check_name="valid_share",
            passed=share is None or share >= work.dataset.min_valid_share,
            severity=dg.AssetCheckSeverity.WARN,
            metadata={"valid_share": share, "min_valid_share": work.dataset.min_valid_share},
        ),
    ]
