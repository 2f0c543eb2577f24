"""Which way up a page is, for a reader that is not tesseract. Most pages are settled by a look at their lines."""

import numpy as np

from pagemill.images.raster import Raster
from pagemill.ocr.ink import clear_ink, working_copy
from pagemill.ocr.tesseract import Tesseract

_STRIPS = 6  # Narrow strips keep lines apart on a page with columns or a slight skew.
_SURE = 1.5


def turn_needed(raster: Raster, tesseract: Tesseract) -> int:
    """Degrees clockwise."""
    if plainly_upright(raster):
        return 0
    rotation, sureness = tesseract.orientation(Raster(raster.image.convert("L"), raster.dpi))
    return rotation if sureness >= _SURE else 0


def plainly_upright(raster: Raster) -> bool:
    """Lines run across, and more ink rises above their small letters than hangs below, as in Latin print."""
    ink = clear_ink(working_copy(raster.image))
    across, down = _profiles(ink), _profiles(ink.T)
    if sum(map(_banding, across)) < 1.2 * sum(map(_banding, down)):
        return False
    above, below = np.sum([_overhang(line) for profile in across for line in _lines(profile)] or [(0, 0)], axis=0)
    return bool(above > 1.3 * below + 50)


def _profiles(ink: np.ndarray) -> list[np.ndarray]:
    return [strip.sum(axis=1) for strip in np.array_split(ink, _STRIPS, axis=1)]


def _banding(profile: np.ndarray) -> float:
    """High where rows of ink and rows of paper take turns."""
    return float(np.abs(profile[4:] - profile[:-4]).sum())


def _lines(profile: np.ndarray) -> list[np.ndarray]:
    edges = np.flatnonzero(np.diff(profile > 0, prepend=False, append=False))
    return [profile[top:bottom] for top, bottom in edges.reshape(-1, 2) if 7 <= bottom - top <= 60]


def _overhang(line: np.ndarray) -> tuple[int, int]:
    body = np.flatnonzero(line >= 0.45 * line.max())
    return int(line[: body[0]].sum()), int(line[body[-1] + 1 :].sum())
