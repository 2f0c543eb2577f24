"""From a valid reply to its records, through the class's validators and `after`."""

import logging
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from pagemill.quality.corrections.applying import Applied
from pagemill.quality.corrections.fields import value_at
from pagemill.rows import ExtractionRow
from pagemill.steps.calling import Step, StepFailed
from pagemill.steps.classes import instance_of, plain
from pagemill.steps.origins import numbers_of, traced
from pagemill.tasks.base import ModelTask
from pagemill.tasks.schema.record import RecordSchema
from pagemill.tasks.schema.text import Misfit, Path

SENT_BY_AFTER, AFTER_FAILED, REFUSED_BY_CLASS = "sent by `after`", "`after` failed", "refused by the class"


@dataclass(frozen=True, slots=True)
class Record:
    index: int
    reply: Any  # one that holds this record alone
    doubt: str | None = None
    instance: BaseModel | None = None


@dataclass(frozen=True, slots=True)
class Finished:
    records: list[Record]
    value: Any = None  # the reply that holds them all. None where the item was dropped or has failed
    instance: BaseModel | None = None  # of that value
    failure: str | None = None


class Finisher:
    def __init__(self, task: ModelTask, record_class: type[BaseModel] | None, after: Step | None) -> None:
        settings, self._class, self._after = task.settings, record_class, after
        schema = settings.json_schema or {"type": "string"}
        self._schema = RecordSchema(schema, settings.records_from, decimals=settings.decimals)
        self.layout, self._list, self.value_name = self._schema.layout, settings.records_from, task.value_name
        self._strays: set[str] = set()

    def finish(self, row: ExtractionRow, value: Any, corrections: Sequence[Applied] = ()) -> Finished:
        """`value` has the corrections in it. The steps see them, and cannot change them."""
        try:
            instance, checked = self._validated(value)
        except StepFailed as refusal:  # Only a correction, or a class that has changed, brings such a value here.
            records = [Record(*pair, f"{REFUSED_BY_CLASS}: {refusal}") for pair in enumerate(self._alone(value))]
            return Finished(records, value)
        numbers = numbers_of(value.get(self._list), checked.get(self._list) or []) if self._list else [0]
        alone = zip(numbers, self._alone(checked), strict=True)
        records = [Record(*pair, None, None if self._list else instance) for pair in alone]
        try:
            kept = list(filter(None, (self._tidied(row, record) for record in records))) if self._after else records
            kept = [self._with_corrections(record, value, corrections) for record in kept]
            if not self._list:
                return Finished(kept, kept[0].reply, kept[0].instance) if kept else Finished([])
            whole = (kept[0].reply if kept else checked) | {self._list: [one.reply[self._list][0] for one in kept]}
            return Finished(kept, whole, instance if whole == checked else self._validated(whole)[0])
        except StepFailed as failure:
            return Finished([], failure=f"{AFTER_FAILED}: {failure}")

    def _validated(self, value: Any) -> tuple[BaseModel | None, Any]:
        if not self._class:
            return None, value
        instance = instance_of(self._class, value)
        try:
            self._schema.rows(checked := plain(instance))
        except (ValueError, Misfit) as error:
            raise StepFailed(f"its validators gave what no column holds, {error}") from error
        return instance, checked

    def refusal(self, value: Any) -> str | None:
        """What the class has against a reply."""
        try:
            self._validated(value)
        except StepFailed as refusal:
            return f"{REFUSED_BY_CLASS}: {refusal}"
        return None

    def columns(self, value: Any) -> dict[int, dict[str, Any]]:
        """Of each record of a reply, by its index."""
        return {index: self.layout.columns_of(one, self.value_name) for index, one in enumerate(self._alone(value))}

    def _alone(self, value: Any) -> list[Any]:
        return [value | {self._list: [one]} for one, _ in self.layout.elements(value)] if self._list else [value]

    def _tidied(self, row: ExtractionRow, record: Record) -> Record | None:
        assert self._after
        given = record.instance or self.layout.record(record.reply, self.value_name)
        try:
            result = self._after(deepcopy(given), row)
        except StepFailed as failure:
            if isinstance(failure.__cause__, ValueError):
                return replace(record, doubt=f"{SENT_BY_AFTER}: {failure}")
            raise
        if result is None:
            return None
        if not isinstance(result, dict | BaseModel):
            raise self._after.gave(f"a {type(result).__name__}, and no record")
        try:
            cells = plain(result)
            is_whole = record.instance is not None and isinstance(result, BaseModel)
            self._schema.rows(reply := cells if is_whole else self.layout.reply(cells, self.value_name))
        except (ValueError, Misfit) as error:
            raise self._after.gave(f"what no column holds, {error}") from error
        if isinstance(given, dict):
            self._warn_of_strays(cells.keys() - given.keys())
        if record.instance is None:
            return Record(record.index, reply)
        if isinstance(result, dict) or not isinstance(result, type(record.instance)):
            result = self._validated(reply)[0]
        return Record(record.index, reply, None, result)

    def _warn_of_strays(self, added: set[str]) -> None:
        for name in added - {column.name for column in self.layout.columns} - self._strays:
            self._strays.add(name)
            logging.getLogger("pagemill").warning(f"`after` adds `{name}`, which has no column; add it to the schema.")

    def _with_corrections(self, record: Record, value: Any, corrections: Sequence[Applied]) -> Record:
        changes = [one for one in corrections if one.changes and (one.shared or one.index == record.index)]
        if not changes or record.index >= len(given := self._alone(value)):
            return record
        root, left = {"": deepcopy(record.reply)}, {"": given[record.index]}
        for one in changes:
            is_of_element = self._list and not one.shared
            _restore(root, left, ("", *one.path[:1], 0, *one.path[2:]) if is_of_element else ("", *one.path))
        return replace(record, reply=root[""])


def _restore(now: Any, left: Any, path: Path) -> None:
    """Puts back what a person left at `path`, wherever a step has moved it. An element that it dropped stays out."""
    places = {was: place for place, was in traced(left, now)}
    kept = value_at(now, places[path]) if path in places else None
    if kept == value_at(left, path):
        return
    depth = next((depth for depth in range(1, len(path)) if path[: depth + 1] not in places), len(path))
    found, holder = path[:depth], value_at(now, places[path[:depth]])
    if isinstance(holder, dict) and depth < len(path):
        holder[path[depth]] = deepcopy(value_at(left, path[: depth + 1]))
    elif not (isinstance(holder, list) and depth < len(path)) or (*found, len(value_at(left, found))) in places:
        # A list that has elements of unknown origin may hold it in another form, so that goes back whole.
        *way, last = places[found]
        value_at(now, tuple(way))[last] = deepcopy(value_at(left, found))
