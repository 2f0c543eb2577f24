"""The scores of task extract: each labelled field is right or wrong."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any

from pagemill.status import Status
from pagemill.tasks.schema.places import Place
from pagemill.tasks.schema.reply import parse_reply
from pagemill.tasks.scoring import (
    Differences,
    Label,
    Labelled,
    Match,
    Score,
    Scorer,
    grouped,
    interval,
    mistakes,
    share_right,
)
from pagemill.tasks.values.labels import Doubts, read_column
from pagemill.tasks.values.similarity import same_value


class FieldScorer(Scorer):
    measure = "fields"
    columns = ("output", "grounding", "incomplete", "input_truncated")

    @cached_property
    def _places(self) -> dict[str, Place]:
        """The fields of an element of records_from, then of the whole reply. A nested one has a dotted name."""
        root, records_from = Place.of(self.settings.json_schema or {}), self.settings.records_from
        level = [("", holder) for holder in ([root.child(records_from).child(0), root] if records_from else [root])]
        places: dict[str, Place] = {}
        for _depth in range(3):
            level = [(f"{path}{name}.", place.child(name)) for path, place in level for name in place.properties][:5000]
            for path, place in level:
                places.setdefault(path[:-1], place)
        return places

    def fields(self) -> list[str]:
        return list(self._places) or ["name"]

    def read_labels(self, field: str, cells: list[Any]) -> tuple[list[list[Any]], Doubts]:
        return read_column(cells, self._places[field])

    def score(self, matches: list[Match]) -> list[Score]:
        scores = []
        for together in grouped(matches, lambda match: tuple(item["id"] for item in match[1])).values():
            records = _records(together[0][1], self.settings.records_from)
            for label, record in _pair_up([label for label, _ in together], records):
                scores += (self._score(record, field, accepted) for field, accepted in label.values.items())
        return scores

    def _score(self, record: "_Record", field: str, accepted: list[Any]) -> Score:
        item = record.item
        return Score(
            item,
            field,
            accepted,
            record.look_up(field)[0],
            errors=int(not record.is_right(field, accepted)),
            failed=item["status"] not in self.good,
            flagged=record.is_doubted(field) or bool(item["incomplete"]),
            doubt=bool(item["input_truncated"]),
        )

    def headline(self, scores: list[Score]) -> dict[str, Any]:
        shares = {field: share_right(group) for field, group in grouped(scores, lambda one: one.field).items()}
        return {"fields": shares} | super().headline(scores)

    def details(self, scores: list[Score]) -> dict[str, Any]:
        by_field = grouped(scores, lambda one: one.field)
        return {
            "intervals": {field: interval(group) for field, group in by_field.items()},
            "counts": {
                field: {"right": sum(not one.errors for one in group), "labels": len(group)}
                for field, group in by_field.items()
            },
            "mistakes": mistakes(scores),
        }

    @classmethod
    def distance(cls, before: str | None, after: str | None) -> tuple[float, Differences]:
        return _differing(_parsed(before), _parsed(after))


@dataclass(frozen=True, slots=True)
class _Record:
    item: Labelled
    reply: Any  # None where the item has no record
    element: tuple[str, int] | None = None  # its place, with records_from

    def look_up(self, field: str) -> tuple[Any, str]:
        """The value and its path in the reply. An element's own field hides the page's."""
        if self.element:
            name, index = self.element
            if (value := _follow(self.reply[name][index], field)) is not _ABSENT:
                return value, f"{name}[{index}].{field}"
        value = _follow(self.reply, field)
        return (None if value is _ABSENT else value), field

    def is_right(self, field: str, accepted: list[Any]) -> bool:
        value = self.look_up(field)[0]
        if value is None:
            return self.item["status"] == Status.VALID and [] in accepted
        return any(same_value(value, one) for one in accepted)

    def is_doubted(self, field: str) -> bool:
        path = self.look_up(field)[1]
        absent = (place["field"] for place in self.item["grounding"] or () if place["start"] is None)
        return any(one == path or one.startswith((f"{path}.", f"{path}[")) for one in absent)


_ABSENT = object()


def _follow(value: Any, field: str) -> Any:
    if not isinstance(value, dict):
        return _ABSENT
    head, dot, rest = field.partition(".")
    return value[field] if field in value else _follow(value.get(head), rest) if dot else _ABSENT


def _records(items: list[Labelled], records_from: str | None) -> list[_Record]:
    """Every element, then every whole reply, for a label may name only fields of the page."""
    wholes = [
        _Record(item, parse_reply(item["output"], True) if item["status"] == Status.VALID else None) for item in items
    ]
    elements = [
        _Record(whole.item, whole.reply, (records_from, index))
        for whole in wholes
        if records_from and isinstance(whole.reply, dict)
        for index in range(len(whole.reply.get(records_from) or ()))
    ]
    return elements + wholes


def _pair_up(labels: list[Label], records: list[_Record]) -> Iterator[tuple[Label, _Record]]:
    """The pairs that agree in most fields go first, and an element serves one label."""
    agreement = [
        (-sum(record.is_right(*field) for field in label.values.items()), which, place)
        for which, label in enumerate(labels)
        for place, record in enumerate(records)
    ]
    paired: set[int] = set()
    taken: set[int] = set()
    for _, which, place in sorted(agreement):
        if which not in paired and not (records[place].element and place in taken):
            paired.add(which)
            taken.add(place)
            yield labels[which], records[place]


def _parsed(output: str | None) -> Any:
    try:
        return None if output is None else json.loads(output)
    except ValueError:
        return output


def _differing(before: Any, after: Any, path: str = "") -> tuple[float, Differences]:
    """The share of a record that differs, and where. Each field of an object weighs the same, as does each element."""
    if before == after or same_value(before, after):
        return 0, []
    if isinstance(before, dict) and isinstance(after, dict):
        pairs = [(before.get(key), after.get(key), f"{path}.{key}" if path else key) for key in before | after]
    elif isinstance(before, list) and isinstance(after, list):
        pairs = [(*pair, f"{path}[{index}]") for index, pair in enumerate(zip_longest(before, after))]
    else:
        return 1, [(path, before, after)]
    found = [_differing(*pair) for pair in pairs]
    return sum(share for share, _ in found) / len(found), [place for _, places in found for place in places]
