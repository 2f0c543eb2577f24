"""What a stage is: one table, and how a partition of it is made."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, ClassVar

import pyarrow as pa

from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import Project
from pagemill.store.columns import schema_of
from pagemill.store.draft import Draft
from pagemill.store.footer import Footer
from pagemill.store.redo import Redo
from pagemill.store.summary import Summary

if TYPE_CHECKING:
    from pagemill.stages.work import Work


@dataclass(frozen=True)
class Made:
    """What a stage gives back for one partition."""

    rows: pa.Table
    provenance: dict[str, Any] = field(default_factory=dict)
    provisional: bool = False  # whether a later pass, with another model, is to finish it
    draft: Draft | None = None  # holds a table too large for memory; `rows` then has the columns that `summarize` reads


class Stage(ABC):
    name: ClassVar[str]
    row_type: ClassVar[type]
    keys: ClassVar[tuple[str, ...]] = ()  # of the dataset. A change in one makes a new generation
    other_keys: ClassVar[tuple[str, ...]] = ()  # that a backfill also keeps as they were at its start
    keeps_rows: ClassVar[bool] = False  # whether its rows cost so much that a file made again keeps those it can

    def belongs_to(self, dataset: DatasetSettings) -> bool:
        return self.name in dataset.chain

    def upstream(self, dataset: DatasetSettings) -> str | None:
        """The table that it is made from, or None for the plan."""
        place = dataset.chain.index(self.name)
        return dataset.chain[place - 1] if place else None

    def schema(self, project: Project, name: str) -> pa.Schema:
        return schema_of(self.row_type)

    def fingerprint(self, project: Project, name: str) -> dict[str, Any]:
        """Only what the user wrote, never a default or a version, so that an upgrade redoes nothing unasked."""
        return project.dataset(name).written(self.keys)

    def inputs(self, work: "Work", key: str, upstream: str, provisional: bool) -> str:
        """The upstream file's stamp, with all else whose change updates a file in place."""
        return upstream

    def stands(self, work: "Work", footer: Footer) -> bool:
        """Whether a file whose inputs are unchanged is still good."""
        return True

    def code(self, work: "Work") -> str:
        """The version that `run --refresh` compares."""
        return "1"

    def outdated(self, work: "Work") -> list[str]:
        """The partitions that `run --refresh` makes again."""
        code = self.code(work)
        return [key for key, footer in work.store.footers(self.name).items() if code and footer.code != code]

    @abstractmethod
    def make(self, work: "Work", key: str, redo: Redo) -> Made: ...

    def summarize(self, rows: pa.Table) -> Summary:
        """For the footer. Those of all its files merge."""
        return {}
