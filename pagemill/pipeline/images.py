"""The image that a model is shown of a unit's page."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from pagemill.convert.images.prepare import prepare_place
from pagemill.convert.kinds import Body
from pagemill.convert.settings import ScanSettings
from pagemill.errors import ItemError
from pagemill.pipeline.units import Unit
from pagemill.status import GONE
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
