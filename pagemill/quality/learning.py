"""From labelled values to a calibration, and to how near each field is to its target."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from pagemill.grouping import grouped
from pagemill.quality.bound import promise
from pagemill.quality.calibration import Calibration, Rule, Targets
from pagemill.quality.confidence import log_odds

FEWEST_TO_CALIBRATE = 20
_LEVEL_SPREAD, _SLOPE_SPREAD = 3.0, 0.7  # how far labels are expected to move a curve, in log odds
_LEAST_SLOPE = 0.1  # Above 0, so that labels never change the order that the bound relies on.
_STEPS = 25


@dataclass(frozen=True, slots=True)
class LabelledValue:
    """One of the model's values, of which `gold` or a random audit says whether it is right."""

    group: str
    field: str  # without its indexes
    score: float
    right: bool
    disputed: bool = False  # It goes to review whatever its score, so it says nothing of those that do not.


@dataclass(frozen=True, slots=True)
class Progress:
    """How near one field is to its target."""

    target: float | None
    labels: int
    right: int
    threshold: float | None = None
    labels_needed: int = 0


def learn(values: Iterable[LabelledValue], targets: Targets) -> Calibration:
    rules: dict[str, dict[str, Rule]] = {}
    for (group, name), own in sorted(grouped(values, lambda one: (one.group, one.field)).items()):
        rule = _fitted(own) if len(own) >= FEWEST_TO_CALIBRATE else Rule()
        rule = replace(rule, threshold=progress_of(own, rule, Calibration(targets).target(name)).threshold)
        if rule != Rule():
            rules.setdefault(group, {})[name] = rule
    return Calibration(targets, rules)


def progress_of(values: Sequence[LabelledValue], rule: Rule, target: float | None) -> Progress:
    """`values` are those of one field and group."""
    counts = Progress(target, len(values), sum(one.right for one in values))
    if target is None:
        return counts
    found = promise([(rule.confidence(one.score), one.right) for one in values if not one.disputed], target)
    return replace(counts, threshold=found.threshold, labels_needed=found.labels_needed)


def _fitted(values: Sequence[LabelledValue]) -> Rule:
    """Platt's scaling by Newton's method, held near the scores as they are where the labels are few."""
    import numpy as np

    ordered = sorted((one.score, one.right) for one in values)  # so that the sums do not depend on the scan
    odds, right = np.array([log_odds(score) for score, _ in ordered]), np.array([right for _, right in ordered])
    middle = float(odds.mean())
    terms = np.column_stack([np.ones(len(odds)), odds - middle])
    prior, pull = np.array([middle, 1.0]), np.diag([_LEVEL_SPREAD**-2, _SLOPE_SPREAD**-2])
    line = np.zeros(2)
    for _ in range(_STEPS):
        expected = (1 + np.tanh(terms @ line / 2)) / 2
        curvature = terms.T @ (terms * (expected * (1 - expected))[:, None]) + pull
        line += np.linalg.solve(curvature, terms.T @ (right - expected) - pull @ (line - prior))
    slope = max(float(line[1]), _LEAST_SLOPE)
    return Rule(round(slope, 4), round(float(line[0]) - slope * middle, 4))
