"""How far one prediction is from another in meaning, from 0 to 1."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest
from typing import Any

from pagemill.capacity.benchfile import Prediction
from pagemill.status import Status, good_statuses
from pagemill.tasks.scores import anls, character_errors, same_value

MEASURES = {"extract": "fields", "answer": "ANLS", "ocr": "CER"}


@dataclass(frozen=True)
class Change:
    id: str
    source: str
    field: str | None
    before: Any
    after: Any


@dataclass(frozen=True)
class Divergence:
    share: float
    compared: int
    changes: list[Change]


def _differing(before: Any, after: Any, path: str = "") -> tuple[float, list[tuple[str, Any, Any]]]:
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


def _record(prediction: Prediction) -> Any:
    try:
        return json.loads(prediction.output or "") if prediction.status is Status.VALID else None
    except ValueError:
        return prediction.output


def _distance(task: str, before: Prediction, after: Prediction) -> tuple[float, int, list[tuple[str, Any, Any]]]:
    """The errors, the weight that they count against, and the changes."""
    old, new = before.output or "", after.output or ""
    if after.status not in good_statuses(task):
        weight = max(1, character_errors("", old)[1]) if task == "ocr" else 1
        return weight, weight, [("status", before.status.value, after.status.value)]
    if task == "extract":
        share, places = _differing(_record(before), _record(after))
        return share, 1, places
    errors, weight = character_errors(new, old) if task == "ocr" else (1 - anls(new, [old]), 1)
    return errors, weight, [("", old, new)] if errors else []


def divergence(task: str, references: Sequence[Prediction], others: Sequence[Prediction]) -> Divergence:
    """Over the items that both have. A failed reference has no meaning to keep, so mending it costs nothing."""
    by_id = {other.id: other for other in others}
    errors, weight, compared, changes = 0.0, 0, 0, []
    for before in references:
        if (after := by_id.get(before.id)) is None:
            continue
        if before.status in good_statuses(task):
            its_errors, its_weight, places = _distance(task, before, after)
            errors, weight, compared = errors + its_errors, weight + its_weight, compared + 1
        else:
            places = [("status", before.status.value, after.status.value)] if before.status != after.status else []
        changes += [Change(before.id, before.source, field or None, old, new) for field, old, new in places]
    return Divergence(min(1.0, errors / max(1, weight)), compared, changes)
