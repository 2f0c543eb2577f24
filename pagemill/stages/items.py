"""A partition's extractions beside the pages that they were made from."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from pagemill.rows import ExtractionRow, PageRow
from pagemill.status import Status

if TYPE_CHECKING:
    from pagemill.stages.work import Work


def with_pages(
    rows: Sequence[ExtractionRow], batches: Iterable[Sequence[PageRow]]
) -> Iterator[tuple[ExtractionRow, Sequence[PageRow]]]:
    """Each row with those of its pages that were read. A batch holds whole captures."""
    waiting = {row.id: row for row in rows}
    for batch in batches:
        read: dict[str, list[PageRow]] = defaultdict(list)  # of each page, and of each document
        for page in sorted(batch, key=lambda page: page.page or 0):
            for id_ in dict.fromkeys((page.id, page.capture_id)) if page.status is Status.OK else ():
                read[id_].append(page)
        yield from ((waiting.pop(id_), pages) for id_, pages in read.items() if id_ in waiting)
    yield from ((row, ()) for row in waiting.values())


def stamps(work: "Work", key: str, *tables: str) -> list[str | None]:
    """For a stage that reads more tables than its upstream."""
    footers = (work.store.footer(table, key) for table in tables if table in work.tables)
    return [footer and footer.stamp for footer in footers]
