"""Which way up a page is, for a reader that is not tesseract. Most pages are settled by a look at their lines."""

import itertools

import numpy as np

from pagemill.convert.images.ink import clear_ink, working_copy
from pagemill.convert.images.raster import Raster
from pagemill.convert.ocr.availability import missing_languages
from pagemill.convert.ocr.scan import read_upright
from pagemill.convert.ocr.tesseract import Tesseract

_STRIPS = 6  # Narrow strips keep lines apart on a page with columns or a slight skew.
_SURE = 1.5


def turn_needed(raster: Raster, tesseract: Tesseract) -> int:
    """Degrees clockwise."""
    if plainly_upright(raster):
        return 0
    if missing_languages(["osd"]):
        return read_upright(raster, tesseract)[0]
    rotation, sureness = tesseract.orientation(Raster(raster.image.convert("L"), raster.dpi))
    return rotation if sureness >= _SURE else 0


def plainly_upright(raster: Raster) -> bool:
    """Lines run across, and more ink rises above their small letters than hangs below, as in Latin print."""
    ink = clear_ink(working_copy(raster.image))
    if _spacing(ink) <= 1.3 * _spacing(ink.T):
        return False
    profiles = _profiles(ink, _STRIPS)
    lines = [rows[top:bottom] for rows in profiles for top, bottom in _runs(rows > 0) if 7 <= bottom - top <= 60]
    above, below = np.sum(list(map(_overhang, lines)) or [(0, 0)], axis=0)
    return bool(above > 1.3 * below + 50)


def _profiles(ink: np.ndarray, strips: int) -> list[np.ndarray]:
    """The ink in each row of each strip."""
    return [strip.sum(axis=1) for strip in np.array_split(ink, strips, axis=1)]


def _runs(inked: np.ndarray) -> np.ndarray:
    return np.flatnonzero(np.diff(inked, prepend=False, append=False)).reshape(-1, 2)


def _spacing(ink: np.ndarray) -> float:
    """The ink in bands that have clear space above them. Lines make such bands, and the letters across them do not."""
    return sum(
        rows[top:bottom].sum() * min(1, (top - last) / (bottom - top))
        for rows in _profiles(ink, 2)
        for (_, last), (top, bottom) in itertools.pairwise(_runs(rows > 0.08 * rows.max()))
    )


def _overhang(line: np.ndarray) -> tuple[int, int]:
    body = np.flatnonzero(line >= 0.45 * line.max())
    return int(line[: body[0]].sum()), int(line[body[-1] + 1 :].sum())
