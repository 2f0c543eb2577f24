"""Task ocr: the text of each page, and nothing is asked about it."""

import statistics
from typing import Any

from pagemill.sources.settings import Wanted
from pagemill.status import Status
from pagemill.tasks.base import Task
from pagemill.tasks.scoring import Differences, Label, Labelled, Match, Score, Scorer, place_of
from pagemill.tasks.values.labels import Doubts
from pagemill.tasks.values.similarity import character_errors
from pagemill.text import join_pages


class PageScorer(Scorer):
    measure = "CER"
    thresholds = {"max_cer": "CER"}
    columns = ("markdown", "flags")

    def fields(self) -> list[str]:
        return ["text"]

    def read_labels(self, field: str, cells: list[Any]) -> tuple[list[list[Any]], Doubts]:
        """A page may really read "[12]", so a cell never spells a list."""
        return super().read_labels(field, [cell if isinstance(cell, list) else [cell] for cell in cells])

    def score(self, matches: list[Match]) -> list[Score]:
        return [self._score(*match) for match in matches]

    def _score(self, label: Label, pages: list[Labelled]) -> Score:
        text = join_pages(page["markdown"] or "" for page in pages if page["status"] == Status.OK)
        edits, length = min(
            (character_errors(text, one) for one in label.values["text"]), key=lambda pair: pair[0] / pair[1]
        )
        failed, flagged = not any(page["status"] in self.good for page in pages), any(page["flags"] for page in pages)
        item = pages[0] if len(pages) == 1 else pages[0] | {"page": None}
        return Score(item, "text", None, None, edits, length, failed=failed, flagged=flagged)

    def headline(self, scores: list[Score]) -> dict[str, Any]:
        return {"cer": sum(one.errors for one in scores) / sum(one.size for one in scores)}

    def details(self, scores: list[Score]) -> dict[str, Any]:
        pages = [place_of(one.item) | {"cer": one.errors / one.size, "characters": one.size} for one in scores]
        return {
            "mean_cer": statistics.fmean(page["cer"] for page in pages),
            "pages": sorted(pages, key=lambda page: -page["cer"]),
        }

    @classmethod
    def distance(cls, before: str | None, after: str | None) -> tuple[float, Differences]:
        errors = character_errors(after, before or "")[0]
        return errors, [("", before, after)] if errors else []

    @classmethod
    def weight(cls, output: str | None) -> int:
        return character_errors("", output or "")[1]


class OcrTask(Task):
    chain = ("captures", "markdown")
    status_table = "markdown"
    good = frozenset({Status.OK, Status.EMPTY})
    wanted = Wanted.SCANS
    profile = "surya"
    scorer_type = PageScorer
