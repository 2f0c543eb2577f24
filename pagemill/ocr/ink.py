"""Whether a page bears marks, and where. Paper, dust and a scanner's dark edges are not marks."""

import math
from dataclasses import dataclass

import numpy as np
from PIL import Image

from pagemill.ocr.types import Box, union

# Contrasts with the paper around a mark, out of 255.
_VISIBLE = 26  # Below this there is only grain and show-through.
_LIKELY_PRINT = 45
_CLEAR = 90  # No show-through is this dark.
_WORKING_PIXELS = 1_500_000  # about 125 dpi on A4
_TILE = 48
_SMALLEST_MARK = 7  # pixels at the working size
_CROWDED = 0.004  # This share of the page's middle in clear ink is more than dust.


@dataclass(frozen=True, slots=True)
class Ink:
    contrast: int = 0  # of the darkest marks
    box: Box | None = None  # around all marks; None if there are none

    @property
    def faint(self) -> bool:
        """Pale print or strong show-through: only reading it tells which."""
        return self.contrast < _CLEAR

    @property
    def likely_print(self) -> bool:
        return self.contrast >= _LIKELY_PRINT


def contrast_map(grey: Image.Image) -> np.ndarray:
    """How far each pixel is from the paper around it, in either direction."""
    pixels = np.asarray(grey)
    rows, columns = max(1, grey.height // _TILE), max(1, grey.width // _TILE)
    sample = np.asarray(grey.resize((columns * 12, rows * 12), Image.Resampling.NEAREST))
    tiles = np.median(sample.reshape(rows, 12, columns, 12), axis=(1, 3)).astype(np.uint8)
    paper = np.asarray(Image.fromarray(tiles).resize(grey.size, Image.Resampling.BILINEAR))
    return np.maximum(pixels, paper) - np.minimum(pixels, paper)


def working_copy(image: Image.Image) -> Image.Image:
    factor = max(1, round(math.sqrt(image.width * image.height / _WORKING_PIXELS)))
    return image.convert("L").reduce(factor)


def find_ink(image: Image.Image) -> Ink:
    small = working_copy(image)
    contrast = contrast_map(small)
    height, width = contrast.shape
    middle = contrast[height // 8 : height - height // 8, width // 8 : width - width // 8]
    if np.count_nonzero(middle >= _CLEAR) > _CROWDED * middle.size:
        return Ink(int(middle.max()), (0, 0, *image.size))
    grain = 6 * int(np.median(contrast[::4, ::4]))
    marks = [box for box in _components(contrast >= max(_VISIBLE, min(grain, _CLEAR))) if _is_mark(box, width, height)]
    if not marks:
        return Ink()
    darkest = max(int(np.percentile(contrast[top:bottom, left:right], 95)) for left, top, right, bottom in marks)
    left, top, right, bottom = (at * image.width / width for at in union(list(marks)))
    return Ink(darkest, (left, top, right, bottom))


def _is_mark(box: tuple[int, int, int, int], width: int, height: int) -> bool:
    left, top, right, bottom = box
    short, long = sorted((right - left, bottom - top))
    if short < 3 or long < _SMALLEST_MARK:
        return False
    is_whole_page = min(width, height) > 400  # On a cut-out, print may touch the edge.
    rim = min(width, height) // 100
    return not (is_whole_page and (min(left, top) <= rim or right >= width - rim or bottom >= height - rim))


def _components(mask: np.ndarray) -> list[tuple[int, int, int, int]]:
    """The boxes of connected areas, found by joining each row's runs to those that they touch in the row above."""
    ys, xs = np.nonzero(np.diff(mask, axis=1, prepend=False, append=False))
    rows, starts, ends = ys[::2].tolist(), xs[::2].tolist(), xs[1::2].tolist()
    parents = list(range(len(rows)))

    def root(run: int) -> int:
        while parents[run] != run:
            parents[run] = run = parents[parents[run]]
        return run

    above = 0
    for run, (row, start, end) in enumerate(zip(rows, starts, ends, strict=True)):
        while (rows[above], ends[above]) < (row - 1, start):
            above += 1
        other = above
        while rows[other] == row - 1 and starts[other] <= end:
            parents[root(other)] = root(run)
            other += 1
    boxes: dict[int, tuple[int, int, int, int]] = {}
    for run, (row, start, end) in enumerate(zip(rows, starts, ends, strict=True)):
        left, top, right, _ = boxes.get(area := root(run), (start, row, end, row))
        boxes[area] = min(left, start), top, max(right, end), row + 1
    return list(boxes.values())


def strengthened(image: Image.Image, ink: Ink) -> Image.Image:
    """The marks alone, as black on white."""
    gain = 255 / max(ink.contrast, _VISIBLE)
    return Image.fromarray(contrast_map(image.convert("L"))).point([max(0, round(255 - gain * c)) for c in range(256)])
