"""A dataset's labels, held against what the model said: those of `gold`, and the verdicts of random audits."""

from dataclasses import dataclass, replace
from functools import cached_property

import pyarrow.compute as pc

from pagemill.digest import digest
from pagemill.project.model import Project
from pagemill.quality.calibration import group_of
from pagemill.quality.confidence import Signals
from pagemill.quality.corrections.log import judged_partitions, standing_verdicts, with_log
from pagemill.quality.corrections.partition import corrected_items
from pagemill.quality.gold import Gold, load_gold
from pagemill.quality.learning import LabelledValue
from pagemill.quality.matching import match_labels
from pagemill.quality.moved import with_former_paths
from pagemill.rows import ExtractionRow
from pagemill.stages.labelled_rows import SIGNAL_COLUMNS, LabelledRows
from pagemill.stages.scanning import modest_connection
from pagemill.status import Status
from pagemill.steps.origins import traced
from pagemill.steps.steps import Steps
from pagemill.store.columns import from_table
from pagemill.store.dataset import DatasetStore
from pagemill.tasks.base import ModelTask
from pagemill.tasks.registry import model_task_of, task_of
from pagemill.tasks.scoring import Label, Labelled, Score
from pagemill.tasks.values.labels import alternatives
from pagemill.tasks.values.paths import spell, without_indexes

_Values = dict[tuple[str, str], LabelledValue]  # by item and path
_SAID, _ORIGINS = "said", "origins"  # of an item that steps have changed: its output, and its values' paths in that


@dataclass(frozen=True)
class Said:
    """What the model said of one item."""

    signals: Signals
    fields: dict[str, str]  # each value's name in its record, by its path


class Labels:
    """`gold` is read once. The audits are read again where the log has changed, so one object can follow them."""

    def __init__(self, project: Project, name: str) -> None:
        self._project, self._store, self._dataset = project, DatasetStore(project, name), project.dataset(name)
        self._steps = Steps(self._dataset, project.root)
        self._said: dict[str, Said] = {}
        self._audits: dict[str, tuple[str, _Values]] = {}  # by partition, with the stamp of its log
        self.gold: Gold | None = load_gold(project, name)
        self.unmatched: list[str] = []
        self.scores = self._scored()

    def _scored(self) -> list[Score]:
        scorer, matches = task_of(self._dataset).scorer, []
        if not (self.gold or "answers" in scorer.capture_columns):
            return []
        with modest_connection(self._project, self._store.name) as connection:
            rows = LabelledRows(connection, self._project, self._store.name)
            if self.gold:
                labels = with_former_paths(self.gold.labels, rows.sources_named(self.gold.labels), self._project.root)
                matches, self.unmatched = match_labels(labels, rows.of(labels))
            if "answers" in scorer.capture_columns:
                in_gold = {items[0]["id"] for _, items in matches}
                own = ((alternatives(item["answers"]), item) for item in rows.answered() if item["id"] not in in_gold)
                matches += [(Label({"answer": answers}), [item]) for answers, item in own if answers]
        scores = scorer.score([(label, list(map(self._finished, items))) for label, items in matches])
        return [
            replace(score, values=tuple((origins.get(path, path), right) for path, right in score.values))
            if (origins := score.item.get(_ORIGINS))
            else score
            for score in scores
        ]

    def _finished(self, item: Labelled) -> Labelled:
        """Labels speak of the records as a user's steps leave them."""
        if not (item["status"] == Status.VALID and (finisher := self._steps.finisher)):
            return item
        row = ExtractionRow(**{name: item[name] for name in ("id", "source", "url", "page", "capture_id")})
        if (value := finisher.finish(row, said := self._task.value_of(item["output"])).value) is None:
            return item | {"status": Status.EMPTY}
        origins = {spell(now): spell(was) for now, was in traced(said, value) if now != was}
        return item | {"output": self._task.output_of(value), _ORIGINS: origins, _SAID: item["output"]}

    def said(self, item: Labelled) -> Said:
        """Of an item that has values."""
        if item["id"] not in self._said:
            names = ("id", "source", "capture_id", "output", *SIGNAL_COLUMNS)
            row = ExtractionRow(**{name: item[name] for name in names})
            self._said[item["id"]] = self._said_in(replace(row, output=item.get(_SAID, row.output)))
        return self._said[item["id"]]

    @cached_property
    def _task(self) -> ModelTask:
        return model_task_of(self._dataset)

    def _said_in(self, row: ExtractionRow) -> Said:
        values = self._task.values(self._task.value_of(row.output or ""))
        return Said(Signals(row), {value.path: value.field for value in values})

    def values(self) -> list[LabelledValue]:
        """Each value counts once, however many labels it has, and a person's audit stands above `gold`."""
        return list((self._from_gold | self.audited()).values())

    @cached_property
    def _from_gold(self) -> _Values:
        found: _Values = {}
        for score in self.scores:
            for path, right in score.values:
                found |= _labelled(self.said(score.item), path, right)
        return found

    def audited(self) -> _Values:
        """Never the verdicts on values that were looked at for being doubtful: those are no fair sample."""
        found: _Values = {}
        for key in judged_partitions(self._store) if self._dataset.asks_model else ():
            stamp = with_log("", self._store, key)
            if key not in self._audits or self._audits[key][0] != stamp:
                self._audits[key] = stamp, self._audited_in(key)
            found |= self._audits[key][1]
        return found

    def _audited_in(self, key: str) -> _Values:
        if not any(verdict.audit for verdict in standing_verdicts(self._store, key)):
            return {}
        items = corrected_items(self._task, self._store, key).items()
        drawn = {id_: audits for id_, one in items if (audits := [own for own in one.applied if own.verdict.audit])}
        if not drawn:
            return {}
        rows = self._store.read("extractions", key, ["id", "source", "capture_id", "output", *SIGNAL_COLUMNS])
        found: _Values = {}
        for row in from_table(rows.filter(pc.field("id").isin([*drawn])), ExtractionRow):
            said = self._said_in(row)
            for audit in drawn[row.id]:
                for path, right in audit.labels().items():
                    found |= _labelled(said, spell(path), right)
        return found

    def stamp(self) -> str:
        """Changes with what people have said, and not with the items that it is matched to."""
        audits = sorted(stamp for stamp, values in self._audits.values() if values)
        return digest([(label.names, label.values) for label in self.gold.labels] if self.gold else None, audits)


def _labelled(said: Said, path: str, right: bool) -> _Values:
    if path not in said.fields:
        return {}
    signals, name = said.signals, without_indexes(said.fields[path])
    disputed = signals.dispute(path) is not None
    return {
        (signals.row.id, path): LabelledValue(group_of(signals.row.model), name, signals.score(path), right, disputed)
    }
