"""What a run does for templates beside its partitions: it takes corrections first, and makes lapsed rows again last."""

import logging
from collections import defaultdict
from collections.abc import Iterator
from typing import TYPE_CHECKING

from pagemill.digest import digest
from pagemill.pipeline.pipeline import Pipeline
from pagemill.pipeline.servers import LeasedServers
from pagemill.project.model import Project
from pagemill.quality.corrections.applying import Corrected
from pagemill.quality.corrections.log import judged_partitions, with_log
from pagemill.quality.corrections.partition import corrected_items
from pagemill.stages.lapses import Positions, lapsed_partitions, shelf_of
from pagemill.stages.phases import Phase, phases
from pagemill.stages.registry import reaches
from pagemill.stages.request import RunRequest
from pagemill.stages.work import Work
from pagemill.text import counted

if TYPE_CHECKING:
    from pagemill.templates.overruling import Correction


def phases_with_remakes(project: Project, request: RunRequest) -> Iterator[Phase]:
    """Each phase must have been run before the next is asked for."""
    names = request.names(project)
    templated = [Work(project, name) for name in names if reaches(request.until, "extractions")]
    templated = [work for work in templated if work.dataset.templates]
    for work in templated:
        take_corrections(work)
    tried: set[tuple[str, str, str]] = set()
    while names:
        yield from phases(project, names, request.until)
        lapsed = {(work.name, *pair) for work in templated for pair in lapsed_partitions(work).items()}
        lapsed = {one for one in lapsed - tried if one[1].startswith(request.partition)}
        names, tried = sorted({name for name, _, _ in lapsed}), tried | lapsed
        for name in names:
            partitions = counted(sum(one[0] == name for one in lapsed), "partition")
            logging.getLogger("pagemill").info(
                f"{name}: a template was withdrawn, so its rows in {partitions} are made again."
            )


def take_corrections(work: Work) -> None:
    """Shows each layout what people have said of its pages, if they have said anything new."""
    keys = [key for key in judged_partitions(work.store) if work.store.footer("markdown", key)]
    if not keys:
        return
    shelf, stamp = shelf_of(work), digest([with_log("", work.store, key) for key in keys])
    if shelf.corrections_taken() == stamp:
        return
    sites: dict[str, list[Correction]] = defaultdict(list)
    for key in keys:
        for site, correction in _corrections(work, key):
            sites[site].append(correction)
    for name, corrections in sites.items():
        site, layouts = shelf.site(name), defaultdict(list)
        for correction in corrections if site else ():
            layouts[site and site.number_of(correction.sample.page.marks)].append(correction)
        for number, own in layouts.items():
            with shelf.changing(name, number) as layout:
                layout.take_corrections(own)
    shelf.note_corrections_taken(stamp)


def _corrections(work: Work, key: str) -> "Iterator[tuple[str, Correction]]":
    from pagemill.templates.layouts import site_of
    from pagemill.templates.overruling import Correction
    from pagemill.templates.records import field_at
    from pagemill.templates.template import Sample

    pipeline, captures = Pipeline.of(work.project, work.name, LeasedServers(work.lease)), work.rows("captures", key)
    items: dict[str, Corrected] = corrected_items(pipeline.task, work.store, key)
    positions = Positions(key, captures)
    for pages in work.page_batches(key, without=["blocks", "words"]) if items else ():
        for unit in pipeline.units(captures, pages):
            if unit.item and (item := items.get(unit.row.id)) and item.applied:
                sample = Sample(unit.row.id, positions.of(unit.row), unit.item.text, item.value)
                judged = frozenset(field_at(one.path) for one in item.applied if one.settles)
                yield site_of(unit.row.url), Correction(sample, judged)
