"""The images that a model is shown of a unit's pages."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from pagemill.blocking import each
from pagemill.convert.images.prepare import prepare_place
from pagemill.convert.kinds import Body
from pagemill.convert.ocr.backend import PageJob
from pagemill.convert.ocr.page import upright_image
from pagemill.convert.settings import ScanSettings
from pagemill.errors import ItemError
from pagemill.pipeline.units import Unit
from pagemill.status import GONE, Status
from pagemill.tasks.items import Item
from pagemill.tasks.schema.text import storable
from pagemill.workers import shared_workers


async def with_images(units: list[Unit], bodies: Mapping[str, Body], settings: ScanSettings) -> list[Unit]:
    """Each image is prepared once, however many questions it has."""
    lacking = (unit.row for unit in units if unit.item and not unit.item.image)
    places = {row.id: (bodies[row.capture_id].blob, row.page) if row.capture_id in bodies else None for row in lacking}
    distinct = list(dict.fromkeys(filter(None, places.values())))
    prepare = partial(prepare_place, settings.for_worker())
    images = dict(zip(distinct, await shared_workers().gather(prepare, distinct, settings.page_timeout_s), strict=True))

    def shown(unit: Unit) -> Unit:
        if not unit.item or unit.item.image:
            return unit
        image = images[place] if (place := places[unit.row.id]) else ItemError(GONE)
        if isinstance(image, ItemError):
            return unit.unasked(image.status, storable(str(image)))
        return replace(unit, item=replace(unit.item, image=image))

    return list(map(shown, units))


def with_sources(unit: Unit, bodies: Mapping[str, Body], settings: ScanSettings) -> Unit:
    """With where the pages that it shows can be read. `bodies` must last until it has been asked about."""
    if not (unit.item and unit.item.pages):
        return unit
    if not (body := bodies.get(unit.row.capture_id)):
        return unit.unasked(Status.UNREADABLE, GONE)
    pages = tuple(replace(page, job=PageJob(body.blob, page.number, settings)) for page in unit.item.pages)
    return replace(unit, item=replace(unit.item, pages=pages))


async def with_all_images(units: list[Unit]) -> list[Unit]:
    async def one(unit: Unit) -> Unit:
        try:
            return replace(unit, item=await with_page_images(unit.item)) if unit.item else unit
        except ItemError as error:
            return unit.unasked(error.status, storable(str(error)))

    return await each(units, one, shared_workers().size)


async def with_page_images(item: Item) -> Item:
    """Of a prepared item. Raises `ItemError` with the first page that cannot be drawn."""
    lacking = [(page.job, page.rotation) for page in item.pages if page.job and not page.image]
    if not lacking:
        return item
    images, pages = await shared_workers().gather(upright_image, lacking, lacking[0][0].settings.page_timeout_s), []
    for page, image in zip(item.pages, images, strict=True):
        if isinstance(image, ItemError):
            raise ItemError(f"page {page.number}: {image}", image.status)
        pages.append(replace(page, image=image))
    return replace(item, pages=tuple(pages))
