"""Whether a page bears marks, and where. Paper, dust and a scanner's dark edges are not marks."""

import itertools
import math
from collections import Counter
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageChops

from pagemill.convert.images.raster import fit

# Contrasts with the paper around a mark, out of 255.
_VISIBLE = 26  # Below this there is only grain and show-through.
_LIKELY_PRINT = 45
_CLEAR = 90  # No show-through is this dark.
_WORKING_PIXELS = 1_500_000  # about 125 dpi on A4
_TILE = 48
_LETTER = 8  # the height of a digit in 7-point type, at the working size
_CROWDED = 0.004  # This share of the page's middle in clear ink is more than dust.


_Bounds = tuple[int, int, int, int]


@dataclass(frozen=True, slots=True)
class Ink:
    contrast: int  # of the darkest marks
    few_marks: bool  # a page number, or dirt
    light_on_dark: bool
    uneven: bool  # the paper is partly in shadow

    @property
    def faint(self) -> bool:
        """Pale print, or strong show-through."""
        return self.contrast < _CLEAR

    @property
    def doubtful(self) -> bool:
        """Only reading the marks tells whether they are print."""
        return self.faint or self.few_marks

    @property
    def likely_print(self) -> bool:
        return self.contrast >= _LIKELY_PRINT


def working_copy(image: Image.Image) -> Image.Image:
    return image.convert("L").resize(fit(*image.size, _WORKING_PIXELS), Image.Resampling.BOX)


def _paper(grey: Image.Image) -> np.ndarray:
    """The page as it would look with nothing on it: the median of each tile."""
    tile = max(_TILE, math.isqrt(grey.width * grey.height) // 25)
    rows, columns = max(1, grey.height // tile), max(1, grey.width // tile)
    sample = np.asarray(grey.resize((columns * 12, rows * 12), Image.Resampling.NEAREST))
    tiles = np.median(sample.reshape(rows, 12, columns, 12), axis=(1, 3)).astype(np.uint8)
    return np.asarray(Image.fromarray(tiles).resize(grey.size, Image.Resampling.BILINEAR))


def _distance(pixels: np.ndarray, paper: np.ndarray) -> np.ndarray:
    return np.maximum(pixels, paper) - np.minimum(pixels, paper)


def clear_ink(grey: Image.Image) -> np.ndarray:
    return _distance(np.asarray(grey), _paper(grey)) >= _CLEAR


def find_ink(image: Image.Image) -> Ink | None:
    """None on a blank page."""
    grey = working_copy(image)
    pixels, paper = np.asarray(grey), _paper(grey)
    contrast = _distance(pixels, paper)
    height, width = contrast.shape
    middle = np.s_[height // 8 : height - height // 8, width // 8 : width - width // 8]
    tones = paper[middle][::8, ::8]
    bright = float(np.percentile(tones, 95))
    uneven = bool(np.mean((tones > 40) & (tones < bright - 60)) > 0.1)
    clear = contrast[middle][contrast[middle] >= _CLEAR]
    if clear.size > _CROWDED * contrast[middle].size:
        inverted = bright < 100 and _lighter(pixels[middle], paper[middle], _CLEAR)
        return Ink(int(np.percentile(clear, 90)), False, inverted, uneven)
    grain = 6 * int(np.median(contrast[::4, ::4]))
    areas = _components(contrast >= max(_VISIBLE, min(grain, _CLEAR)))
    marks = _marks([box for box in areas if not _at_rim(box, width, height)])
    if not marks:
        return None
    depths = sorted(int(contrast[top:bottom, left:right].max()) for left, top, right, bottom in marks)
    # The third darkest, so that one blot does not make show-through look like print.
    depth = depths[-min(3, len(depths))]
    left, top, right, bottom = max(marks, key=lambda box: contrast[box[1] : box[3], box[0] : box[2]].sum())
    inverted = _lighter(pixels[top:bottom, left:right], paper[top:bottom, left:right], _VISIBLE)
    return Ink(depth, _may_be_dirt(marks), inverted and (bright < 100 or depth < _CLEAR), uneven)


def _lighter(pixels: np.ndarray, paper: np.ndarray, by: int) -> bool:
    """Whether most of what stands out from the paper is lighter than it."""
    difference = pixels.astype(np.int16) - paper
    return bool(np.count_nonzero(difference >= by) > np.count_nonzero(difference <= -by))


def _may_be_dirt(marks: list[_Bounds]) -> bool:
    """A few small marks, each on its own: blots and punched holes, or a page number of one digit."""
    if len(marks) > 6 or any(right - left > min(45, 2.5 * (bottom - top)) for left, top, right, bottom in marks):
        return False
    return all(math.dist(a[:2], b[:2]) > 2 * (a[3] - a[1]) for a, b in itertools.combinations(marks, 2))


def _at_rim(box: _Bounds, width: int, height: int) -> bool:
    """The edge of the sheet, or its shadow. On a cut-out, print itself may touch the edge."""
    left, top, right, bottom = box
    rim = min(width, height) // 200
    return min(width, height) > 400 and (min(left, top) <= rim or right >= width - rim or bottom >= height - rim)


def _marks(areas: list[_Bounds]) -> list[_Bounds]:
    """Areas as large as a letter, and smaller ones that stand in a row as small print does. Dust does neither."""
    large, small = [], []
    for box in areas:
        across, down = box[2] - box[0], box[3] - box[1]
        if (down >= _LETTER and across >= 2) or (down >= 5 and across >= 2 * _LETTER):
            large.append(box)
        elif down >= 4 and across >= 3:
            small.append(box)
    cells = Counter((left // _TILE, bottom // _LETTER) for left, _, _, bottom in small)
    return large + [box for box in small if cells[box[0] // _TILE, box[3] // _LETTER] >= 3]


def _components(mask: np.ndarray) -> list[_Bounds]:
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
    boxes: dict[int, _Bounds] = {}
    for run, (row, start, end) in enumerate(zip(rows, starts, ends, strict=True)):
        left, top, right, _ = boxes.get(area := root(run), (start, row, end, row))
        boxes[area] = min(left, start), top, max(right, end), row + 1
    return list(boxes.values())


def strengthened(image: Image.Image, ink: Ink) -> Image.Image:
    """Dark marks alone, as black on white."""
    grey = image.convert("L")
    darkness = ImageChops.subtract(Image.fromarray(_paper(grey)), grey)
    gain = 255 / max(ink.contrast, _VISIBLE)
    return darkness.point([max(0, round(255 - gain * level)) for level in range(256)])
