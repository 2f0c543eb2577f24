"""The steps of reading a page with Surya that take CPU time. Each runs in a worker process."""

import html
import re
import uuid
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from pagemill.convert.html.limits import within_limits
from pagemill.convert.html.reader import read_page
from pagemill.convert.html.render import render
from pagemill.convert.images.prepare import encode, model_resolution
from pagemill.convert.images.raster import load_page
from pagemill.convert.images.types import PreparedImage
from pagemill.convert.ocr.availability import missing_languages
from pagemill.convert.ocr.backend import PageJob
from pagemill.convert.ocr.page import Scan, examine
from pagemill.convert.ocr.scan import bears_print, is_mirrored
from pagemill.convert.ocr.surya_package import BLOCK_TOKENS, BOX_SCALE, LAYOUT_TOKENS, PAGE_TOKENS, surya
from pagemill.convert.ocr.tesseract import Tesseract
from pagemill.convert.ocr.upright import turn_needed
from pagemill.convert.page_text import Block, Box, Flag, PageText
from pagemill.convert.settings import ScanSettings
from pagemill.errors import ItemError
from pagemill.status import Status

_LAYOUT_PIXELS = 1_000_000  # A4 at about 96 dpi, at which Surya finds its layouts
_CROP_MARGIN = 4
_MATH = re.compile(r"<math([^>]*)>(.*?)</math>", re.S)
_CHECKBOX = re.compile(r"<input\b[^>]*\b(?:checkbox|radio)\b[^>]*>")


@dataclass(frozen=True, slots=True)
class Ask:
    """One request."""

    image: PreparedImage
    prompt: str
    max_tokens: int
    ceiling: int  # for a second try
    schema: dict[str, Any] | None = None


@dataclass(frozen=True, slots=True)
class Sheet:
    """A page on its way through the model. Its pixels are not kept, but loaded again when they are needed."""

    job: PageJob
    size: tuple[int, int]
    rotation: int
    partial_layer: PageText | None
    flags: list[Flag] = field(default_factory=list)

    def image(self) -> Image.Image:
        settings = self.job.settings
        raster = load_page(self.job.blob, self.job.page, model_resolution(settings), settings.password)
        return raster.turned(self.rotation).image


@dataclass(frozen=True, slots=True)
class Region:
    label: str
    box: Box
    ask: Ask | None = None  # None for a picture, or past the cap


def begin(job: PageJob) -> PageText | tuple[Sheet, Ask]:
    """The finished page if it needs no model, and otherwise its first request."""
    settings = job.settings
    scan = examine(job, model_resolution(settings))
    if isinstance(scan, PageText):
        return scan
    rotation = _rotation_unless_blank(scan, settings)
    if rotation is None:
        return scan.partial_layer or PageText.blank(job.page, scan.raster.image.size)
    image = scan.raster.turned(rotation).image
    sheet = Sheet(job, image.size, rotation, scan.partial_layer, [Flag.FAINT] * scan.ink.faint)
    prompts = surya().prompts
    if settings.ocr_mode == "page":
        tokens = settings.ocr_max_tokens or PAGE_TOKENS
        return sheet, Ask(_sent(image, settings), prompts.HIGH_ACCURACY_BBOX_PROMPT, tokens, tokens)
    small = image.reduce(2) if image.width * image.height > 3 * _LAYOUT_PIXELS else image
    ask = Ask(_sent(small, settings), prompts.LAYOUT_PROMPT, LAYOUT_TOKENS, BLOCK_TOKENS, prompts.LAYOUT_JSON_SCHEMA)
    return sheet, ask


def _rotation_unless_blank(scan: Scan, settings: ScanSettings) -> int | None:
    """Tesseract is asked where it is installed. Surya does not depend on it."""
    if missing_languages(settings.languages):
        return 0 if scan.ink.likely_print else None
    tesseract = Tesseract(settings.languages)
    # Surya reads pencil and scripts that tesseract cannot, so only the faintest marks have to prove themselves.
    must_prove = scan.ink.few_marks or not scan.ink.likely_print
    if must_prove and not bears_print(scan.raster, scan.ink, tesseract):
        return None
    if not must_prove and scan.ink.faint and is_mirrored(scan.raster, scan.ink, tesseract):
        return None
    return turn_needed(scan.raster, tesseract)


def _sent(image: Image.Image, settings: ScanSettings) -> PreparedImage:
    return encode(surya().util.scale_to_fit(image), settings)


