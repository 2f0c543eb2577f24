"""Answers a partition's units with templates where they can, and with the model where they cannot."""

import asyncio
import copy
import json
import time
from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any

from pagemill.blocking import each
from pagemill.gateway.client import GatewayClient
from pagemill.pipeline.outcomes import answered
from pagemill.pipeline.pipeline import Bodies, Pipeline, Sending
from pagemill.pipeline.servers import OneClient
from pagemill.pipeline.units import Unit
from pagemill.stages.lapses import Positions, shelf_of
from pagemill.status import Status
from pagemill.tasks.items import Outcome
from pagemill.tasks.schema.places import Place
from pagemill.tasks.schema.record import RecordSchema
from pagemill.templates.layouts import site_of
from pagemill.templates.newcomers import worth_learning
from pagemill.templates.planner import Planner, Served
from pagemill.templates.shelf import site_key
from pagemill.templates.template import LONGEST_PAGE, NO_RECORD, Sheet

if TYPE_CHECKING:
    from pagemill.stages.work import Work

_SITES_AT_ONCE = 64  # Each asks about a few pages and waits, so it takes many to fill a GPU.
_FIRST_PAUSE_S, _LONGEST_PAUSE_S = 0.05, 1.0


class TemplatedPass:
    """In the place of `Pipeline.answer`. All sites go at once, so one that waits leaves no slot idle."""

    def __init__(self, work: "Work", key: str, pipeline: Pipeline, positions: Positions) -> None:
        dataset = work.dataset
        self._work, self._pipeline, self._positions, self._shelf = work, pipeline, positions, shelf_of(work)
        self._schema = RecordSchema(
            dataset.json_schema or {}, dataset.records_from, dataset.allow_no_record, dataset.decimals
        )
        self._keys = Place.of(dataset.json_schema or {}).properties
        self._ends_crawl = key == max(work.plan.entries())

    async def answer(self, units: list[Unit], bodies: Callable[[], Bodies], sending: Sending) -> list[Unit]:
        sites = await asyncio.to_thread(self._sites, units)
        if not sites:
            return await self._pipeline.answer(units, bodies, sending)
        done: dict[str, Unit] = {}

        async def through(client: GatewayClient) -> None:
            pipeline = copy.copy(self._pipeline)
            pipeline.servers = OneClient(client)

            async def finish(some: list[Unit]) -> list[Unit]:
                some = await pipeline.answer(some, bodies, sending)
                done.update((unit.row.id, unit) for unit in some)
                return some

            async def take(site: str | None) -> None:
                if site is None:
                    await finish([unit for unit in units if unit.row.id not in ours])
                    return
                layouts = await asyncio.to_thread(self._layouts, site, sites[site])
                await each([*layouts.items()], lambda one: self._rounds(site, *one, finish, sending), len(layouts))

            await each([None, *sites], take, _SITES_AT_ONCE)

        ours = {unit.row.id for own in sites.values() for unit in own}
        await self._pipeline.servers.call(self._work.dataset.server or "", through)
        return [done[unit.row.id] for unit in units]

    def _sites(self, units: list[Unit]) -> dict[str, list[Unit]]:
        """The waiting units of each site that has pages enough, largest first."""
        sites = defaultdict(list)
        for unit in units:
            if (
                unit.item
                and unit.row.status is Status.OK
                and len(unit.item.text) <= LONGEST_PAGE
                and not unit.row.incomplete
            ):
                sites[site_of(unit.row.url)].append(unit)
        known = self._shelf.site_keys() if sites else set()
        new = {site: [unit.row.id for unit in own] for site, own in sites.items() if site_key(site) not in known}
        small = new.keys() - worth_learning(self._work.project, self._work.name, new)
        return {site: sites[site] for site in sorted(sites.keys() - small, key=lambda site: (-len(sites[site]), site))}

    def _layouts(self, site: str, units: list[Unit]) -> dict[int, list[tuple[Sheet, Unit]]]:
        pairs = [
            (Sheet(unit.row.id, self._positions.of(unit.row), unit.item.text), unit) for unit in units if unit.item
        ]
        numbers = self._shelf.sorted_into_layouts(site, [sheet.page.marks for sheet, _ in pairs])
        layouts = defaultdict(list)
        for number, pair in zip(numbers, pairs, strict=True):
            layouts[number].append(pair)
        return layouts

    async def _rounds(
        self, site: str, number: int, pairs: Sequence[tuple[Sheet, Unit]], finish: Callable[..., Any], sending: Sending
    ) -> None:
        planner = Planner([sheet for sheet, _ in pairs], self._fits_schema, self._ends_crawl)
        units, answers, pause_s = {sheet.id: unit for sheet, unit in pairs}, {}, _FIRST_PAUSE_S

        def step() -> list[str]:
            with self._shelf.changing(site, number, self._keys) as layout:
                return planner.step(layout, answers, sending.fresh)

        while (ids := await asyncio.to_thread(step)) or not planner.is_done:
            answers = _records(await finish([units[id_] for id_ in ids]))
            pause_s = _FIRST_PAUSE_S if ids else min(1.5 * pause_s, _LONGEST_PAUSE_S)
            await asyncio.sleep(0 if ids else pause_s)
        await finish([answered(units[id_], _outcome(served)) for id_, served in planner.served.items()])
        for _ in planner.served:
            sending.on_answer()

    def _fits_schema(self, record: Any) -> bool:
        return self._schema.judge(json.dumps(record)).status in (Status.VALID, Status.NO_RECORD)


def _records(units: list[Unit]) -> dict[str, Any]:
    """A reply to a part of a page teaches nothing about the whole."""
    whole = (unit for unit in units if not (unit.row.input_truncated or unit.row.incomplete))
    good = {Status.VALID: None, Status.NO_RECORD: NO_RECORD}
    return {unit.row.id: good[unit.row.status] or unit.value for unit in whole if unit.row.status in good}


def _outcome(served: Served) -> Outcome:
    is_record = served.record != NO_RECORD
    return Outcome(
        Status.VALID if is_record else Status.NO_RECORD,
        value=served.record if is_record else None,
        output=json.dumps(served.record, ensure_ascii=False),
        model=served.template.model,
        confidence=served.confidence,
        extracted_at=time.time(),
    )
