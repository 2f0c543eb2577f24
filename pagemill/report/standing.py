"""Where a dataset stands, from the plan, the footers and its gateways."""

from typing import Any

from pagemill.project.model import Project
from pagemill.report.totals import dataset_totals
from pagemill.stages.definition import pending_change
from pagemill.store.dataset import DatasetStore
from pagemill.store.plan import Plan


def standing(project: Project, name: str) -> dict[str, Any]:
    store, totals = DatasetStore(project, name), dataset_totals(project, name)
    entries, done = Plan(store).entries(), set(store.keys(project.dataset(name).chain[-1]))
    left = sum(entry.items for key, entry in entries.items() if key not in done)
    rate = totals["valid_per_s"] and totals["valid_per_s"] * totals["items"] / max(totals["valid"], 1)
    change = pending_change(project, name)
    return totals | {
        "planned_partitions": len(entries),
        "planned_items": sum(entry.items for entry in entries.values()),
        "items_left": left,
        "seconds_left": left / rate if rate else None,
        "days": sorted({key.rpartition("-")[0] for key in entries}),
        "changed": change.keys if change else [],
    }
