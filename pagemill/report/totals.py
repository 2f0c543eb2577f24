"""What the footers of a dataset add up to. No row is read."""

from typing import Any

from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import Project
from pagemill.stages.registry import stages_of
from pagemill.store.dataset import DatasetStore
from pagemill.store.footer import Footer
from pagemill.store.summary import MICROSECONDS, Summary, merge, seconds_in, union
from pagemill.tasks.registry import task_of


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
        return count / self.active_s if self.active_s else None

    def as_dict(self) -> dict[str, Any]:
        dataset = self.dataset
        own = [table for table in dataset.chain if self.store.owner(table) == self.store.name]
        stages = {table: seconds_in(self.intervals(table)) for table in own}
        return {
            "dataset": self.store.name,
            "task": dataset.task,
            "items": sum(self.statuses.values()),
            "statuses": self.statuses,
            "valid": self.good(self.outcome),
            "valid_share": self.task.valid_share(self.statuses),
            "skipped_files": _commonest_first(self.summaries["captures"].get("skipped_files", {})),
            "valid_per_s": self.per_s(self.good(self.asked if dataset.asks_model else self.outcome)),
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
