"""The units of extraction: a page, a whole document or a question. Each is a row, with an item if it can be asked."""

import hashlib
from dataclasses import dataclass
from functools import partial

from pagemill.digest import digest
from pagemill.errors import ItemError
from pagemill.pipeline.bodies import Body
from pagemill.project.dataset import DatasetSettings
from pagemill.quality.grounding import join_pages
from pagemill.stages.markdown import GONE, by_capture
from pagemill.stages.work import Row
from pagemill.status import Status
from pagemill.tasks.items import Item
from pagemill.tasks.schema.text import storable
from pagemill.workers import shared_workers

_PLACE = ("source", "url", "fetched_at")


@dataclass(slots=True)
class Unit:
    row: Row  # its row of extractions, which has a status already if there is no item
    item: Item | None = None


def text_units(markdown: list[Row], dataset: DatasetSettings) -> list[Unit]:
    if dataset.unit == "page":
        return [_text_unit(page["id"], [page], page.get("page")) for page in markdown]
    return [_text_unit(id_, pages, None) for id_, pages in by_capture(markdown).items()]


def _text_unit(id_: str, pages: list[Row], page: int | None) -> Unit:
    first = pages[0]
    row = {"id": id_, "capture_id": first["capture_id"], "page": page} | {name: first[name] for name in _PLACE}
    row |= {"attempts": 0, "input_truncated": False, "incomplete": False}
    texts = [page["markdown"] for page in pages if page["status"] == Status.OK]
    failed = [page for page in pages if page["status"] not in (Status.OK, Status.EMPTY)]
    if not texts:
        blamed = (failed or pages)[0]
        return Unit(row | {"status": blamed["status"], "error": blamed["error"]})
    if failed:
        row |= {
            "incomplete": True,
            "error": f"{len(failed)} of {len(pages)} pages failed; page {failed[0]['page']}: {failed[0]['error']}",
        }
    elif first["status"] == Status.OK:
        row["error"] = first["error"]
    text = join_pages(texts)
    row["input_digest"] = hashlib.sha256(text.encode()).hexdigest()[:32]
    return Unit(row, Item(text, id_, first["url"], is_document=first.get("page") is not None))


def question_unit(capture: Row) -> Unit:
    """Its item comes from `add_images`, as preparing one is worth doing only for a question that will be asked."""
    row = {"id": capture["id"], "capture_id": capture["id"]} | {name: capture.get(name) for name in (*_PLACE, "page")}
    row |= {"attempts": 0, "input_truncated": False, "incomplete": False}
    if capture["status"] != Status.OK:
        return Unit(row | {"status": capture["status"], "error": capture["error"]})
    row["input_digest"] = digest(capture["sha256"], capture["page"], capture["question"])
    return Unit(row, Item(capture["question"], capture["id"], capture["url"]))


def add_images(units: list[Unit], bodies: dict[str, Body], dataset: DatasetSettings) -> None:
    """Each image is prepared once, however many questions it has."""
    from pagemill.pipeline.page_image import prepare_page

    places = {
        unit.row["id"]: (bodies[unit.row["id"]].blob, unit.row["page"]) for unit in units if unit.row["id"] in bodies
    }
    distinct = list(dict.fromkeys(places.values()))
    prepared = shared_workers().map(partial(prepare_page, dataset), distinct, dataset.page_timeout_s)
    images = dict(zip(distinct, prepared, strict=True))
    for unit in units:
        image = images[places[unit.row["id"]]] if unit.row["id"] in places else ItemError(GONE)
        if isinstance(image, ItemError):
            unit.row, unit.item = unit.row | {"status": image.status, "error": storable(str(image))}, None
        elif unit.item:
            unit.item = Item(unit.item.text, unit.item.id, unit.item.url, image)
