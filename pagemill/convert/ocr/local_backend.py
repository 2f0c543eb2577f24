"""An OCR backend that needs no server."""

from abc import abstractmethod
from typing import TYPE_CHECKING

from pagemill.convert.ocr.backend import OcrBackend, PageJob
from pagemill.convert.page_text import PageText
from pagemill.status import Status
from pagemill.workers import shared_workers

if TYPE_CHECKING:
    from pagemill.convert.ocr.page import Scan

_LOCAL_PIXELS, _LOCAL_DPI = 25_000_000, 300


class LocalBackend(OcrBackend):
    """It runs in this machine's worker processes, and sees only the pages that need OCR."""

    def __init__(self) -> None:
        self.width = shared_workers().size + 1

    async def read(self, job: PageJob) -> PageText:
        return await shared_workers().call(self._read_in_worker, job, job.settings.page_timeout_s)

    def _read_in_worker(self, job: PageJob) -> PageText:
        from pagemill.convert.images.raster import Resolution
        from pagemill.convert.ocr.page import examine, fuller

        pixels, dpi = job.settings.max_pixels, job.settings.dpi
        found = examine(job, Resolution(pixels or _LOCAL_PIXELS, dpi or _LOCAL_DPI, not dpi))
        return found if isinstance(found, PageText) else fuller(self.read_scan(job, found), found.partial_layer)

    @abstractmethod
    def read_scan(self, job: PageJob, scan: "Scan") -> PageText: ...


class NoBackend(LocalBackend):
    """Where the reader is missing and the model is shown images. Text layers are still read, for evidence."""

    def __init__(self, cause: str) -> None:
        super().__init__()
        self._cause = cause

    def read_scan(self, job: PageJob, scan: "Scan") -> PageText:
        return PageText(job.page, Status.EMPTY, f"not read. {self._cause}", "", "none", [], *scan.raster.image.size)
