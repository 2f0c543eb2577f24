"""The units of extraction: a page, a whole document or a question."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pagemill.digest import digest
from pagemill.pipeline.pages import by_capture
from pagemill.rows import CaptureRow, EvidenceRow, ExtractionRow, PageRow
from pagemill.status import Status
from pagemill.tasks.items import Item, ShownPage
from pagemill.text import join_pages

if TYPE_CHECKING:
    from pagemill.steps.finishing import Finished


@dataclass(frozen=True, slots=True)
class Unit:
    row: ExtractionRow
    item: Item | None = None  # None where it cannot be asked about, and its row says why
    pages: Sequence[PageRow] = ()  # whose text the item holds
    value: Any = None  # of a valid reply
    sent: tuple[str, ...] = ()  # the item's text as the model saw it, in one part or several
    evidence: Sequence[EvidenceRow] = ()  # for each of its values, once it has been assessed
    finished: "Finished | None" = None  # where a class or `after` has had a part in its value

    @property
    def markdown(self) -> str:
        """As its pages have it. The item's text is what `before` has left of that."""
        return join_pages(page.markdown or "" for page in self.pages)

    def with_row(self, **columns: Any) -> "Unit":
        return replace(self, row=replace(self.row, **columns))

    def unasked(self, status: Status, error: str | None) -> "Unit":
        return Unit(replace(self.row, status=status, error=error))


def _row(id_: str, capture_id: str, place: CaptureRow | PageRow, page: int | None) -> ExtractionRow:
    return ExtractionRow(
        id=id_, capture_id=capture_id, page=page, source=place.source, url=place.url, fetched_at=place.fetched_at
    )


def text_units(pages: Sequence[PageRow], by_page: bool) -> list[Unit]:
    if by_page:
        return [_text_unit(page.id, [page], page.page) for page in pages]
    return [_text_unit(id_, together, None) for id_, together in by_capture(pages).items()]


def _text_unit(id_: str, pages: list[PageRow], number: int | None) -> Unit:
    first = pages[0]
    row = _row(id_, first.capture_id, first, number)
    read = [page for page in pages if page.status is Status.OK]
    if not read:
        blamed = (_failed(pages) or pages)[0]
        return Unit(row).unasked(blamed.status, blamed.error)
    text = join_pages(page.markdown or "" for page in read)
    warning = first.error if first.status is Status.OK else None
    row = replace(row, error=warning, input_digest=hashlib.sha256(text.encode()).hexdigest()[:32])
    return Unit(_with_failures(row, pages), Item(text, id_, first.url, is_document=first.page is not None), read)


def _failed(pages: list[PageRow]) -> list[PageRow]:
    return [page for page in pages if page.status not in (Status.OK, Status.EMPTY)]


def _with_failures(row: ExtractionRow, pages: list[PageRow]) -> ExtractionRow:
    if not (failed := _failed(pages)):
        return row
    error = f"{len(failed)} of {len(pages)} pages failed; page {failed[0].page}: {failed[0].error}"
    return replace(row, error=error, incomplete=True)


def shown_units(pages: Sequence[PageRow], by_page: bool, with_text: bool) -> list[Unit]:
    """For a model that is shown images. What has none, as a web page or a workbook, still goes as text."""
    groups = [[page] for page in pages] if by_page else by_capture(pages).values()
    return [_shown(unit, own, with_text) for unit, own in zip(text_units(pages, by_page), groups, strict=True)]


def _shown(unit: Unit, pages: list[PageRow], with_text: bool) -> Unit:
    """A page in which OCR found nothing is shown too."""
    drawn = [page for page in pages if page.width and page.status in (Status.OK, Status.EMPTY)]
    if not drawn:
        return unit
    shown = tuple(
        ShownPage(page.page or 1, page.rotation or 0, (page.markdown or "") if with_text else "") for page in drawn
    )
    asked = digest(drawn[0].sha256, [(page.number, page.rotation, page.text) for page in shown])
    row = replace(unit.row, status=Status.OK, input_digest=asked)
    if not unit.item:
        row = _with_failures(replace(row, error=None), pages)
    return Unit(row, Item(unit.markdown, row.id, row.url, is_document=True, pages=shown), unit.pages)


def question_unit(capture: CaptureRow) -> Unit:
    """Its image is added later, as preparing one is worth doing only for a question that will be asked."""
    row = _row(capture.id, capture.id, capture, capture.page)
    if capture.status is not Status.OK:
        return Unit(row).unasked(capture.status, capture.error)
    row = replace(row, input_digest=digest(capture.sha256, capture.page, capture.question))
    return Unit(row, Item(capture.question or "", capture.id, capture.url))
