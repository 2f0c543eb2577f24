"""The steps of reading a page with Surya that take CPU time. Each runs in a worker process."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from PIL import Image

from pagemill.convert.images.prepare import encode
from pagemill.convert.images.types import PreparedImage
from pagemill.convert.ocr.backend import PageJob
from pagemill.convert.ocr.markup import to_markdown
from pagemill.convert.ocr.sheet import NO_TEXT, Ask, Sheet, upright_sheet
from pagemill.convert.ocr.surya_package import BLOCK_TOKENS, BOX_SCALE, LAYOUT_TOKENS, PAGE_TOKENS, surya
from pagemill.convert.page_text import Block, Box, PageText
from pagemill.convert.settings import ScanSettings
from pagemill.errors import ItemError
from pagemill.status import Status

_LAYOUT_PIXELS = 1_000_000  # A4 at about 96 dpi, at which Surya finds its layouts
_CROP_MARGIN = 4


@dataclass(frozen=True, slots=True)
class Region:
    label: str
    box: Box
    ask: Ask | None = None  # None for a picture, or past the cap


def begin(job: PageJob) -> PageText | tuple[Sheet, Ask]:
    """The finished page if it needs no model, and otherwise its first request."""
    settings = job.settings
    if isinstance(found := upright_sheet(job), PageText):
        return found
    (sheet, image), prompts = found, surya().prompts
    if settings.ocr_mode == "page":
        tokens = settings.ocr_max_tokens or PAGE_TOKENS
        return sheet, Ask(_sent(image, settings), prompts.HIGH_ACCURACY_BBOX_PROMPT, tokens, tokens)
    small = image.reduce(2) if image.width * image.height > 3 * _LAYOUT_PIXELS else image
    ask = Ask(_sent(small, settings), prompts.LAYOUT_PROMPT, LAYOUT_TOKENS, BLOCK_TOKENS, prompts.LAYOUT_JSON_SCHEMA)
    return sheet, ask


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
        raise ItemError(NO_TEXT, Status.OFF_SCHEMA)
    return PageText.of(sheet.job.page, f"surya {surya().version}", sheet.size, blocks, sheet.flags, sheet.rotation)
