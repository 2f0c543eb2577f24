"""The scores of task extract: each labelled field is right or wrong."""

import json
from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import zip_longest
from typing import Any

from pagemill.grouping import grouped
from pagemill.status import Status
from pagemill.tasks.schema.places import Place
from pagemill.tasks.schema.reply import parse_reply
from pagemill.tasks.schema.text import Path
from pagemill.tasks.scoring import (
    Differences,
    Labelled,
    Match,
    Score,
    Scorer,
    interval,
    mistakes,
    share_right,
)
from pagemill.tasks.values.labels import Doubts, read_column
from pagemill.tasks.values.pairing import judged_leaves, pair_up
from pagemill.tasks.values.paths import spell
from pagemill.tasks.values.similarity import likenesses, same_value

_Wanted = dict[str, list[Any]]  # for each field, the values that count as right


class FieldScorer(Scorer):
    measure = "fields"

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
        for together in grouped(matches, lambda match: (match[1][0]["id"], len(match[1]))).values():
            wholes = [_Record(item, _reply_of(item)) for item in together[0][1]]
            for record, wanted in self._pairs([label.values for label, _ in together], wholes):
                scores += (self._score(record, field, accepted) for field, accepted in wanted.items())
        return scores

    def _pairs(self, labels: list[_Wanted], wholes: list["_Record"]) -> Iterator[tuple["_Record", _Wanted]]:
        """A label that no element is left for takes the whole reply. An element that no label is left for is wrong."""
        name = self.settings.records_from or ""
        own = {*Place.of(self.settings.json_schema or {}).child(name).child(0).properties} if name else set()
        fields = dict.fromkeys(field for label in labels for field in label if own & {field, field.partition(".")[0]})
        elements = [element for whole in wholes for element in whole.elements(name)] if fields else []
        listed = [label for label in labels if elements and not fields.keys().isdisjoint(label)]
        pairs = pair_up(
            [_keys({field: label[field] for field in label if field in fields}) for label in listed],
            [_keys({field: [element.look_up(field)[0]] for field in fields}) for element in elements],
            lambda which, place: elements[place].agreement(listed[which]),
        )
        partners = {id(listed[which]): elements[place] for which, place in pairs.items()}
        for label in labels:
            yield partners.get(id(label)) or max(wholes, key=lambda whole: whole.agreement(label)), label
        for place in sorted({*range(len(elements))} - {*pairs.values()}):
            yield elements[place], {field: [] for field in fields if elements[place].look_up(field)[0] is not None}

    def _score(self, record: "_Record", field: str, accepted: list[Any]) -> Score:
        got, path = record.look_up(field)
        readings = ([*judged_leaves(got, one, path)] for one in accepted or [None])
        values = tuple((spell(inner), right) for inner, right in max(readings, key=lambda one: sum(r for _, r in one)))
        errors, failed = int(not record.is_right(field, accepted)), record.item["status"] not in self.good
        return Score(record.item, field, accepted, got, errors, failed=failed, values=values)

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

    def elements(self, name: str) -> list["_Record"]:
        listed = self.reply.get(name) if isinstance(self.reply, dict) else None
        return [_Record(self.item, self.reply, (name, index)) for index in range(len(listed or ()))]

    def look_up(self, field: str) -> tuple[Any, Path]:
        """The value and its path in the reply. An element's own field hides the page's."""
        if self.element:
            name, index = self.element
            if (value := _follow(self.reply[name][index], field)) is not _ABSENT:
                return value, (name, index, field)
        value = _follow(self.reply, field)
        return (None if value is _ABSENT else value), (field,)

    def is_right(self, field: str, accepted: list[Any]) -> bool:
        value = self.look_up(field)[0]
        if value is None:
            return self.item["status"] == Status.VALID and [] in accepted
        return any(same_value(value, one) for one in accepted)

    def agreement(self, label: _Wanted) -> int:
        return sum(self.is_right(*field) for field in label.items())


_ABSENT = object()


def _follow(value: Any, field: str) -> Any:
    if not isinstance(value, dict):
        return _ABSENT
    head, dot, rest = field.partition(".")
    return value[field] if field in value else _follow(value.get(head), rest) if dot else _ABSENT


def _reply_of(item: Labelled) -> Any:
    return parse_reply(item["output"], True) if item["status"] == Status.VALID else None


def _keys(values: _Wanted) -> list[Hashable]:
    return [(field, key) for field, accepted in values.items() for value in accepted for key in likenesses(value)]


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
