"""What a dataset's labels have taught: how a score becomes a confidence, and which confidence is enough."""

from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any

from pagemill.digest import digest
from pagemill.quality.confidence import log_odds, probability_of
from pagemill.store.dataset import DatasetStore
from pagemill.tasks.values.paths import without_indexes

Targets = float | dict[str, float] | None  # `target_accuracy`
MODEL, TEMPLATES = "model", "templates"


def group_of(model: str | None) -> str:
    """Templates err in other ways than a model does, so labels on the one say nothing of the other."""
    return TEMPLATES if (model or "").startswith("template:") else MODEL


@dataclass(frozen=True, slots=True)
class Rule:
    """For one field. The curve is a line in log odds, so it keeps the order of the scores."""

    slope: float = 1
    shift: float = 0
    threshold: float | None = None  # the least confidence that is accepted, where the labels show a target

    @property
    def is_fitted(self) -> bool:
        return (self.slope, self.shift) != (1, 0)

    def confidence(self, score: float) -> float:
        return probability_of(self.slope * log_odds(score) + self.shift) if self.is_fitted else score


_UNTAUGHT = Rule()


@dataclass(frozen=True)
class Calibration:
    targets: Targets = None
    rules: dict[str, dict[str, Rule]] = field(default_factory=dict)  # by group, then by field without its indexes

    def rule(self, group: str, name: str) -> Rule:
        return self.rules.get(group, {}).get(name, _UNTAUGHT)

    def target(self, name: str) -> float | None:
        """That of `lines` holds for `lines.amount`."""
        if not isinstance(self.targets, dict):
            return self.targets
        targets = {without_indexes(written): target for written, target in self.targets.items()}
        while name and name not in targets:
            name = name.rpartition(".")[0]
        return targets.get(name)

    @cached_property
    def stamp(self) -> str:
        return digest(asdict(self))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> "Calibration":
        rules = stored["rules"].items()
        return cls(stored["targets"], {group: {name: Rule(**one[name]) for name in one} for group, one in rules})


def _file(store: DatasetStore) -> str:
    return store.place("calibration.json")


def stored_calibration(store: DatasetStore, fingerprint: str) -> tuple[Calibration, dict[str, Any]] | None:
    """With the notes that were saved beside it. One for the replies of another generation does not count."""
    stored = store.files.read_json(_file(store))
    if stored is None or stored["fingerprint"] != fingerprint:
        return None
    return Calibration.from_json(stored), stored["notes"]


def save_calibration(store: DatasetStore, fingerprint: str, calibration: Calibration, notes: dict[str, Any]) -> None:
    store.files.write_json(_file(store), {"fingerprint": fingerprint, **asdict(calibration), "notes": notes})
