"""Tesseract as an OCR backend."""

from typing import TYPE_CHECKING

from pagemill.convert.ocr.availability import require_tesseract
from pagemill.convert.ocr.backend import PageJob
from pagemill.convert.ocr.local_backend import LocalBackend
from pagemill.convert.page_text import PageText
from pagemill.convert.settings import TESSERACT, ScanSettings

if TYPE_CHECKING:
    from pagemill.convert.ocr.page import Scan


class TesseractBackend(LocalBackend):
    name = TESSERACT

    @classmethod
    def check(cls, settings: ScanSettings) -> None:
        require_tesseract(settings.languages)

    def read_scan(self, job: PageJob, scan: "Scan") -> PageText:
        from pagemill.convert.ocr.scan import read_scan
        from pagemill.convert.ocr.tesseract import Tesseract

        tesseract = Tesseract(job.settings.languages)
        return read_scan(job.page, scan.raster, scan.ink, tesseract)
