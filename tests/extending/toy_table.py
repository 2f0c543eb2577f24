"""A table in one module: the number of words on each page."""

from dataclasses import dataclass
from typing import Annotated

from pagemill.stages.base import Made, Stage
from pagemill.store.columns import to_table


@dataclass(frozen=True)
class LengthRow:
    id: Annotated[str, "Its row in markdown."]
    words: Annotated[int, "How many words it has."]


class Lengths(Stage):
    name, row_type = "lengths", LengthRow

    def belongs_to(self, dataset):
        return "markdown" in dataset.chain

    def upstream(self, dataset):
        return "markdown"

    def make(self, work, key, redo):
        rows = [LengthRow(page.id, len((page.markdown or "").split())) for page in work.rows("markdown", key)]
        return Made(to_table(rows, LengthRow))
