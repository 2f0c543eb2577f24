"""How far one prediction is from another in meaning, from 0 to 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from pagemill.capacity.benchfile import Prediction
from pagemill.status import Status
from pagemill.tasks.registry import TASKS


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


def _meaning(prediction: Prediction) -> str | None:
    return None if prediction.status is Status.NO_RECORD else prediction.output


def divergence(task: str, references: Sequence[Prediction], others: Sequence[Prediction]) -> Divergence:
    """Over the items that both have. A failed reference has no meaning to keep, so mending it costs nothing."""
    good, scorer = TASKS[task].good, TASKS[task].scorer_type
    by_id = {other.id: other for other in others}
    errors, weight, compared, changes = 0.0, 0, 0, []
    for before in references:
        if (after := by_id.get(before.id)) is None:
            continue
        places = [("status", before.status.value, after.status.value)] if before.status != after.status else []
        if before.status in good:
            its_weight = scorer.weight(before.output)
            if after.status in good:
                its_errors, places = scorer.distance(_meaning(before), _meaning(after))
            else:
                its_errors = its_weight = max(1, its_weight)
            errors, weight, compared = errors + its_errors, weight + its_weight, compared + 1
        changes += [Change(before.id, before.source, field or None, old, new) for field, old, new in places]
    return Divergence(min(1.0, errors / max(1, weight)), compared, changes)
