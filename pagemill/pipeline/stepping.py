"""What a user's steps make of a unit."""

import hashlib
from dataclasses import replace
from urllib.parse import unquote

from pagemill.pipeline.units import Unit
from pagemill.status import Status
from pagemill.steps.calling import Step, StepFailed
from pagemill.steps.evidence import followed
from pagemill.steps.finishing import REFUSED_BY_CLASS, Finisher
from pagemill.tasks.base import ModelTask
from pagemill.tasks.prompt import fill
from pagemill.tasks.schema.text import storable


def screened(unit: Unit, before: Step, task: ModelTask) -> Unit:
    """With the text that `before` lets through. Its `pages` keep their own, to which evidence refers."""
    if not (item := unit.item):
        return unit

    def through(text: str) -> str | None:
        if not isinstance(result := before(text, unit.row), str | None):
            raise before.gave(f"a {type(result).__name__}, and no text")
        return result and storable(result)

    template, url = task.settings.prompt_template or "", item.url
    try:
        if (text := through(item.text)) is None:
            return unit.unasked(Status.SKIPPED, "left out by `before`")
        if url and fill(template, url="") != template:  # Decoded, as `Ann%20Lee` would pass for no name.
            url = through(url) if (passed := through(unquote(url))) == unquote(url) else passed
    except StepFailed as failure:
        return unit.unasked(Status.UNREADABLE, f"`before` failed: {failure}")
    if not text.strip():
        return unit.unasked(Status.EMPTY, "`before` left no text")
    if (text, url) == (item.text, item.url):
        return unit
    asked = text if url == item.url else f"{url}\0{text}"
    unit = unit.with_row(input_digest=hashlib.sha256(asked.encode()).hexdigest()[:32])
    return replace(unit, item=replace(item, text=text, url=url))


def validated(unit: Unit, finisher: Finisher | None, task: ModelTask) -> Unit:
    """A reply that the class refused before is judged again, as a validator may have been mended."""
    row = unit.row
    if row.status is Status.OFF_SCHEMA and (row.error or "").startswith(REFUSED_BY_CLASS):
        unit = replace(unit.with_row(status=Status.VALID, error=None), value=task.value_of(row.output or ""))
    if finisher and unit.item and unit.row.status is Status.VALID and (refusal := finisher.refusal(unit.value)):
        return replace(unit.with_row(status=Status.OFF_SCHEMA, error=refusal), value=None)
    return unit


def finished(unit: Unit, finisher: Finisher) -> Unit:
    """For a caller with no records table. Its `output` stays what the model said."""
    if unit.row.status is not Status.VALID:
        return unit
    done = finisher.finish(unit.row, unit.value)
    if done.value is None:
        status, error = (Status.OFF_SCHEMA, done.failure) if done.failure else (Status.SKIPPED, "dropped by `after`")
        return replace(unit.with_row(status=status, error=error), value=None, evidence=())
    layout, name = finisher.layout, finisher.value_name
    columns = {one.index: layout.columns_of(one.reply, name) for one in done.records}
    warning = next((one.doubt for one in done.records if one.doubt), unit.row.error)
    evidence = followed(unit.row, unit.evidence, finisher.columns(unit.value), columns)
    return replace(unit.with_row(error=warning), value=done.value, evidence=evidence, finished=done)
