"""A dataset as chat examples for a fine-tune: the prompt that is served, and the best answer that is known."""

import json
import re
from collections import Counter
from collections.abc import Iterator
from copy import deepcopy
from decimal import Decimal
from functools import cache
from typing import Any

from pagemill.blocking import run_async
from pagemill.errors import PagemillError, UsageError
from pagemill.grouping import grouped
from pagemill.pipeline.budget import estimate_tokens
from pagemill.pipeline.pipeline import Pipeline
from pagemill.pipeline.servers import LeasedServers
from pagemill.pipeline.units import Unit
from pagemill.project.model import Project
from pagemill.quality.corrections.applying import Corrected
from pagemill.quality.corrections.fields import Fields, Refused, value_at
from pagemill.quality.corrections.partition import corrected_items
from pagemill.quality.matching import url_key
from pagemill.rows import ExtractionRow
from pagemill.stages.captures import bodies_of
from pagemill.stages.labels import Labels
from pagemill.stages.work import Work
from pagemill.status import Status
from pagemill.steps.classes import plain
from pagemill.store.columns import from_table
from pagemill.tasks.items import Messages
from pagemill.tasks.scoring import Score
from pagemill.tasks.values.paths import leaves, without_indexes
from pagemill.tasks.values.similarity import same_value

_IMAGES_AT_ONCE = 8
_NAMING = ("id", "source", "url", "capture_id", "page", "input_digest")


class _LeftOut(Exception):
    """Its text says why, after a count of items."""


