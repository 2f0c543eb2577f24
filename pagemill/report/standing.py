"""Where a dataset stands, from the plan, the footers and its gateways."""

from typing import Any

from pagemill.project.model import Project
from pagemill.report.totals import dataset_totals
from pagemill.stages.definition import pending_change
from pagemill.store.dataset import DatasetStore
from pagemill.store.plan import Plan

_HEADLINES = ("accuracy", "fields", "anls", "exact_match", "cer", "labels", "audited", "accepted")


def reported_quality(store: DatasetStore) -> dict[str, Any]:
    """The headline figures on labels, as the last report has them. To score them anew would need a scan."""
    quality = (store.files.read_json(store.report_file("json")) or {}).get("quality", {})
    return {key: quality[key] for key in _HEADLINES if key in quality}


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
        "quality": reported_quality(store),
        "changed": change.keys if change else [],
    }
