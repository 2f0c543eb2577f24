"""The values and pages that a person should look at."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import pyarrow as pa
import pyarrow.compute as pc

from pagemill.digest import digest
from pagemill.grouping import grouped
from pagemill.project.dataset import DatasetSettings
from pagemill.quality.corrections.log import dismissed, doubt_key, with_log
from pagemill.quality.corrections.partition import corrected_items
from pagemill.quality.review import item_doubts, lapsed_corrections, page_doubts
from pagemill.rows import EvidenceRow, PageRow, ReviewRow
from pagemill.stages.base import Made, Stage
from pagemill.stages.items import stamps, with_pages
from pagemill.stages.records import doubts_in_records
from pagemill.store.columns import from_table, to_table
from pagemill.store.redo import Redo
from pagemill.store.summary import Summary, counts
from pagemill.tasks.registry import model_task_of

if TYPE_CHECKING:
    from pagemill.stages.work import Work


class Review(Stage):
    name, row_type = "review", ReviewRow

    def belongs_to(self, dataset: DatasetSettings) -> bool:
        return True

    def upstream(self, dataset: DatasetSettings) -> str:
        return "evidence" if "records" in dataset.chain else dataset.status_table

    def inputs(self, work: "Work", key: str, upstream: str, provisional: bool) -> str:
        read = [*stamps(work, key, "markdown", "extractions"), *doubts_in_records(work, key)]
        return digest(with_log(upstream, work.store, key), read, _calibration(work))

    def make(self, work: "Work", key: str, redo: Redo) -> Made:
        rows: list[ReviewRow] = []

        def batches() -> Iterator[list[PageRow]]:
            for pages in work.page_batches(key, without=["blocks", "words"]) if "markdown" in work.tables else ():
                rows.extend(page_doubts(pages))
                yield pages

        extractions, doubted, lapsed = [], {}, []
        if "evidence" in work.tables:
            extractions = work.rows("extractions", key, without=["output", "grounding", "logprobs", "scores"])
            doubted, lapsed = _values_in_doubt(work, key)
        for row, pages in with_pages(extractions, batches()):
            rows += item_doubts(row, doubted.get(row.id, ()), pages)
        by_id = {row.id: row for row in extractions}
        for id_, index, reason in doubts_in_records(work, key):
            rows.append(ReviewRow(id=id_, source=by_id[id_].source, url=by_id[id_].url, index=index, reason=reason))
        seen = dismissed(work.store, key)
        rows = [row for row in rows + lapsed if not (seen and doubt_key(row) in seen)]
        return Made(to_table(rows, ReviewRow), {"calibration": _calibration(work)})

    def summarize(self, rows: pa.Table) -> Summary:
        reasons = counts(reason.partition(":")[0] for reason in rows["reason"].to_pylist())
        return {"reasons": reasons, "items": len(rows["id"].unique())}


def _calibration(work: "Work") -> str | None:
    """In the footer of the last table, it shows at a glance which partitions are behind the labels."""
    return work.calibration.stamp if "evidence" in work.tables else None


def _values_in_doubt(work: "Work", key: str) -> tuple[dict[str, list[EvidenceRow]], list[ReviewRow]]:
    """The evidence that has a doubt, by item, and the corrections that have lapsed. No value is in both."""
    corrections = corrected_items(model_task_of(work.dataset), work.store, key)
    wanted = pc.field("doubt").is_valid() | pc.field("id").isin(pa.array([*corrections], pa.string()))
    evidence = grouped(from_table(work.store.read("evidence", key).filter(wanted), EvidenceRow), lambda one: one.id)
    lapsed = [row for id_, one in corrections.items() for row in lapsed_corrections(one, evidence.get(id_, ()))]
    listed = {(row.id, row.index, row.field) for row in lapsed}
    rest = {id_: [one for one in own if (id_, one.index, one.field) not in listed] for id_, own in evidence.items()}
    return rest, lapsed
