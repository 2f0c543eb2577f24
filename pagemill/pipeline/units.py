"""The units of extraction: a page, a whole document or a question."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from pagemill.digest import digest
from pagemill.pipeline.pages import by_capture
from pagemill.rows import CaptureRow, EvidenceRow, ExtractionRow, PageRow
from pagemill.status import Status
from pagemill.tasks.items import Item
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
    failed = [page for page in pages if page.status not in (Status.OK, Status.EMPTY)]
    if not read:
        blamed = (failed or pages)[0]
        return Unit(row).unasked(blamed.status, blamed.error)
    error = first.error if first.status is Status.OK else None
    if failed:
        error = f"{len(failed)} of {len(pages)} pages failed; page {failed[0].page}: {failed[0].error}"
    text = join_pages(page.markdown or "" for page in read)
    row = replace(
        row, error=error, incomplete=bool(failed), input_digest=hashlib.sha256(text.encode()).hexdigest()[:32]
    )
    return Unit(row, Item(text, id_, first.url, is_document=first.page is not None), read)


def question_unit(capture: CaptureRow) -> Unit:
    """Its image is added later, as preparing one is worth doing only for a question that will be asked."""
    row = _row(capture.id, capture.id, capture, capture.page)
    if capture.status is not Status.OK:
        return Unit(row).unasked(capture.status, capture.error)
    row = replace(row, input_digest=digest(capture.sha256, capture.page, capture.question))
    return Unit(row, Item(capture.question or "", capture.id, capture.url))
