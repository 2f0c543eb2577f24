"""The thresholds of a dataset, judged on its report."""

import re
from dataclasses import dataclass
from typing import Any

from pagemill.digest import digest
from pagemill.project.dataset import DatasetSettings
from pagemill.status import Status
from pagemill.tasks.registry import task_of

_AFTER_FAILED = "a failure of `after`"


@dataclass(frozen=True)
class Verdict:
    name: str
    passed: bool
    message: str
    value: float | None


@dataclass(frozen=True)
class _Threshold:
    name: str
    subject: str
    setting: str
    limit: float
    path: tuple[str, ...]  # of its figure in the report's `quality`


def _accuracy_name(field: str) -> str:
    """Dagster allows ASCII letters, digits and underscores. A digest keeps the names of other fields apart."""
    plain = re.sub(r"\W", "_", field, flags=re.ASCII)
    return f"accuracy_{plain}" if plain == field else f"accuracy_{plain}_{digest(field)[:6]}"


def _thresholds(dataset: DatasetSettings) -> list[_Threshold]:
    fields = [
        _Threshold(_accuracy_name(field), f"The accuracy of `{field}`", "min_accuracy", limit, ("fields", field))
        for field, limit in dataset.min_accuracy.items()
    ]
    others = task_of(dataset).scorer.thresholds
    return fields + [
        _Threshold(setting[4:], subject, setting, limit, (setting[4:],))
        for setting, subject in others.items()
        if (limit := getattr(dataset, setting)) is not None
    ]


def check_names(dataset: DatasetSettings) -> list[str]:
    return ["valid_share", *(threshold.name for threshold in _thresholds(dataset))]


def judge(dataset: DatasetSettings, report: dict[str, Any]) -> list[Verdict]:
    """One verdict for each of `check_names`, in its order."""
    quality = report.get("quality") or {}
    lost = (report.get("step_failures") or {}).get("items", 0)
    return [_valid_share(dataset, report["statuses"], lost), *(_meets(one, quality) for one in _thresholds(dataset))]


def _valid_share(dataset: DatasetSettings, statuses: dict[str, int], lost: int) -> Verdict:
    """`lost` items had a valid reply, but `after` failed on them."""
    if lost:
        statuses = statuses | {Status.VALID: max(statuses.get(Status.VALID, 0) - lost, 0), _AFTER_FAILED: lost}
    share, limit = task_of(dataset).valid_share(statuses), dataset.min_valid_share
    if share is None:
        found = "Every item was skipped" if statuses else f"There are no rows in {dataset.status_table} yet"
        return Verdict("valid_share", limit == 0, f"{found}, so there is no valid share to judge.", None)
    if share >= limit:
        return Verdict("valid_share", True, f"The valid share is {share:.4g}, and min_valid_share is {limit:g}.", share)
    failures = statuses.keys() - task_of(dataset).good - {Status.SKIPPED}
    cause = max(sorted(failures), key=statuses.__getitem__)
    message = (
        f"The valid share is {share:.4g}, under min_valid_share {limit:g}; "
        f"the commonest cause is {cause} ({statuses[cause]:,})."
    )
    return Verdict("valid_share", False, message, share)


def _meets(threshold: _Threshold, quality: dict[str, Any]) -> Verdict:
    value: Any = quality
    for key in threshold.path:
        value = (value or {}).get(key)
    setting = f"{threshold.setting} {threshold.limit:g}"
    if value is None:
        message = f"{threshold.subject} cannot be held to {setting}, as no item has a label for it; check `gold`."
        return Verdict(threshold.name, False, message, None)
    is_ceiling = threshold.setting.startswith("max")
    passed = value <= threshold.limit if is_ceiling else value >= threshold.limit
    relation = "which meets" if passed else "over" if is_ceiling else "under"
    return Verdict(threshold.name, passed, f"{threshold.subject} is {value:.4g}, {relation} {setting}.", value)
