"""Scores labelled items, and says how many of the errors a review would catch."""

import json
import math
import statistics
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any

from pagemill.project.dataset import DatasetSettings
from pagemill.quality.gold import Label
from pagemill.quality.grounding import join_pages
from pagemill.quality.matching import Item, Match
from pagemill.status import Status, good_statuses
from pagemill.tasks.schema.reply import parse_reply
from pagemill.tasks.scores import anls, character_errors, exact_match, same_value, wilson_interval

_REVIEW_SHARES = (0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.5, 0.75, 1.0)
_MISTAKES = 30


@dataclass(frozen=True, slots=True)
class Score:
    """One labelled value, question or page."""

    item: Item
    field: str
    expected: Any
    got: Any
    errors: int  # 0 or 1; for OCR, the edits
    size: int = 1  # for OCR, the characters of the reference
    similarity: float = 0.0
    failed: bool = False  # its status already tells, so review need not catch it
    flagged: bool = False  # it is in the review table
    doubt: float = 0.0  # orders the rest for review


def score(dataset: DatasetSettings, matches: list[Match]) -> list[Score]:
    if dataset.task == "extract":
        return list(_field_scores(dataset, matches))
    return [_page_score(*match) if dataset.task == "ocr" else _answer_score(dataset, *match) for match in matches]


def _answer_score(dataset: DatasetSettings, label: Label, items: list[Item]) -> Score:
    item, references = items[0], label.values["answer"]
    answer = item["output"] if item["status"] == Status.VALID else None
    confidence = 1.0 if item["confidence"] is None else item["confidence"]
    errors = 1 - int(exact_match(answer, references))
    doubts = {"flagged": confidence < dataset.min_confidence, "doubt": 1 - confidence}
    return Score(item, "answer", references, answer, errors, 1, anls(answer, references), answer is None, **doubts)


def _page_score(label: Label, pages: list[Item]) -> Score:
    text = join_pages(page["markdown"] or "" for page in pages if page["status"] == Status.OK)
    edits, length = min(
        (character_errors(text, one) for one in label.values["text"]), key=lambda pair: pair[0] / pair[1]
    )
    failed = not any(page["status"] in good_statuses("ocr") for page in pages)
    item = pages[0] if len(pages) == 1 else pages[0] | {"page": None}
    return Score(item, "text", None, None, edits, length, failed=failed, flagged=any(page["flags"] for page in pages))


@dataclass(frozen=True, slots=True)
class _Record:
    item: Item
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


def _records(items: list[Item], records_from: str | None) -> list[_Record]:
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


def _field_scores(dataset: DatasetSettings, matches: list[Match]) -> Iterator[Score]:
    for together in _grouped(matches, lambda match: tuple(item["id"] for item in match[1])).values():
        records = _records(together[0][1], dataset.records_from)
        for label, record in _pair_up([label for label, _ in together], records):
            item = record.item
            for field, accepted in label.values.items():
                value = record.look_up(field)[0]
                yield Score(
                    item,
                    field,
                    accepted,
                    value,
                    errors=int(not record.is_right(field, accepted)),
                    failed=item["status"] not in good_statuses("extract"),
                    flagged=record.is_doubted(field) or bool(item["incomplete"]),
                    doubt=bool(item["input_truncated"]),
                )


def _grouped(things: Iterable[Any], key: Callable[[Any], Any]) -> dict[Any, list[Any]]:
    groups = defaultdict(list)
    for thing in things:
        groups[key(thing)].append(thing)
    return groups


def _share_right(scores: list[Score]) -> float:
    return sum(not one.errors for one in scores) / len(scores)


def headline(task: str, scores: list[Score]) -> dict[str, Any]:
    """The figures of a task, over any group of scores that is not empty."""
    if task == "extract":
        by_field = _grouped(scores, lambda one: one.field)
        shares = {field: _share_right(group) for field, group in by_field.items()}
        figures = {"fields": shares, "accuracy": _share_right(scores)}
    elif task == "answer":
        figures = {"anls": statistics.fmean(one.similarity for one in scores), "exact_match": _share_right(scores)}
    else:
        figures = {"cer": sum(one.errors for one in scores) / sum(one.size for one in scores)}
    return figures | {"labels": len(scores)}


