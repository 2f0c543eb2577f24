"""A frozen sample of a dataset, and how each of its items is put to a server."""

import math
from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from statistics import median_low
from typing import Any

from pagemill.capacity.benchfile import Prediction
from pagemill.capacity.sample import Sample, draw, sample_units
from pagemill.capacity.warm_up import made_up_image, made_up_text
from pagemill.convert.html.choice import converter_version
from pagemill.digest import digest
from pagemill.gateway.client import GatewayClient
from pagemill.pipeline.pipeline import Pipeline
from pagemill.pipeline.servers import OneClient
from pagemill.project.model import Project
from pagemill.sources.settings import Wanted
from pagemill.status import Status
from pagemill.tasks.items import Item
from pagemill.tasks.registry import model_task_of

_GOLDEN = (math.sqrt(5) - 1) / 2
_SPARE = 1.1  # Some items turn out to be blank or broken.
_MOST_DRAWN = 20  # times the number wanted


@dataclass(frozen=True, slots=True)
class Case:
    id: str
    source: str
    content: str  # a digest of what is asked about
    payload: Any

    def predicted(self, status: Status, output: str | None, error: str | None) -> Prediction:
        return Prediction(id=self.id, source=self.source, status=status, output=output, error=error)


Predict = Callable[[Case], Awaitable[Prediction]]


class Workload(ABC):
    cases: list[Case]
    prompt_digest: str | None = None
    schema_digest: str | None = None
    converter: str | None = None
    options: Any = None  # whatever else shapes a request

    @property
    def digest(self) -> str:
        cases = sorted((case.id, case.content) for case in self.cases)
        return digest(cases, self.prompt_digest, self.schema_digest, self.converter, self.options)

    @abstractmethod
    def warm_up(self, count: int) -> list[Case]: ...

    @abstractmethod
    def request_mode(self, client: GatewayClient | None) -> str: ...

    @abstractmethod
    def predictor(self, client: GatewayClient | None) -> Predict: ...


def draw_cases(project: Project, name: str, count: int, cases_of: Callable[[Sample], list[Case]]) -> list[Case]:
    """`count` cases, or as many as the dataset has."""
    wanted = math.ceil(_SPARE * count)
    while True:
        sample = draw(project, name, wanted)
        cases = cases_of(sample)
        if len(cases) >= count or sample.drawn >= sample.total or wanted >= _MOST_DRAWN * count:
            break
        wanted = min(_MOST_DRAWN * count, math.ceil(_SPARE * wanted * count / max(1, len(cases))))
    return sorted(cases, key=lambda case: case.id)[:count]  # Ids are hashes, so this favours no file.


def _draw_questions(project: Project, name: str, count: int) -> list[Case]:
    """Whole pages with all their questions, as a run sends them: a second question on an image costs much less."""
    sample = draw(project, name, _MOST_DRAWN * count)
    by_page = sorted(sample.captures, key=lambda capture: (digest(capture.sha256, capture.page), capture.id))
    return _asked_cases(project, name, replace(sample, captures=by_page[: math.ceil(_SPARE * count)]))[:count]


def _mixed(cases: list[Case]) -> list[Case]:
    """Every stretch of this order has the same mix of sizes. The questions on one image stay together."""
    by_size = sorted(cases, key=lambda case: case.payload.weight)
    groups = [list(group) for _, group in groupby(by_size, lambda case: case.payload.weight[1] or case.id)]
    return [case for rank in sorted(range(len(groups)), key=lambda rank: rank * _GOLDEN % 1) for case in groups[rank]]


class AskedWorkload(Workload):
    """For a task that asks a model."""

    def __init__(self, project: Project, name: str, count: int) -> None:
        dataset, origin = project.dataset(name), project.dataset(project.origin(name))
        self._project, self._name, self._task = project, name, model_task_of(dataset)
        if dataset.wanted is Wanted.QUESTIONS:
            self.cases = _mixed(_draw_questions(project, name, count))
        else:
            self.cases = _mixed(draw_cases(project, name, count, partial(_asked_cases, project, name)))
        self.prompt_digest = digest(self._task.messages(Item(""), ""))
        self.schema_digest = digest(dataset.json_schema) if dataset.json_schema else None
        self.converter = converter_version(origin.converter, project.root) if "markdown" in dataset.chain else None
        self.options = (self._task.max_output_tokens, dataset.max_input_tokens, dataset.extra_body)

    def warm_up(self, count: int) -> list[Case]:
        if not self._task.shows_images:
            length = median_low(len(case.payload.text) for case in self.cases)
            return [Case("", "", "", Item(made_up_text(number, length))) for number in range(count)]
        image = made_up_image()
        return [Case("", "", "", Item(f"What is on line {number + 1}?", image=image)) for number in range(count)]

    def request_mode(self, client: GatewayClient | None) -> str:
        assert client
        return self._task.request_mode(client.info)

    def predictor(self, client: GatewayClient | None) -> Predict:
        assert client
        pipeline = Pipeline.of(self._project, self._name, OneClient(client))

        async def predict(case: Case) -> Prediction:
            [outcome] = await pipeline.ask([case.payload], "")
            return case.predicted(outcome.status, outcome.output, outcome.error)

        return predict


def _asked_cases(project: Project, name: str, sample: Sample) -> list[Case]:
    hashes = {capture.id: capture.sha256 for capture in sample.captures}
    # A model's OCR may differ by a letter from run to run, so there the bytes stand for the text.
    by_bytes = project.dataset(project.origin(name)).ocr_server is not None
    cases = []
    for unit in sample_units(project, name, sample):
        if item := unit.item:
            text = hashes[unit.row.capture_id] if by_bytes and item.is_document else item.text
            content = digest(text, "".join(image.digest for image in item.images) or None)
            source = item.url or unit.row.source
            cases.append(Case(item.id, f"{source}: {item.text}" if item.image else source, content, item))
    return cases
