"""The report's figures on labels, confidence and the target."""

from dataclasses import replace
from typing import Any

from pagemill.grouping import grouped
from pagemill.quality import accuracy
from pagemill.quality.calibration import MODEL, TEMPLATES, Calibration
from pagemill.quality.evidence import Standard
from pagemill.quality.learning import Progress
from pagemill.report.totals import Totals
from pagemill.stages.labels import Labels
from pagemill.stages.trust import progress
from pagemill.tasks.scoring import Score
from pagemill.tasks.values.similarity import wilson_interval
from pagemill.text import counted

Figures = dict[str, Any]
_NAMED_ROWS = 20


class Quality:
    def __init__(self, totals: Totals, labels: Labels, calibration: Calibration) -> None:
        self._totals, self._labels, self._calibration = totals, labels, calibration
        self._standard = Standard(totals.dataset.min_confidence, calibration)
        self._scorer = totals.task.scorer
        self._scores = list(map(self._with_doubt, labels.scores)) if totals.dataset.asks_model else labels.scores
        self._counts: dict[str, Figures] = totals.summaries.get("evidence", {}).get("groups", {})
        footers = totals.footers.get("evidence", ())
        self._unmeasured = sum(footer.provenance.get("without_probabilities", 0) for footer in footers)

    def _with_doubt(self, score: Score) -> Score:
        """As the review table has it before any verdict."""
        said = self._labels.said(score.item) if score.values else None
        paths = [path for path, _ in score.values if said and path in said.fields]
        judged = [self._standard.judge(said.fields[path], path, said.signals) for path in paths if said]
        flagged = any(doubt for _, doubt in judged) or bool(score.item["incomplete"])
        return replace(score, flagged=flagged, doubt=1 - min((confidence for confidence, _ in judged), default=1))

    def by(self, key: str) -> dict[str, Figures]:
        """For each site or day that has labels."""
        return accuracy.headlines_by(key, self._scorer, self._scores)

    def keys(self) -> Figures:
        """The report's `quality`, `evidence`, `gold` and `notes`."""
        quality = accuracy.quality_of(self._scorer, self._scores) if self._scores else {}
        quality |= {"audited": audited} if (audited := self._audited()) else {}
        quality |= {"accepted": self._accepted()} if self._calibration.targets else {}
        found: Figures = {"notes": self._notes()} | ({"quality": quality} if quality else {})
        if "evidence" in self._totals.summaries:
            found["evidence"] = self._evidence()
        if gold := self._labels.gold:
            lost = self._labels.unmatched
            found["gold"] = {"rows": len(gold.labels), "unmatched": len(lost), "unmatched_rows": lost[:_NAMED_ROWS]}
        return found

    def _evidence(self) -> Figures:
        counts = [one for fields in self._counts.values() for one in fields.values()]
        rules = self._calibration.rules.values()
        weaker = (
            f"The replies for {counted(self._unmeasured, 'item')} have no token probabilities, "
            "so their confidence rests on the evidence alone and is weaker."
        )
        return {key: sum(one[key] for one in counts) for key in ("values", "found")} | {
            "warning": weaker if self._unmeasured else None,
            "items_without_probabilities": self._unmeasured,
            "calibrated": sorted({name for fields in rules for name, rule in fields.items() if rule.is_fitted}),
        }

    def _notes(self) -> list[str]:
        gold, unmatched = self._labels.gold, self._labels.unmatched
        notes = list(gold.notes) if gold else []
        if gold and unmatched and self._totals.statuses:
            notes.append(
                f"{gold.name}: {len(unmatched):,} of {len(gold.labels):,} rows match no item and are not scored, "
                f"such as {'; '.join(unmatched[:3])}."
            )
        return notes

    def _audited(self) -> Figures:
        fields = grouped(self._labels.audited().values(), lambda one: one.field)
        counts = {name: (sum(one.right for one in own), len(own)) for name, own in sorted(fields.items())}
        return {
            name: {"right": right, "labels": total, "interval": list(wilson_interval(right, total))}
            for name, (right, total) in counts.items()
        }

    def _accepted(self) -> Figures:
        """The values that templates made are shown by their own labels, under `templates`. `share` is of all."""
        groups = {group: self._accepted_in(group) for group in (MODEL, TEMPLATES)}
        accepted = {}
        for name in dict.fromkeys((*groups[MODEL], *groups[TEMPLATES])):
            own = [fields[name] for fields in groups.values() if name in fields]
            values, taken = (sum(one[key] for one in own) for key in ("values", "accepted"))
            accepted[name] = own[0] | {"values": values, "accepted": taken, "share": taken / values}
            accepted[name]["at_least"] = next(filter(None, (one["at_least"] for one in own)), None)
            if name in groups[TEMPLATES]:
                accepted[name][TEMPLATES] = groups[TEMPLATES][name]
        return accepted

    def _accepted_in(self, group: str) -> dict[str, Figures]:
        counts = self._counts.get(group, {})
        fields = [name for name in counts if self._calibration.target(name)]
        return {
            name: _promised(near, self._calibration.rule(group, name).threshold, counts[name])
            for name, near in progress(self._labels, self._calibration, fields, group).items()
        }


def _promised(near: Progress, threshold: float | None, counts: Figures) -> Figures:
    """The target itself is the bound. A higher one, read off the labels that chose the threshold, would flatter."""
    return {
        "target": near.target,
        "threshold": threshold,
        "share": counts["accepted"] / counts["values"],
        "at_least": None if threshold is None else near.target,
        "labels": near.labels,
        "labels_needed": max(near.labels_needed, 1) if threshold is None else 0,
        "values": counts["values"],
        "accepted": counts["accepted"],
    }
