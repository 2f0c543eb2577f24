"""The values and pages that a person should look at."""

from typing import TYPE_CHECKING

import pyarrow as pa

from pagemill.digest import digest
from pagemill.project.dataset import DatasetSettings
from pagemill.quality.review import review_rows
from pagemill.rows import ReviewRow
from pagemill.stages.base import Made, Stage
from pagemill.store.columns import to_table
from pagemill.store.redo import Redo
from pagemill.store.summary import Summary, counts

if TYPE_CHECKING:
    from pagemill.stages.work import Work


class Review(Stage):
    name, row_type = "review", ReviewRow
    other_keys = ("min_confidence",)

    def belongs_to(self, dataset: DatasetSettings) -> bool:
        return True

    def upstream(self, dataset: DatasetSettings) -> str:
        return dataset.status_table

    def inputs(self, work: "Work", key: str, upstream: str, provisional: bool) -> str:
        return digest(upstream, work.dataset.min_confidence)

    def make(self, work: "Work", key: str, redo: Redo) -> Made:
        extractions = work.rows("extractions", key) if "extractions" in work.tables else []
        pages = work.rows("markdown", key, without=["blocks", "words"]) if "markdown" in work.tables else []
        return Made(to_table(review_rows(work.dataset, extractions, pages), ReviewRow))

    def summarize(self, rows: pa.Table) -> Summary:
        reasons = counts(reason.partition(":")[0] for reason in rows["reason"].to_pylist())
        return {"reasons": reasons, "items": len(rows["id"].unique())}
