"""Which stored rows a template served and no longer stands for."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

from pagemill.digest import digest
from pagemill.rows import CaptureRow, ExtractionRow
from pagemill.store.footer import Footer
from pagemill.templates import TEMPLATE_PREFIX

if TYPE_CHECKING:
    from pagemill.stages.work import Work
    from pagemill.templates.drift import Stretch
    from pagemill.templates.shelf import Shelf

SERVED = "served"  # in a footer's provenance: by template, the first and last positions of its rows


def shelf_of(work: "Work") -> "Shelf":
    from pagemill.templates.shelf import Shelf

    return Shelf(work.project, work.name, work.definition.tables["extractions"])


def is_served(row: ExtractionRow) -> bool:
    return (row.model or "").startswith(TEMPLATE_PREFIX)


class Positions:
    """Where a partition's items come in the crawl, as texts that sort: by time of capture, then as they are stored."""

    def __init__(self, key: str, captures: Sequence[CaptureRow]) -> None:
        self._key, self._order = key, {capture.id: place for place, capture in enumerate(captures)}

    def of(self, row: ExtractionRow) -> str:
        time = row.fetched_at.isoformat(timespec="microseconds")[:26] if row.fetched_at else "0"
        return f"{time} {self._key} {self._order.get(row.capture_id, 0):07} {row.page or 0:05}"

    def served(self, rows: Iterable[ExtractionRow]) -> dict[str, list[str]]:
        ends: dict[str, list[str]] = {}
        for row in filter(is_served, rows):
            positions = [self.of(row), *ends.get(row.model or "", ())]
            ends[row.model or ""] = [min(positions), max(positions)]
        return ends


def standing(work: "Work", rows: list[ExtractionRow], positions: Positions) -> list[ExtractionRow]:
    """With templates turned off, no row of theirs stands."""
    if not (work.dataset.templates and any(map(is_served, rows))):
        return [row for row in rows if not is_served(row)]
    withdrawn = shelf_of(work).withdrawn()
    return [row for row in rows if row.model not in withdrawn or withdrawn[row.model].holds(positions.of(row))]


def all_stand(work: "Work", footer: Footer) -> bool:
    if not footer.provenance.get(SERVED):
        return True
    return work.dataset.templates and not _lapsed(footer, shelf_of(work).withdrawn())


def _lapsed(footer: Footer, withdrawn: "dict[str, Stretch]") -> list[str]:
    served = footer.provenance.get(SERVED, {})
    return [
        model for model, ends in served.items() if model in withdrawn and not all(map(withdrawn[model].holds, ends))
    ]


def lapsed_partitions(work: "Work") -> dict[str, str]:
    """Those with rows of a withdrawn template, each with a token that is new whenever it must be made again."""
    if not (work.dataset.templates and (withdrawn := shelf_of(work).withdrawn())):
        return {}
    footers = work.store.footers("extractions")
    return {key: digest(footer.stamp)[:8] for key, footer in footers.items() if _lapsed(footer, withdrawn)}
