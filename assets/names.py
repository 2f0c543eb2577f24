"""What Dagster calls a dataset's parts, and so which things in an instance are Pagemill's."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import dagster as dg

from pagemill.project.model import Project
from pagemill.stages.registry import stages_of
from pagemill.store.dataset import CONVERSION

from ..resources.internals import PartitionBackfill

JOBS = ("pipeline", "report", "plan")


def prefixed(prefix: str | None, name: str) -> str:
    return f"{prefix}_{name}" if prefix else name


@dataclass(frozen=True)
class Names:
    project: Project
    dataset: str
    prefix: str | None = None

    def of(self, dataset: str) -> "Names":
        return replace(self, dataset=dataset)

    @property
    def origin(self) -> "Names":
        return self.of(self.project.origin(self.dataset))

    @property
    def group(self) -> str:
        return prefixed(self.prefix, self.dataset.replace("-", "_"))

    def part(self, what: str) -> str:
        """Of a job, schedule or sensor."""
        return f"{self.group}_{what}"

    def asset(self, table: str) -> dg.AssetKey:
        owner = self.origin.dataset if table in CONVERSION else self.dataset
        return dg.AssetKey([*filter(None, [self.prefix]), owner, table])

    @property
    def tables(self) -> dict[str, dg.AssetKey]:
        """With those that it takes from its origin."""
        return {table: self.asset(table) for table in stages_of(self.project.dataset(self.dataset))}

    @property
    def own_tables(self) -> dict[str, dg.AssetKey]:
        return {table: asset for table, asset in self.tables.items() if asset.path[-2] == self.dataset}

    @property
    def partitions_name(self) -> str:
        return prefixed(self.prefix, self.origin.dataset)

    @property
    def partitions(self) -> dg.DynamicPartitionsDefinition:
        return dg.DynamicPartitionsDefinition(name=self.partitions_name)

    def owns(self, job: str | None, assets: Iterable[dg.AssetKey] | None) -> bool:
        """Whether it is one of the project's jobs, or makes only the project's assets."""
        everyone = [self.of(dataset) for dataset in self.project.settings.datasets]
        if job in {names.part(what) for names in everyone for what in JOBS}:
            return True
        ours = {asset for names in everyone for asset in (*names.tables.values(), names.asset("report"))}
        return bool(assets) and ours.issuperset(assets)

    def owns_run(self, run: dg.DagsterRun) -> bool:
        return self.owns(run.job_name, run.asset_selection)

    def owns_backfill(self, backfill: PartitionBackfill) -> bool:
        return self.owns(backfill.job_name, backfill.asset_selection)