def headlines_by(key: str, task: str, scores: list[Score]) -> dict[str, dict[str, Any]]:
    return {name: headline(task, group) for name, group in _grouped(scores, lambda one: one.item[key]).items()}


def quality_of(task: str, scores: list[Score]) -> dict[str, Any]:
    """The report's `quality`."""
    details = {"extract": _field_details, "answer": _answer_details, "ocr": _page_details}[task](scores)
    return headline(task, scores) | details | {"review": _review_yield(scores)}


def _interval(scores: list[Score]) -> list[float]:
    return list(wilson_interval(sum(not one.errors for one in scores), len(scores)))


def _where(item: Item) -> dict[str, Any]:
    return {key: item[key] for key in ("id", "source", "url", "page", "status")}


def _shown(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str) if isinstance(value, list | dict | bool) else str(value)


def _mistakes(scores: list[Score]) -> list[dict[str, Any]]:
    wrong = sorted((one for one in scores if one.errors), key=lambda one: (one.failed, one.item["id"]))
    return [
        _where(one.item)
        | {"field": one.item.get("question") or one.field, "flagged": one.flagged}
        | {"expected": " | ".join(map(_shown, one.expected))[:200]}
        | {"got": None if one.got is None else _shown(one.got)[:200]}
        for one in wrong[:_MISTAKES]
    ]


def _field_details(scores: list[Score]) -> dict[str, Any]:
    by_field = _grouped(scores, lambda one: one.field)
    return {
        "intervals": {field: _interval(group) for field, group in by_field.items()},
        "counts": {
            field: {"right": sum(not one.errors for one in group), "labels": len(group)}
            for field, group in by_field.items()
        },
        "mistakes": _mistakes(scores),
    }


def _answer_details(scores: list[Score]) -> dict[str, Any]:
    by_type = defaultdict(list)
    for one in scores:
        for kind in set(one.item["question_types"] or ()):
            by_type[kind].append(one)
    # ANLS lies between 0 and 1, so it varies no more than a share does, and a share's interval holds it.
    anls_interval = wilson_interval(math.fsum(one.similarity for one in scores), len(scores))
    return {
        "intervals": {"anls": list(anls_interval), "exact_match": _interval(scores)},
        "by_type": {kind: headline("answer", by_type[kind]) for kind in sorted(by_type)},
        "mistakes": _mistakes(scores),
    }


def _page_details(scores: list[Score]) -> dict[str, Any]:
    pages = [_where(one.item) | {"cer": one.errors / one.size, "characters": one.size} for one in scores]
    return {
        "mean_cer": statistics.fmean(page["cer"] for page in pages),
        "pages": sorted(pages, key=lambda page: -page["cer"]),
    }


def _review_yield(scores: list[Score]) -> dict[str, Any] | None:
    scores = sorted((one for one in scores if not one.failed), key=lambda one: (-one.flagged, -one.doubt))
    if not (errors := sum(one.errors for one in scores)):
        return None
    flagged = [one for one in scores if one.flagged]
    caught = sum(one.errors for one in flagged)
    # Among equally doubtful values the order is chance, so each carries the group's mean.
    ties = [[one.errors for one in tie] for _, tie in groupby(scores, lambda one: (one.flagged, one.doubt))]
    return {
        "errors": errors,
        "caught": caught,
        "caught_share": caught / errors,
        "reviewed_share": len(flagged) / len(scores),
        "curve": [
            {"reviewed_share": share, "caught_share": _errors_in_first(share * len(scores), ties) / errors}
            for share in sorted({*_REVIEW_SHARES, len(flagged) / len(scores)} - {0})
        ],
    }


def _errors_in_first(count: float, ties: list[list[int]]) -> float:
    found = 0.0
    for tie in ties:
        found += sum(tie) * min(max(count, 0) / len(tie), 1)
        count -= len(tie)
    return found
