"""From a page's pixels to its text with tesseract: one reading if that is confident, and further tries if not."""

from PIL import ImageDraw

from pagemill.images.raster import Raster
from pagemill.ocr.availability import tesseract_version
from pagemill.ocr.ink import Ink, strengthened
from pagemill.ocr.tesseract import ONE_BLOCK, Reading, Tesseract
from pagemill.ocr.types import Flag, PageText

_CONFIDENT = 75
_PLAUSIBLE = 60  # Turned or mirrored print reads at 25 to 50.


def read_scan(page: int, raster: Raster, ink: Ink, tesseract: Tesseract) -> PageText:
    if ink.faint:
        raster = Raster(strengthened(raster.image, ink), raster.dpi)
    rotation, reading = _read_upright(raster, tesseract)
    if ink.faint and not is_print(reading):
        return PageText.blank(page, raster.image.size)
    flags = [Flag.FAINT] * ink.faint + [Flag.LOW_CONFIDENCE] * (0 < reading.confidence < _PLAUSIBLE)
    size = raster.image.size[:: -1 if rotation % 180 else 1]
    return PageText.of(page, f"tesseract {tesseract_version()}", size, reading.blocks(), flags, rotation)


def is_print(reading: Reading) -> bool:
    return reading.confidence >= _PLAUSIBLE and reading.sure_characters > 0


def _read_upright(raster: Raster, tesseract: Tesseract) -> tuple[int, Reading]:
    first = tesseract.read(raster)
    if first.confidence >= _CONFIDENT and not first.sideways:
        return 0, first
    best = 0, first
    for rotation in (270, 90) if first.sideways else (180, 270, 90):
        reading = tesseract.read(raster.turned(rotation))
        if not reading.sideways and is_print(reading) and reading.confidence > first.confidence - 5:
            return rotation, reading
    return best