def cut_blocks(work: tuple[Sheet, str]) -> tuple[list[Region], bool]:
    """The regions in a layout reply, and whether they are more than the cap."""
    sheet, reply = work
    settings, package = sheet.job.settings, surya()
    try:
        found = package.parsers.parse_layout(reply)
    except (ValueError, TypeError, AttributeError) as error:
        raise ItemError(f"the layout is not a JSON list of blocks: {str(error)[:200]}", Status.NOT_JSON) from error
    image, ceiling = sheet.image(), settings.ocr_max_tokens or BLOCK_TOKENS
    regions, room = [], settings.max_blocks
    for block, label, box in _placed(found, image):
        if block.label in package.prompts.SKIP_OCR_LABELS or (room := room - 1) < 0:
            regions.append(Region(label, box))
            continue
        tokens = package.util.image_token_budget(block.count, ceiling=ceiling)
        crop = _sent(_crop(image, box), settings)
        regions.append(Region(label, box, Ask(crop, package.prompts.BLOCK_PROMPT, tokens, ceiling)))
    if not regions:  # The layout missed the page's marks, so all of it is read as one block.
        whole = Ask(_sent(image, settings), package.prompts.BLOCK_PROMPT, ceiling, ceiling)
        regions.append(Region("Text", (0, 0, *image.size), whole))
    return regions, room < 0


def _placed(found: list[Any], image: Image.Image) -> list[tuple[Any, str, Box]]:
    """Each block with its label and its box in pixels. Text that the model sees on bare paper is dropped."""
    package, placed = surya(), []
    for block in found:
        label = package.labels.LAYOUT_PRED_RELABEL.get(block.label, block.label)
        corners = [min(max(at, 0), BOX_SCALE) for at in block.bbox]
        x0, y0, x1, y1 = package.parsers.denorm_bbox(corners, *image.size, scale=BOX_SCALE)
        box = min(x0, x1), min(y0, y1), max(x0, x1), max(y0, y1)
        if label not in package.labels.TEXT_LABELS or not _is_bare(_crop(image, box)):
            placed.append((block, label, box))
    return placed


def _is_bare(crop: Image.Image) -> bool:
    """Surya's own test takes a short word in a wide box for blank, so any real contrast overrules it."""
    return bool(np.ptp(np.asarray(crop.convert("L"))) < 40) and surya().blank.is_blank_region(crop)


def _crop(image: Image.Image, box: Box) -> Image.Image:
    left, top = (max(0, int(at) - _CROP_MARGIN) for at in box[:2])
    right, bottom = (min(limit, int(at) + _CROP_MARGIN) for at, limit in zip(box[2:], image.size, strict=True))
    return image.crop((left, top, right, bottom))


def join_blocks(work: tuple[Sheet, list[tuple[str, Box, str | None]]]) -> PageText:
    """Takes each region's label, box and reply."""
    sheet, regions = work
    clean = surya().parsers.clean_block_html
    blocks = [Block(label, box, to_markdown(clean(reply or ""))) for label, box, reply in regions]
    return _page(sheet, blocks, expects_text=any(reply is not None for _, _, reply in regions))


def split_page(work: tuple[Sheet, str]) -> PageText:
    """Takes the reply to the full-page prompt."""
    sheet, reply = work
    package = surya()
    found = package.parsers.parse_full_page_html(reply)
    if not found:
        whole = Block("Text", (0, 0, *sheet.size), to_markdown(package.parsers.clean_block_html(reply)))
        return _page(sheet, [whole], expects_text=True)
    pictures = package.prompts.SKIP_OCR_LABELS
    blocks = [
        Block(label, box, "" if block.label in pictures else to_markdown(block.html))
        for block, label, box in _placed(found, sheet.image())
    ]
    return _page(sheet, blocks, expects_text=any(block.label not in pictures for block in found))


def _page(sheet: Sheet, blocks: list[Block], expects_text: bool) -> PageText:
    if expects_text and not any(block.text for block in blocks):
        raise ItemError("the model gave no text for a page that is not blank", Status.OFF_SCHEMA)
    return PageText.of(sheet.job.page, f"surya {surya().version}", sheet.size, blocks, sheet.flags, sheet.rotation)


def to_markdown(markup: str) -> str:
    """Surya writes LaTeX inside <math>, and a form's ticks as <input>."""
    formulas: list[str] = []
    mark = f"x{uuid.uuid4().hex}x"  # holds a formula's place, so that the converter does not escape its LaTeX

    def set_aside(found: re.Match[str]) -> str:
        fence = "$$" if "block" in found[1] else "$"
        formulas.append(fence + " ".join(html.unescape(found[2]).split()) + fence)
        return f"{mark}{len(formulas) - 1}{mark}"

    markup = _MATH.sub(set_aside, markup)
    markup = _CHECKBOX.sub(lambda found: "[x] " if "checked" in found[0] else "[ ] ", markup)
    page = read_page(within_limits(markup.encode(errors="replace")), None, links=False, skip_menus=False)
    return re.sub(f"{mark}(\\d+){mark}", lambda found: formulas[int(found[1])], render(page.blocks))
