"""From an extraction and its verdicts to its corrected value."""

import json
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from pagemill.digest import digest
from pagemill.quality.corrections.anchors import find_element
from pagemill.quality.corrections.fields import Fields, value_at
from pagemill.quality.corrections.log import Kind, Verdict
from pagemill.rows import CaptureRow, ExtractionRow
from pagemill.status import Status
from pagemill.tasks.schema.text import Path


class Lapse(StrEnum):
    """Why a verdict no longer applies."""

    PAGE_CHANGED = "the page has changed"
    NO_MATCH = "its record can no longer be matched"
    OFF_SCHEMA = "it no longer meets the schema"


@dataclass(frozen=True, slots=True)
class Applied:
    """A verdict that still applies, with where its value stands now and what the model says of it now."""

    fields: Fields
    verdict: Verdict
    path: Path
    index: int
    field: str
    said: Any
    shared: bool  # whether every record of the item has this value

    @property
    def settles(self) -> bool:
        return self.verdict.kind is not Kind.UNSURE

    @property
    def model_is_right(self) -> bool:
        return self._is_right_about(())

    @property
    def changes(self) -> bool:
        """A value that a person accepted stays, though a later model says another."""
        return self.settles and not (self.verdict.kind is Kind.ACCEPT and self.model_is_right)

    def labels(self) -> dict[Path, bool]:
        """Whether the model is right about each value in it that an audit drew, by its path in the reply."""
        return {(*self.path, *part): self._is_right_about(part) for part in self.verdict.drawn}

    def _is_right_about(self, part: Path) -> bool:
        said, right = value_at(self.said, part), value_at(self.verdict.value, part)
        return self.settles and self.fields.same((*self.path, *part), said, right)

    def covers(self, index: int, field: str) -> bool:
        """Whether that value is this one, or a part of it."""
        is_inside = f"{field}.".startswith((f"{self.field}.", f"{self.field}["))
        return is_inside and (self.shared or index == self.index)


@dataclass(frozen=True, slots=True)
class Corrected:
    value: Any  # of the reply, as people have left it
    applied: list[Applied]
    lapsed: list[tuple[Verdict, Lapse]]

    def changed(self, index: int) -> list[str]:
        """A record's `_corrected`."""
        return sorted(one.field for one in self.applied if one.changes and (one.shared or one.index == index))

    def is_settled(self, index: int, field: str) -> bool:
        return any(one.settles and one.covers(index, field) for one in self.applied)

    @property
    def sent_back(self) -> list[tuple[Verdict, Lapse]]:
        """The corrections that a person must look at again."""
        return [pair for pair in self.lapsed if pair[0].kind in (Kind.CORRECT, Kind.ABSENT)]


def capture_digest(capture: CaptureRow | None) -> str | None:
    return digest(capture.sha256, capture.question) if capture and capture.sha256 else None


def corrected(
    fields: Fields, row: ExtractionRow | None, capture: CaptureRow | None, verdicts: Sequence[Verdict]
) -> Corrected:
    """`verdicts` are the item's standing ones, oldest first. There is no `row` where the item is gone."""
    if row is None or row.status is not Status.VALID:
        return Corrected(None, [], [(verdict, Lapse.NO_MATCH) for verdict in verdicts])
    said = fields.task.value_of(row.output or "")
    output, page = digest(row.output), capture_digest(capture)
    applied: list[Applied] = []
    lapsed: list[tuple[Verdict, Lapse]] = []
    for verdict in verdicts:
        if verdict.input_digest != row.input_digest and (page is None or verdict.capture_digest != page):
            lapsed.append((verdict, Lapse.PAGE_CHANGED))
            continue
        path = verdict.path if verdict.output_digest == output else _found_again(verdict, said)
        if path is None or fields.shape(path) is None or not _is_in_a_record(fields, path):
            lapsed.append((verdict, Lapse.NO_MATCH))
            continue
        applied = [one for one in applied if one.path[: len(path)] != path]
        if any(one.changes and path[: len(one.path)] == one.path for one in applied):  # Its list was given whole.
            lapsed.append((verdict, Lapse.NO_MATCH))
            continue
        applied.append(Applied(fields, verdict, path, *fields.name(path), value_at(said, path), fields.is_shared(path)))
    if misfit(fields, said, applied):  # The schema or the reply has changed since, so keep those that still fit.
        fitting: list[Applied] = []
        for one in applied:
            if misfit(fields, said, [*fitting, one]):
                lapsed.append((one.verdict, Lapse.OFF_SCHEMA))
            else:
                fitting.append(one)
        applied = fitting
    return Corrected(with_changes(fields, said, applied), applied, lapsed)


def misfit(fields: Fields, said: Any, applied: list[Applied]) -> str | None:
    """What the schema has against these. A person may empty a value that it requires: the model had to invent that."""
    present = [one for one in applied if one.changes and one.verdict.value is not None]
    return fields.schema.judge(json.dumps(with_changes(fields, said, present))).error if present else None


def _is_in_a_record(fields: Fields, path: Path) -> bool:
    return path != (fields.task.settings.records_from,)


def _found_again(verdict: Verdict, value: Any) -> Path | None:
    anchors, path = iter(verdict.anchors), []
    for depth, step in enumerate(verdict.path):
        if isinstance(step, int):
            elements = value if isinstance(value, list) else []
            step = find_element(next(anchors), elements, verdict.path[depth + 1 :], verdict.value)
            if step is None:
                return None
        path.append(step)
        value = value_at(value, (step,))
    return tuple(path)


def with_changes(fields: Fields, said: Any, applied: list[Applied]) -> Any:
    """An absent element of a list leaves a null, so that the paths of the others stay."""
    root = {"": deepcopy(said)}
    for one in applied:
        if one.changes:
            *way, last = ("", *one.path)
            holder: Any = root
            for step in way:
                if not isinstance(value_at(holder, (step,)), dict | list):
                    holder[step] = {}
                holder = holder[step]
            holder[last] = deepcopy(one.verdict.value)
            if holder[last] is None and way and isinstance(last, str) and "null" not in fields.place(one.path).types:
                del holder[last]
    return root[""]
