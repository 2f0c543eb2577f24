"""The OCR backends that a dataset may name."""

from pagemill.convert.ocr.backend import ModelBackend, OcrBackend
from pagemill.convert.ocr.local_backend import LocalBackend
from pagemill.convert.ocr.surya_backend import SuryaBackend
from pagemill.convert.ocr.tesseract_backend import TesseractBackend
from pagemill.convert.settings import TESSERACT, ScanSettings

LOCAL_BACKENDS: dict[str, type[LocalBackend]] = {TESSERACT: TesseractBackend}  # by `ocr`
# By `ocr_mode`, where `ocr` names a server.
MODEL_BACKENDS: dict[str, type[ModelBackend]] = {"block": SuryaBackend, "page": SuryaBackend}


def ocr_backend(settings: ScanSettings) -> type[OcrBackend]:
    return LOCAL_BACKENDS.get(settings.ocr) or MODEL_BACKENDS[settings.ocr_mode]


def check_ocr(settings: ScanSettings) -> None:
    ocr_backend(settings).check(settings)