class TrainingSet:
    """It asks no model. `corrected` counts the answers that people changed. `left_out` has the reasons."""

    def __init__(self, project: Project, name: str, with_gold: bool = False) -> None:
        if not project.dataset(name).asks_model:
            raise UsageError(f"`{name}` puts no prompt to a model, so it gives no examples to train on.")
        self._work = work = Work(project, name)
        if not work.store.keys("review"):
            raise PagemillError(f"The dataset {name} has no records yet; `pagemill run {name}` makes them.")
        self._pipeline, self._with_gold = Pipeline.of(work.project, name, LeasedServers(work.lease)), with_gold
        self._task, self._fields = self._pipeline.task, Fields(self._pipeline.task)
        self._gold = grouped(Labels(work.project, name).scores, lambda score: score.item["id"])
        self.corrected, self.left_out = 0, Counter[str]()

    def __iter__(self) -> Iterator[Messages]:
        held_out, written = set() if self._with_gold else self._gold_likenesses(), set()
        for key in self._work.store.keys("review"):
            stored = {row.id: row for row in self._work.rows("extractions", key, without=["grounding", "scores"])}
            doubts = grouped(self._work.rows("review", key, without=["context"]), lambda row: row.id)
            corrections, room = corrected_items(self._task, self._work.store, key), self._input_room(key)
            for unit in self._units(key, {id_ for id_, row in stored.items() if row.status in self._task.good}):
                row, corrected = stored[unit.row.id], corrections.get(unit.row.id)
                try:
                    if held_out & _likenesses(row):
                        raise _LeftOut("in gold")
                    prompt = self._prompt(unit, row, room)
                    answer = self._answer(unit, row, corrected, [doubt.field for doubt in doubts.get(row.id, ())])
                    if (row.input_digest, answer) in written:
                        raise _LeftOut("repeated")
                except _LeftOut as reason:
                    self.left_out[str(reason)] += 1
                    continue
                written.add((row.input_digest, answer))
                self.corrected += bool(corrected and any(one.changes for one in corrected.applied))
                yield [*prompt, {"role": "assistant", "content": answer}]
            failed = (row for row in stored.values() if row.status not in (*self._task.good, Status.SKIPPED))
            self.left_out.update("not valid" for _ in failed)

    def _gold_likenesses(self) -> set[str | None]:
        """Another visit to a labelled page, or a copy of it, would give its labels away too."""
        store = self._work.store
        tables = (store.read("extractions", key, [*_NAMING]) for key in store.keys("extractions") if self._gold)
        rows = (row for table in tables for row in from_table(table, ExtractionRow) if row.id in self._gold)
        return {likeness for row in rows for likeness in _likenesses(row)}

    def _units(self, key: str, ids: set[str]) -> Iterator[Unit]:
        work, captures = self._work, self._work.rows("captures", key)
        scratch = cache(lambda: bodies_of(work, key, captures))
        for pages in work.page_batches(key, without=["blocks", "words"]) if "markdown" in work.tables else [[]]:
            units = [unit for unit in self._pipeline.units(captures, pages) if unit.row.id in ids]
            if not self._task.shows_images:
                yield from units
                continue
            for start in range(0, len(units), _IMAGES_AT_ONCE):
                some = units[start:][:_IMAGES_AT_ONCE]
                yield from run_async(self._pipeline.prepare_whole(some, lambda: scratch().by_id))

    def _input_room(self, key: str) -> int:
        footer, dataset = self._work.store.footer("extractions", key), self._work.dataset
        context = footer.provenance.get("context_tokens", 0) if footer else 0
        return min(context - self._task.max_output_tokens, dataset.max_input_tokens or context)

    def _prompt(self, unit: Unit, row: ExtractionRow, room: int) -> Messages:
        if not unit.item or unit.row.input_digest != row.input_digest:
            raise _LeftOut("changed since the run")
        text = unit.item.shown_text
        messages = self._task.messages(unit.item, text)
        surely_fits = len(unit.item.pages) < 2 and estimate_tokens(text + json.dumps(messages[:-1])) <= room
        if row.input_truncated or (unit.item.is_document and row.attempts > 1 and not surely_fits):
            raise _LeftOut("too long for one prompt")
        return messages

    def _answer(self, unit: Unit, row: ExtractionRow, corrected: Corrected | None, doubted: list[str | None]) -> str:
        gold = self._gold.get(row.id, [])
        labelled = {score.field for score in gold}
        if any(field is None or without_indexes(field) not in labelled for field in doubted):
            raise _LeftOut("in review")
        if row.status is Status.NO_RECORD:
            if any(score.errors for score in gold):
                raise _LeftOut("at odds with gold")
            return json.dumps({"no_record": True})
        said = self._task.value_of(row.output or "")
        value = self._with_labels(corrected.value if corrected else said, gold, corrected)
        if self._fields.schema.judge(json.dumps(value)).error:
            raise _LeftOut("corrected to what the schema does not allow")
        if _holds_hidden_text(value, unit):
            raise _LeftOut("with an answer that `before` hides")
        if finisher := self._pipeline.steps.finisher:
            if (finished := finisher.finish(row, value).value) is None:
                raise _LeftOut("dropped by `after`")
            # A correction is typed as `records` should have it, which may not be what the model must write.
            if corrected and not same_value(finished, finisher.finish(row, value, corrected.applied).value):
                raise _LeftOut("corrected to a value that a step would change")
        return json.dumps(value, ensure_ascii=False) if self._task.settings.json_schema else value

    def _with_labels(self, value: Any, gold: list[Score], corrected: Corrected | None) -> Any:
        """Only a label that names one place in the reply can mend it. A person's verdict stands above `gold`."""
        root = {"": deepcopy(value)}
        settled = [one.path for one in corrected.applied if one.settles] if corrected else []
        for score in (one for one in gold if one.errors):
            if self._work.dataset.after:  # The label is of what `after` makes, and the model must write what it takes.
                raise _LeftOut("at odds with gold")
            try:
                path, label = ("", *self._fields.path(value, None, score.field)), score.expected[0]
                if path[1:] not in settled:
                    is_whole = isinstance(label, Decimal) and label == label.to_integral_value()
                    value_at(root, path[:-1])[path[-1]] = int(label) if is_whole else plain(label)
            except (Refused, LookupError, TypeError):
                raise _LeftOut("at odds with gold") from None
        return root[""]


def _likenesses(row: ExtractionRow) -> set[str | None]:
    return {row.id, row.input_digest, row.url and f"{url_key(row.url)} {row.page}"} - {None}


def _holds_hidden_text(value: Any, unit: Unit) -> bool:
    """A correction may put back a word that `before` took out."""
    if not unit.item or unit.item.text == unit.markdown:
        return False
    hidden = set(_words(unit.markdown)) - set(_words(unit.item.text))
    return any(not hidden.isdisjoint(_words(str(leaf))) for _, leaf in leaves(value))


def _words(text: str) -> list[str]:
    return re.findall(r"\w+", text.casefold())
