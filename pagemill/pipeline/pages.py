"""What was read of a capture, as its rows of the markdown table."""

from collections.abc import Iterable
from dataclasses import replace

from pagemill.convert.kinds import WEB, Body
from pagemill.convert.page_text import PageText
from pagemill.digest import page_id
from pagemill.grouping import grouped
from pagemill.rows import CaptureRow, PageRow
from pagemill.status import GONE, Status
from pagemill.tasks.schema.text import storable


def page_row(page: PageText, body: Body) -> PageRow:
    """It belongs to no capture yet, for a revisit shares its original's pages."""
    error = page.error and storable(page.error)
    row = PageRow(status=page.status, error=error, markdown=page.markdown, converter=page.converter, sha256=body.sha256)
    if body.kind in WEB:
        return row
    row = replace(row, page=page.page, width=page.width, height=page.height, flags=page.flags)
    return replace(row, blocks=page.blocks, words=page.words, rotation=page.rotation)


def pages_of(capture: CaptureRow, pages: list[PageRow] | None) -> list[PageRow]:
    """A capture with no page gets a row with the cause. A warning on it, such as a truncated record, is passed on."""
    if not pages:
        usable = capture.status is Status.OK
        pages = [PageRow(status=Status.UNREADABLE, error=GONE) if usable else PageRow(status=capture.status)]
    own = {"source": capture.source, "url": capture.url, "fetched_at": capture.fetched_at, "capture_id": capture.id}
    return [
        replace(page, id=page_id(capture.id, page.page or 1, len(pages)), error=page.error or capture.error, **own)
        for page in pages
    ]


def by_capture(pages: Iterable[PageRow]) -> dict[str, list[PageRow]]:
    return grouped(pages, lambda page: page.capture_id)
