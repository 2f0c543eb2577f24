"""RapidOCR as an OCR backend."""

from typing import TYPE_CHECKING

from pagemill.convert.ocr.backend import PageJob
from pagemill.convert.ocr.local_backend import LocalBackend
from pagemill.convert.page_text import PageText
from pagemill.convert.settings import RAPIDOCR, ScanSettings
from pagemill.errors import UsageError
from pagemill.gateway.engines.extras import has_extra, how_to_install

if TYPE_CHECKING:
    from pagemill.convert.ocr.page import Scan

# Tesseract's codes for those of the one model in its wheel. That lists Vietnamese too, but lacks many of its letters.
_LANGUAGES = (
    "afr aze bos cat ces chi_sim chi_tra cym dan deu eng est eus fil fin fra gle glg hrv hun ind isl ita jpn kmr lat "
    "lav lit ltz mlt mri msa nld nor oci pol por que ron slk slv spa sqi srp_latn swa swe tur uzb"
)


class RapidOcrBackend(LocalBackend):
    name = RAPIDOCR

    @classmethod
    def check(cls, settings: ScanSettings) -> None:
        if not has_extra(RAPIDOCR):
            raise UsageError(f"`ocr: rapidocr` needs the `rapidocr` extra; {how_to_install(RAPIDOCR)}.")
        if others := [code for code in settings.languages if code not in _LANGUAGES.split()]:
            raise UsageError(
                f"RapidOCR cannot read {', '.join(others)}: use `ocr: tesseract` or a vision model, or correct "
                f"`languages`. It reads {_LANGUAGES.replace(' ', ', ')}."
            )

    def read_scan(self, job: PageJob, scan: "Scan") -> PageText:
        self.check(job.settings)
        from pagemill.convert.ocr.rapid_page import read_scan

        return read_scan(job.page, scan.raster, scan.ink)
