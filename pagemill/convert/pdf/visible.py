"""Leaving out the words that a reader does not see: off the page, drawn again in place, covered, or white on white."""

import math
from collections import defaultdict

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as pdfium_c

from pagemill.convert.page_text import Box, union
from pagemill.convert.pdf.drawing import Drawing, is_white
from pagemill.convert.pdf.words import PdfWord

_MOST_PIXELS = 1_500_000
_LARGEST_PICTURE = 50_000_000  # pixels. A page with a larger one is not rendered for this.
_MOST_PAINTS = 2000
_STRIP = 32  # points
_FAINTEST = 12  # grey levels


def visible(words: list[PdfWord], page: pdfium.PdfPage, drawing: Drawing) -> list[PdfWord]:
    width, height = page.get_size()
    words = [
        word for word in words if word.right >= 0 and word.left <= width and word.bottom >= 0 and word.top <= height
    ]
    suspects = _maybe_hidden(words, drawing, is_scan=drawing.pictured > 0.5 * width * height)
    hidden = set(_without_effect(suspects, page)) if suspects else set()
    return _once([word for word in words if word not in hidden])


def _once(words: list[PdfWord]) -> list[PdfWord]:
    """Text is drawn twice to look bold or to cast a shadow, and by tools that stamp a page onto itself."""
    seen: dict[tuple[str, float], list[PdfWord]] = defaultdict(list)  # by text, and by strips of the page
    kept = []
    for word in words:
        reach = 0.25 * word.size
        near = seen.get((word.text, word.top // _STRIP))
        if near and any(
            abs(other.left - word.left) < min(reach, 0.5 * word.width) and abs(other.top - word.top) < reach
            for other in near
        ):
            continue
        kept.append(word)
        for strip in {(word.top - reach) // _STRIP, word.top // _STRIP, (word.top + reach) // _STRIP}:
            seen[word.text, strip].append(word)
    return kept


def _core(word: PdfWord) -> Box:
    inset = min(0.15 * word.size, 0.25 * word.width)
    return word.left + inset, word.top + 0.25 * word.size, word.right - inset, word.bottom - 0.25 * word.size


def _maybe_hidden(words: list[PdfWord], drawing: Drawing, is_scan: bool) -> list[PdfWord]:
    """Those under later paint, and white ones on no paint. A scan may lie over its own text, which is then kept."""
    strokes = {word.stroke for word in words if word.stroke}
    white = {stroke for stroke in strokes if stroke.is_white}
    first = min((stroke.order for stroke in strokes), default=0)
    paints = drawing.paints if white else [paint for paint in drawing.paints if paint.order > first]
    if not words or not (white or paints) or len(paints) > _MOST_PAINTS:
        return []
    left, top, right, bottom = map(np.array, zip(*map(_core, words), strict=True))
    order = np.array([word.stroke.order if word.stroke else 0 for word in words])
    under, on_paper = np.zeros(len(words), bool), np.array([word.stroke in white for word in words])
    for (x0, y0, x1, y1), painted, colour, _ in paints:
        if white and not is_white(colour):
            on_paper &= (right < x0) | (left > x1) | (bottom < y0) | (top > y1)
        if painted > first and not (is_scan and colour is None):
            under |= (order < painted) & (left >= x0) & (right <= x1) & (top >= y0) & (bottom <= y1)
    suspects = (words[at] for at in np.flatnonzero(under | on_paper))
    return [word for word in suspects if word.stroke and not word.stroke.is_invisible]


def _without_effect(suspects: list[PdfWord], page: pdfium.PdfPage) -> list[PdfWord]:
    """Paint may be clipped or see-through, so the page is rendered with the words and without them."""
    images = page.get_objects(filter=(pdfium_c.FPDF_PAGEOBJ_IMAGE,))
    if any(math.prod(image.get_px_size()) > _LARGEST_PICTURE for image in images if isinstance(image, pdfium.PdfImage)):
        return []
    width, height = page.get_size()
    left, top, right, bottom = union([word.box for word in suspects])
    left, top, right, bottom = max(0, left - 2), max(0, top - 2), min(width, right + 2), min(height, bottom + 2)
    scale = min(2, math.sqrt(_MOST_PIXELS / ((right - left) * (bottom - top))))
    size = math.ceil((right - left) * scale), math.ceil((bottom - top) * scale)
    handles = [stroke.handle for stroke in {word.stroke for word in suspects} if stroke]

    def rendered(with_words: bool) -> np.ndarray:
        for handle in handles:
            pdfium_c.FPDFPageObj_SetIsActive(handle, with_words)
        bitmap = pdfium.PdfBitmap.new_native(*size, pdfium_c.FPDFBitmap_Gray)
        pdfium_c.FPDFBitmap_FillRect(bitmap, 0, 0, *size, 0xFFFFFFFF)
        place = (round(at * scale) for at in (-left, -top, width, height))
        pdfium_c.FPDF_RenderPageBitmap(bitmap, page, *place, 0, 0)
        return bitmap.to_numpy().astype(np.int16)

    changed = np.abs(rendered(with_words=False) - rendered(with_words=True)) > _FAINTEST

    def shows(word: PdfWord) -> bool:
        corners = zip(_core(word), (left, top) * 2, strict=True)
        x0, y0, x1, y1 = (max(0, round((at - origin) * scale)) for at, origin in corners)
        if not any(map(str.isalnum, word.text)):  # A full stop lies below the core.
            y1 += round(0.2 * word.size * scale)
        return bool(changed[y0 : y1 + 1, x0 : x1 + 1].any())

    return [word for word in suspects if not shows(word)]
