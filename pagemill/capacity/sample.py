"""A random sample of a dataset's items, the same for the same seed. It needs no earlier run and writes no table."""

import bisect
import itertools
import random
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from pagemill.blocking import run_async
from pagemill.gateway.lease import lease
from pagemill.pipeline.captures import capture_row
from pagemill.pipeline.pipeline import Pipeline
from pagemill.pipeline.scratch import Scratch
from pagemill.pipeline.servers import LeasedServers
from pagemill.pipeline.units import Unit
from pagemill.project.model import Project
from pagemill.rows import CaptureRow, PageRow
from pagemill.sources.model import Capture, Span
from pagemill.sources.reading import read_spans
from pagemill.stages.unplanned import spans_of
from pagemill.stages.where import matching_pages
from pagemill.status import Status
from pagemill.store.columns import to_table


@dataclass
class Sample:
    captures: list[CaptureRow]  # usable ones, in the order drawn
    scratch: Scratch
    total: int  # the items in the whole source
    drawn: int  # how many were drawn to find these; the rest were skipped or unreadable


def _read(project: Project, name: str, spans: list[Span], places: list[tuple[int, int]]) -> Iterator[Capture]:
    wanted: dict[int, set[int]] = defaultdict(set)
    for span, place in places:
        wanted[span].add(place)
    for span, chosen in wanted.items():
        captures = read_spans([spans[span]], project.root, project.dataset(name), project.state_dir)
        yield from (capture for place, capture in enumerate(captures) if place in chosen)


def draw(project: Project, name: str, count: int, seed: int = 0) -> Sample:
    """Up to `count` usable captures with their bytes, drawn evenly from the whole source."""
    name = project.origin(name)
    spans, pick = spans_of(project, name), random.Random(seed)
    starts = [0, *itertools.accumulate(span.items for span in spans)]
    order = iter(pick.sample(range(starts[-1]), starts[-1]))
    sample = Sample([], Scratch(project.state_dir), starts[-1], 0)
    while batch := list(itertools.islice(order, count - len(sample.captures))):
        sample.drawn += len(batch)
        places = [(span := bisect.bisect_right(starts, item) - 1, item - starts[span]) for item in batch]
        usable = (capture for capture in _read(project, name, spans, places) if capture.status is Status.OK)
        sample.captures += map(capture_row, sample.scratch.keep(usable))
    pick.shuffle(sample.captures)
    return sample


def _pipeline(project: Project, name: str) -> Pipeline:
    return Pipeline.of(project, name, LeasedServers(lambda server: lease(project.server(server))))


def sample_pages(project: Project, name: str, sample: Sample) -> list[PageRow]:
    return run_async(_pipeline(project, name).pages(sample.captures, sample.scratch.by_id))


def sample_units(project: Project, name: str, sample: Sample) -> list[Unit]:
    """The sample as a run would put it to the model. A unit with no `item` is not asked."""
    pipeline, pages = _pipeline(project, name), sample_pages(project, name, sample)
    units = pipeline.units(sample.captures, pages)
    if project.filters(name):
        chosen = matching_pages(project, name, to_table(sample.captures, CaptureRow), to_table(pages, PageRow))
        units = [unit for unit in units if unit.row.id in chosen]
    return run_async(pipeline.prepare_whole(units, lambda: sample.scratch.by_id))
