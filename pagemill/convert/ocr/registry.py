"""The OCR backends that a dataset may name."""

from pagemill.convert.ocr.backend import ModelBackend, OcrBackend
from pagemill.convert.ocr.local_backend import LocalBackend
from pagemill.convert.ocr.markdown_backend import MarkdownBackend
from pagemill.convert.ocr.rapidocr_backend import RapidOcrBackend
from pagemill.convert.ocr.surya_backend import SuryaBackend
from pagemill.convert.ocr.tesseract_backend import TesseractBackend
from pagemill.convert.settings import RAPIDOCR, TESSERACT, ScanSettings

LOCAL_BACKENDS: dict[str, type[LocalBackend]] = {TESSERACT: TesseractBackend, RAPIDOCR: RapidOcrBackend}  # by `ocr`
# By `ocr_mode`, where `ocr` names a server.
MODEL_BACKENDS: dict[str, type[ModelBackend]] = {
    "block": SuryaBackend,
    "page": SuryaBackend,
    "markdown": MarkdownBackend,
}


def local_backend(settings: ScanSettings) -> type[LocalBackend] | None:
    """A server's name hides a reader's, but for the default one."""
    return None if settings.ocr_is_server and settings.ocr != TESSERACT else LOCAL_BACKENDS.get(settings.ocr)


def ocr_backend(settings: ScanSettings) -> type[OcrBackend]:
    return local_backend(settings) or MODEL_BACKENDS[settings.ocr_mode]


def check_ocr(settings: ScanSettings) -> None:
    ocr_backend(settings).check(settings)
