"""One variant of a dataset on its labelled items."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache

from pagemill.capacity.labelled import AHEAD, LabelledItems, as_labelled
from pagemill.pipeline.outcomes import reused
from pagemill.pipeline.pipeline import Pipeline, Sending
from pagemill.pipeline.units import Unit
from pagemill.project.model import Project
from pagemill.quality.corrections.applying import corrected
from pagemill.quality.corrections.fields import Fields
from pagemill.quality.matching import match_labels
from pagemill.rows import CaptureRow, ExtractionRow, PageRow
from pagemill.stages.where import matching_pages
from pagemill.status import Status
from pagemill.store.columns import to_table
from pagemill.tasks.registry import task_of
from pagemill.tasks.scoring import Label, Labelled, Score
from pagemill.tasks.values.labels import alternatives
from pagemill.tasks.values.paths import without_indexes
from pagemill.tasks.values.similarity import same_value


@dataclass(frozen=True)
class Trial:
    scores: list[Score]
    rows: list[ExtractionRow] | list[PageRow]


def try_pages(items: LabelledItems, pipeline: Pipeline, pages: list[PageRow]) -> Trial:
    """For a task that asks nothing."""
    read = [as_labelled(one, items.captures[one.capture_id], markdown=one.markdown, flags=one.flags) for one in pages]
    return Trial(_against_gold(items, pipeline, read), pages)


def units_of(items: LabelledItems, project: Project, name: str, pipeline: Pipeline) -> list[Unit]:
    captures, pages = [*items.captures.values()], items.pages(project, pipeline)
    units = pipeline.units(captures, pages)
    if not project.filters(name):
        return units
    chosen = matching_pages(project, name, to_table(captures, CaptureRow), to_table(pages, PageRow))
    return [unit for unit in units if unit.row.id in chosen]


def with_stored_answers(items: LabelledItems, project: Project, pipeline: Pipeline, units: list[Unit]) -> list[Unit]:
    earlier = items.answers(project)
    return [reused(unit, earlier.get(unit.row.id), pipeline.task) for unit in units]


async def try_units(items: LabelledItems, pipeline: Pipeline, units: list[Unit], sending: Sending = AHEAD) -> Trial:
    """It scores the records as `after` leaves them. An item that a step has left out has no value right."""
    task = pipeline.task
    units = await pipeline.finish(units, items.bodies if task.shows_images else {}, sending)
    said = [
        as_labelled(unit.row, items.captures[unit.row.capture_id], output=task.output_of(unit.value)) for unit in units
    ]
    said = [one | {"status": Status.EMPTY} if one["status"] is Status.SKIPPED else one for one in said]
    judged = [
        score
        for unit, item in zip(units, said, strict=True)
        for score in _against_verdicts(items, pipeline, unit, item)
    ]
    settled = {(score.item["id"], score.field) for score in judged}  # A person's verdict stands above `gold`.
    gold = [score for score in _against_gold(items, pipeline, said) if (score.item["id"], score.field) not in settled]
    return Trial(gold + judged, [unit.row for unit in units])


def _against_gold(items: LabelledItems, pipeline: Pipeline, said: list[Labelled]) -> list[Score]:
    matches, _ = match_labels(items.labels, said)
    in_gold = {own[0]["id"] for _, own in matches}
    answered = ((alternatives(one["answers"]), one) for one in said if one["id"] not in in_gold)
    matches += [(Label({"answer": answers}), [one]) for answers, one in answered if answers]
    return task_of(pipeline.dataset).scorer.score(matches)


def _against_verdicts(items: LabelledItems, pipeline: Pipeline, unit: Unit, item: Labelled) -> Iterator[Score]:
    """A verdict may be of the model's value or of what `after` made of it, so either counts."""
    if not (verdicts := items.verdicts.get(unit.row.id)):
        return
    fields, capture = _fields(pipeline), items.captures[unit.row.capture_id]
    readings = [
        {one.verdict.token: one.said for one in corrected(fields, row, capture, verdicts).applied}
        for row in (replace(unit.row, output=item["output"]), unit.row)
    ]
    for verdict in verdicts:
        got = [reading[verdict.token] for reading in readings if verdict.token in reading]
        # An element that should not be there, and now is not, can no longer be matched.
        is_gone = not got and verdict.value is None and unit.row.status in pipeline.task.good
        right = is_gone or any(same_value(one, verdict.value) for one in got)
        yield Score(
            item,
            without_indexes(verdict.field),
            [verdict.value],
            next(iter(got), None),
            int(not right),
            similarity=right,
        )


@lru_cache(maxsize=1)
def _fields(pipeline: Pipeline) -> Fields:
    return Fields(pipeline.task)
