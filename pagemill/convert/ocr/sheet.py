"""A page on its way through a model that reads it."""

from dataclasses import dataclass, field
from typing import Any

from PIL import Image

from pagemill.convert.images.prepare import model_resolution
from pagemill.convert.images.raster import load_page
from pagemill.convert.images.types import PreparedImage
from pagemill.convert.ocr.availability import missing_languages
from pagemill.convert.ocr.backend import PageJob
from pagemill.convert.ocr.page import Scan, examine
from pagemill.convert.ocr.scan import bears_print, is_mirrored
from pagemill.convert.ocr.tesseract import Tesseract
from pagemill.convert.ocr.upright import turn_needed
from pagemill.convert.page_text import Flag, PageText
from pagemill.convert.settings import ScanSettings

NO_TEXT = "the model gave no text for a page that is not blank"


@dataclass(frozen=True, slots=True)
class Ask:
    """One request."""

    image: PreparedImage
    prompt: str
    max_tokens: int
    ceiling: int  # for a second try
    schema: dict[str, Any] | None = None
    options: dict[str, Any] = field(default_factory=dict)  # the rest of the request


@dataclass(frozen=True, slots=True)
class Sheet:
    """Its pixels are not kept, but loaded again when they are needed."""

    job: PageJob
    size: tuple[int, int]
    rotation: int
    partial_layer: PageText | None
    flags: list[Flag] = field(default_factory=list)

    def image(self) -> Image.Image:
        settings = self.job.settings
        raster = load_page(self.job.blob, self.job.page, model_resolution(settings), settings.password)
        return raster.turned(self.rotation).image


def upright_sheet(job: PageJob) -> PageText | tuple[Sheet, Image.Image]:
    """The finished page if it needs no model."""
    scan = examine(job, model_resolution(job.settings))
    if isinstance(scan, PageText):
        return scan
    rotation = _rotation_unless_blank(scan, job.settings)
    if rotation is None:
        return scan.partial_layer or PageText.blank(job.page, scan.raster.image.size)
    image = scan.raster.turned(rotation).image
    return Sheet(job, image.size, rotation, scan.partial_layer, [Flag.FAINT] * scan.ink.faint), image


def _rotation_unless_blank(scan: Scan, settings: ScanSettings) -> int | None:
    """Tesseract is asked where it is installed. The model does not depend on it."""
    if missing_languages(settings.languages):
        return 0 if scan.ink.likely_print else None
    tesseract = Tesseract(settings.languages)
    # A model reads pencil and scripts that tesseract cannot, so only the faintest marks have to prove themselves.
    must_prove = scan.ink.few_marks or not scan.ink.likely_print
    if must_prove and not bears_print(scan.raster, scan.ink, tesseract):
        return None
    if not must_prove and scan.ink.faint and is_mirrored(scan.raster, scan.ink, tesseract):
        return None
    return turn_needed(scan.raster, tesseract)
