"""The checks on one partition of the table that says how each item ended."""

import dagster as dg

from pagemill.stages.ledger import unaccounted
from pagemill.stages.work import Work
from pagemill.tasks.registry import task_of

from .names import Names, prefixed

_DESCRIPTIONS = {
    "every_item_has_one_row": "No capture of the partition is missing from this table, or in it twice.",
    "valid_share": "The partition's share of good items. A low one is a warning: the report judges the whole dataset.",
}


def partition_check_specs(names: Names, table: str) -> list[dg.AssetCheckSpec]:
    if table != names.project.dataset(names.dataset).status_table:
        return []
    return [
        dg.AssetCheckSpec(
            prefixed(names.prefix, check),
            asset=names.asset(table),
            description=text,
            partitions_def=names.partitions,
            blocking=check != "valid_share",
        )
        for check, text in _DESCRIPTIONS.items()
    ]


def partition_checks(names: Names, work: Work, table: str, key: str) -> list[dg.AssetCheckResult]:
    if table != work.dataset.status_table:
        return []
    wrong, footer = unaccounted(work, key), work.store.footer(table, key)
    share = task_of(work.dataset).valid_share(footer.summary["statuses"]) if footer else None
    return [
        dg.AssetCheckResult(
            check_name=prefixed(names.prefix, "every_item_has_one_row"),
            passed=not wrong,
            metadata={"wrong": len(wrong), "ids": wrong[:20]},
        ),
        dg.AssetCheckResult(
            check_name=prefixed(names.prefix, "valid_share"),
            passed=share is None or share >= work.dataset.min_valid_share,
            severity=dg.AssetCheckSeverity.WARN,
            metadata={"valid_share": share, "min_valid_share": work.dataset.min_valid_share},
        ),
    ]
