"""What the footers of a dataset add up to. No row is read."""

from functools import cached_property
from typing import Any

from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import Project
from pagemill.quality.calibration import TEMPLATES, group_of
from pagemill.stages.records import step_failures
from pagemill.stages.registry import stages_of
from pagemill.status import Status
from pagemill.store.dataset import DatasetStore
from pagemill.store.footer import Footer
from pagemill.store.summary import MICROSECONDS, Summary, merge, seconds_in, union
from pagemill.tasks.registry import task_of

STAGE_WORDS = {
    "captures": "reading the source",
    "markdown": "conversion",
    "extractions": "the model",
    "records": "writing",
}


def interval_of(footer: Footer) -> list[int] | None:
    """When the file's stage was at work."""
    timing = footer.timing
    if "started_at" not in timing or "ended_at" not in timing:
        return None
    return [round(timing[edge] * MICROSECONDS) for edge in ("started_at", "ended_at")]


class Totals:
    def __init__(self, project: Project, name: str) -> None:
        self.store = DatasetStore(project, name)
        self.dataset: DatasetSettings = project.dataset(name)
        self.task = task_of(self.dataset)
        self.footers = {table: list(self.store.footers(table).values()) for table in stages_of(self.dataset)}
        self.summaries = {table: merge(one.summary for one in footers) for table, footers in self.footers.items()}
        self.outcome: Summary = self.summaries[self.dataset.status_table]
        self.statuses = _commonest_first(self.outcome.get("statuses", {}))
        self.asked: Summary = self.outcome.get("asked", {})

    def good(self, summary: Summary) -> int:
        return sum(summary.get("statuses", {}).get(status, 0) for status in self.task.good)

    def intervals(self, table: str) -> list[list[int]]:
        """When a stage was at work. For the model that is while it was asked, without the wait for it to load."""
        if table == "extractions":
            return self.asked.get("intervals", [])
        return union(filter(None, map(interval_of, self.footers[table])), pause_us=0)

    @property
    def active_s(self) -> float:
        return seconds_in(self.intervals(self.dataset.status_table))

    def per_s(self, count: float) -> float | None:
        """Over the time of the stage that says how each item ended."""
        return count / self.active_s if self.active_s else None

    @property
    def worked_on(self) -> tuple[int, int]:
        """The items that the rates count, and the good ones among them. A replayed reply is in neither."""
        if not self.dataset.asks_model:
            return self.outcome.get("rows", 0) - self.statuses.get(Status.SKIPPED, 0), self.good(self.outcome)
        served = sum(count for model, count in self.outcome.get("models", {}).items() if group_of(model) == TEMPLATES)
        return sum(self.asked.get("statuses", {}).values()) + served, self.good(self.asked) + served

    @cached_property
    def working_s(self) -> float:
        """With reading and conversion. Those of an item whose reply was replayed are left out, as that item is."""
        spells = union((one for table in self._own_chain if table != "records" for one in self.intervals(table)), 0)
        answered = sum(self.outcome.get("models", {}).values())
        share = min(self.worked_on[0] / answered, 1) if answered else 1
        return self.active_s + (seconds_in(spells) - self.active_s) * share

    def overall_per_s(self, count: float) -> float | None:
        return count / self.working_s if self.working_s and self.worked_on[0] else None

    @property
    def _own_chain(self) -> list[str]:
        return [table for table in self.dataset.chain if self.store.owner(table) == self.store.name]

    def as_dict(self) -> dict[str, Any]:
        dataset = self.dataset
        stages = {table: seconds_in(self.intervals(table)) for table in self._own_chain}
        failures = step_failures(self.footers.get("records", ()))
        return {
            "dataset": self.store.name,
            "task": dataset.task,
            "items": sum(self.statuses.values()),
            "statuses": self.statuses,
            "valid": self.good(self.outcome),
            "valid_share": self.task.valid_share(self.statuses),
            "skipped_files": _commonest_first(self.summaries["captures"].get("skipped_files", {})),
            "step_failures": {"items": len(failures), "cause": failures[0]} if failures else None,
            "valid_per_s": self.overall_per_s(self.worked_on[1]),
            "partitions": len(self.footers[dataset.chain[-1]]),
            "stage_seconds": stages,
            "limiting_stage": max(stages, key=stages.__getitem__) if any(stages.values()) else None,
            "tables": {table: self._table(table) for table in self.footers},
        }

    def _table(self, table: str) -> dict[str, Any]:
        summary = self.summaries[table]
        statuses = {"statuses": _commonest_first(summary["statuses"])} if "statuses" in summary else {}
        return {"partitions": len(self.footers[table]), "rows": summary.get("rows", 0), **statuses}


def _commonest_first(counts: dict[str, int]) -> dict[str, int]:
    return dict(sorted(counts.items(), key=lambda pair: (-pair[1], pair[0])))


def dataset_totals(project: Project, name: str) -> dict[str, Any]:
    """The head of the report: items, statuses, valid_share, valid_per_s, partitions, limiting_stage and tables."""
    return Totals(project, name).as_dict()
