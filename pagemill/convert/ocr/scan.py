"""From a page's pixels to its text with tesseract: one reading if that is confident, and further tries if not."""

import itertools

from PIL import ImageOps

from pagemill.convert.images.ink import Ink, strengthened
from pagemill.convert.images.raster import Raster
from pagemill.convert.lines import unbroken
from pagemill.convert.ocr.availability import tesseract_version
from pagemill.convert.ocr.reading import Reading
from pagemill.convert.ocr.tesseract import ONE_BLOCK, Tesseract
from pagemill.convert.page_text import Block, Flag, PageText

# Mean confidences. Turned or mirrored print reads at 25 to 50.
_CLEAN, _UPRIGHT, _PLAUSIBLE = 90, 70, 60
_SURE_ORIENTATION = 2
_TINY_TYPE, _BEST_TYPE, _POSTER_TYPE = 13, 35, 100  # heights of words, in pixels


def read_scan(page: int, raster: Raster, ink: Ink, tesseract: Tesseract) -> PageText:
    found = _best_reading(raster, ink, tesseract)
    converter = f"tesseract {tesseract_version()}"
    if found is None and ink.likely_print and not ink.few_marks:
        return PageText.of(page, converter, raster.image.size, [], [Flag.FAINT], 0)  # It may be pencil.
    if found is None:
        return PageText.blank(page, raster.image.size)
    rotation, upright, reading = found
    flags = [Flag.FAINT] * ink.faint + [Flag.LOW_CONFIDENCE] * (0 < reading.confidence < _PLAUSIBLE)
    return PageText.of(page, converter, upright.image.size, unbroken(reading.blocks()), flags, rotation)


def bears_print(raster: Raster, ink: Ink, tesseract: Tesseract) -> bool:
    return _best_reading(raster, ink, tesseract) is not None


def is_mirrored(raster: Raster, ink: Ink, tesseract: Tesseract) -> bool:
    """Whether faint marks are the other side of the leaf: they read well only in a mirror."""
    cleaned = strengthened(raster.image, ink)
    back = tesseract.read(Raster(ImageOps.mirror(cleaned), raster.dpi))
    return _is_print(back) and back.sure_characters > 2 * tesseract.read(Raster(cleaned, raster.dpi)).sure_characters


def _best_reading(raster: Raster, ink: Ink, tesseract: Tesseract) -> tuple[int, Raster, Reading] | None:
    """The turn, the pixels that were read, and the reading. None if the marks prove to be show-through or dirt."""
    if ink.light_on_dark:
        raster = Raster(ImageOps.invert(raster.image), raster.dpi)
    if ink.faint:
        raster = Raster(strengthened(raster.image, ink), raster.dpi)
    rotation, reading = read_upright(raster, tesseract)
    upright = raster.turned(rotation)
    upright, reading = _at_a_better_size(upright, reading, tesseract)
    if not ink.faint and (ink.uneven or not _is_print(reading)):
        # Tesseract has one threshold for the whole page, and so loses print that lies in a shadow.
        cleaned = Raster(strengthened(upright.image, ink), upright.dpi)
        again = tesseract.read(cleaned)
        if _is_print(again) and again.sure_characters > 1.25 * reading.sure_characters:
            upright, reading = cleaned, again
    reading = _by_rows_if_better(upright, reading, tesseract)
    return None if ink.doubtful and not _is_print(reading) else (rotation, upright, reading)


def _is_print(reading: Reading) -> bool:
    is_number = reading.confidence >= 80 and any(word.text.isdigit() for word in reading.words)
    is_worn = reading.sure_characters > max(40, 0.33 * reading.characters)
    return is_number or is_worn or (reading.confidence >= _PLAUSIBLE and reading.sure_characters > 0)


def read_upright(raster: Raster, tesseract: Tesseract) -> tuple[int, Reading]:
    first = tesseract.read(raster)
    if first.confidence >= _UPRIGHT and first.sure_characters and not first.sideways:
        return 0, first
    # Tesseract reads some sideways lines well, but does not put them in order.
    to_beat = first.sure_characters * (0.7 if first.sideways else 1.3)
    best = 0, first
    for rotation in _turns_to_try(raster, first, tesseract):
        reading = tesseract.read(raster.turned(rotation))
        if reading.sideways or reading.sure_characters <= to_beat or reading.confidence < first.confidence - 10:
            continue
        if _is_print(reading):
            return rotation, reading
        if first.sideways or reading.sure_characters > 2 * to_beat + 40:
            best, to_beat = (rotation, reading), reading.sure_characters
    return best


def _turns_to_try(raster: Raster, first: Reading, tesseract: Tesseract) -> list[int]:
    turns = [270, 90] if first.sideways else [180, 270, 90]
    suggested, sureness = tesseract.orientation(raster)
    if suggested == 0 and not first.sideways and (sureness >= _SURE_ORIENTATION or _is_print(first)):
        return []
    return sorted(turns, key=lambda turn: turn != suggested)


def _at_a_better_size(raster: Raster, reading: Reading, tesseract: Tesseract) -> tuple[Raster, Reading]:
    """Tesseract misreads the type of a poster, and that of a thumbnail."""
    image = raster.image
    if reading.type_size > _POSTER_TYPE:
        resized, gain = Raster(image.reduce(round(reading.type_size / _BEST_TYPE))), 1
    elif reading.type_size < _TINY_TYPE and reading.confidence < _CLEAN and image.width * image.height < 2_500_000:
        resized, gain = Raster(ImageOps.scale(image, 2.5)), 1.1
    else:
        return raster, reading
    again = tesseract.read(resized)
    better = _is_print(again) and again.sure_characters >= gain * reading.sure_characters
    return (resized, again) if better else (raster, reading)


def _by_rows_if_better(raster: Raster, reading: Reading, tesseract: Tesseract) -> Reading:
    """Tesseract's layout analysis suits prose. On receipts it drops figures, or parts them from their labels."""
    pairs = [(a, b) for a, b in itertools.combinations(reading.blocks()[:200], 2) if _side_by_side(a, b)]
    if any(_is_prose(a) and _is_prose(b) for a, b in pairs):
        return reading
    figures = sum(any(map(str.isdigit, word.text)) for word in reading.words)
    tabular = figures > 0.12 * len(reading.words)
    if reading.confidence >= _CLEAN and not tabular:
        return reading
    rows = tesseract.read(raster, ONE_BLOCK)
    if not reading.words:
        return rows if _is_print(rows) else reading
    needed = reading.sure_characters * (0.98 if tabular and pairs else 1 if tabular else 1.03)
    return rows if rows.sure_characters > needed and rows.confidence > reading.confidence - 5 else reading


def _side_by_side(a: Block, b: Block) -> bool:
    return max(a.box[1], b.box[1]) < min(a.box[3], b.box[3]) and max(a.box[0], b.box[0]) > min(a.box[2], b.box[2])


def _is_prose(block: Block) -> bool:
    return sum(sum(map(str.isalpha, line)) >= 14 for line in block.text.split("\n")) >= 3
