"""How a task's results are held against labels, and against one another."""

import json
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from typing import Any, ClassVar

from pagemill.status import Status
from pagemill.tasks.settings import TaskSettings
from pagemill.tasks.values.labels import Doubts, alternatives, as_text
from pagemill.tasks.values.similarity import wilson_interval

Labelled = dict[str, Any]  # the columns of a scan of the status table, with its `site` and `day`
Differences = list[tuple[str, Any, Any]]  # a field, with its value before and after
_MISTAKES = 30


@dataclass(frozen=True, slots=True)
class Label:
    """One row of the gold file."""

    values: dict[str, list[Any]]  # for each field, the values that count as right
    names: dict[str, str] = field(default_factory=dict)  # what it says of its item, by naming column
    paths: tuple[str, ...] = ()  # the spellings that its file may have in `source`
    line: int = 0

    def __str__(self) -> str:
        return f"line {self.line} ({', '.join(self.names.values()) or 'it names no item'})"


Match = tuple[Label, list[Labelled]]  # a label and its item, which has a row for each page where pages stand alone


@dataclass(frozen=True, slots=True)
class Score:
    """One labelled value, question or page."""

    item: Labelled
    field: str
    expected: Any
    got: Any
    errors: int  # 0 or 1; for OCR, the edits
    size: int = 1  # for OCR, the characters of the reference
    similarity: float = 0.0
    failed: bool = False  # its status already tells
    values: tuple[tuple[str, bool], ...] = ()  # each of the model's values in it, by its path, and whether it is right
    flagged: bool = False  # it is in the review table
    doubt: float = 0.0  # orders the rest for review


class Scorer(ABC):
    measure: ClassVar[str]  # as `compare` names it
    thresholds: ClassVar[dict[str, str]] = {}  # each key of the project file that bounds a figure, and what it bounds
    naming_columns: ClassVar[tuple[str, ...]] = ("file", "url", "page")  # of the gold file
    aliases: ClassVar[dict[str, str]] = {}  # other names for its columns
    columns: ClassVar[tuple[str, ...]] = ("output",)  # that `score` reads in the status table
    capture_columns: ClassVar[tuple[str, ...]] = ()  # and in captures

    def __init__(self, settings: TaskSettings, good: frozenset[Status]) -> None:
        self.settings, self.good = settings, good

    @abstractmethod
    def fields(self) -> list[str]:
        """What can be labelled."""

    def read_labels(self, field: str, cells: list[Any]) -> tuple[list[list[Any]], Doubts]:
        """The values that each cell of a column accepts."""
        return [[as_text(value) for value in alternatives(cell)] for cell in cells], []

    @abstractmethod
    def score(self, matches: list[Match]) -> list[Score]: ...

    def headline(self, scores: list[Score]) -> dict[str, Any]:
        """The figures of any group of scores that is not empty."""
        return {"accuracy": share_right(scores)}

    def details(self, scores: list[Score]) -> dict[str, Any]:
        return {"mistakes": mistakes(scores)}

    @classmethod
    def distance(cls, before: str | None, after: str | None) -> tuple[float, Differences]:
        """The errors in one good output if another is right, and where they are."""
        return (0, []) if before == after else (1, [("", before, after)])

    @classmethod
    def weight(cls, output: str | None) -> int:
        """What those errors count against."""
        return 1


def share_right(scores: list[Score]) -> float:
    return sum(not one.errors for one in scores) / len(scores)


def interval(scores: list[Score]) -> list[float]:
    return list(wilson_interval(sum(not one.errors for one in scores), len(scores)))


def place_of(item: Labelled) -> dict[str, Any]:
    return {key: item[key] for key in ("id", "source", "url", "page", "status")}


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict | bool) else str(value)


def mistakes(scores: list[Score]) -> list[dict[str, Any]]:
    wrong = sorted((one for one in scores if one.errors), key=lambda one: (one.failed, one.item["id"]))
    return [
        place_of(one.item)
        | {"field": one.item.get("question") or one.field, "flagged": one.flagged}
        | {"expected": " | ".join(map(_shown, one.expected))[:200]}
        | {"got": None if one.got is None else _shown(one.got)[:200]}
        for one in wrong[:_MISTAKES]
    ]
