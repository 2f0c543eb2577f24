"""Finding and reading a page's lines with RapidOCR's two models. For worker processes only."""

import os
import re
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from importlib.resources import files
from typing import Any

import numpy as np
from PIL import Image, ImageOps

from pagemill.convert.images.raster import fit
from pagemill.convert.ocr.reading import UNSPACED
from pagemill.convert.page_text import Box, Word

Quad = np.ndarray  # four corners, clockwise from the top left
_SEARCHED_PIXELS = 1_600_000  # Lines are found on a copy of this size, and read from the page's own pixels.
_SHORTEST_SIDE = 320
_SAMPLED_LINES = 5
_WORD = re.compile(f"{UNSPACED}|(?:(?!{UNSPACED})\\S)+")


@dataclass(frozen=True, slots=True)
class Line:
    quad: Quad
    text: str
    score: float  # 0 to 1
    words: list[tuple[Word, bool]]  # and whether a space comes before it


def rapidocr_version() -> str:
    return version("rapidocr")


@cache
def _engine() -> Any:
    """Given its models' paths, it downloads nothing."""
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # ONNX Runtime reports to Microsoft unless this is set at its import.
    import cv2
    from rapidocr import RapidOCR

    cv2.setNumThreads(1)
    models = files("rapidocr") / "models"
    settings = {
        "Global.log_level": "error",
        "Global.return_word_box": True,
        "Global.use_vertical_padding": False,
        "EngineConfig.onnxruntime.intra_op_num_threads": 1,
        "EngineConfig.onnxruntime.inter_op_num_threads": 1,
        "Det.model_path": str(models / "PP-OCRv6_det_small.onnx"),
        "Det.limit_side_len": _SHORTEST_SIDE,
        "Det.max_candidates": 5000,
        "Rec.model_path": str(models / "PP-OCRv6_rec_small.onnx"),
        "Rec.rec_batch_num": 1,  # A batch is padded to its longest line, which only a GPU gains from.
    }
    return RapidOCR(params=settings)


def _pixels(image: Image.Image) -> np.ndarray:
    return np.ascontiguousarray(np.asarray(image.convert("RGB"))[..., ::-1])


def find_lines(image: Image.Image) -> list[Quad]:
    engine = _engine()
    from rapidocr.main import RapidOCRError

    small = image.resize(fit(*image.size, _SEARCHED_PIXELS), Image.Resampling.LANCZOS, reducing_gap=2)
    room = (0, 0, *(max(0, _SHORTEST_SIDE - side) for side in small.size))  # or a thin strip is blown up
    try:
        _, found = engine.detect_and_crop(_pixels(ImageOps.expand(small, room, "white")), {})
    except RapidOCRError:
        return []
    return list((found.boxes * np.divide(image.size, small.size)).astype(np.float32))


def extent(quad: Quad) -> tuple[float, float]:
    """Across and down."""
    return float(np.linalg.norm(quad[1] - quad[0])), float(np.linalg.norm(quad[3] - quad[0]))


def _crops(image: Image.Image, quads: list[Quad]) -> list[np.ndarray]:
    """One that is much taller than wide comes turned a quarter anticlockwise."""
    from rapidocr.utils.process_img import get_rotate_crop_image

    pixels = _pixels(image)
    return [get_rotate_crop_image(pixels, quad) for quad in quads]


def turn_needed(image: Image.Image, quads: list[Quad]) -> int:
    """Degrees clockwise. The lines' shapes tell across from down, and a few are read both ways up."""

    def length(quad: Quad, axis: int) -> float:
        sides = extent(quad)
        return sides[axis] if sides[axis] > 1.6 * sides[1 - axis] else 0

    def read_well(crops: list[np.ndarray]) -> float:
        read = _engine().recognize_txt(crops)
        return sum(len(text) * score**4 for text, score in zip(read.txts, read.scores, strict=True))

    axis = max((0, 1), key=lambda axis: sum(length(quad, axis) for quad in quads))
    sample = sorted((quad for quad in quads if length(quad, axis)), key=lambda quad: -length(quad, axis))
    if not sample:
        return 0
    crops = _crops(image, sample[:: -(-len(sample) // _SAMPLED_LINES)])
    as_it_lies, flipped = read_well(crops), read_well([np.rot90(crop, 2) for crop in crops])
    return (90 if flipped > as_it_lies else 270) if axis else 180 * (flipped > 1.05 * as_it_lies)


def read_lines(image: Image.Image, quads: list[Quad]) -> list[Line]:
    if not quads:
        return []
    crops = _crops(image, quads)
    for at, (quad, crop) in enumerate(zip(quads, crops, strict=True)):
        across, down = extent(quad)
        if across < down < 3 * across and crop.shape[1] > crop.shape[0]:  # A digit by itself does not lie on its side.
            crops[at] = np.rot90(crop, -1)
    read = _engine().recognize_txt(crops)
    return [
        Line(quad, text.strip(), score, _words(quad, text, places))
        for quad, text, score, places in zip(quads, read.txts, read.scores, read.word_results, strict=True)
        if text.strip()
    ]


def _words(quad: Quad, text: str, places: Any) -> list[tuple[Word, bool]]:
    """The model tells at which step along the line it read each character."""
    steps = [(step + 0.5) / places.line_txt_len for word in places.word_cols for step in word]
    found, words, at = list(_WORD.finditer(text)), [], 0
    half = float(np.median(np.diff(steps))) * 0.65 if len(steps) > 1 else 1
    for word in found:
        start, end = steps[at] - half, steps[at + len(word[0]) - 1] + half
        box = _stretch(quad, max(start, 0), min(end, 1))
        words.append((Word(word[0], box), not at or text[word.start() - 1].isspace()))
        at += len(word[0])
    return words


def _stretch(quad: Quad, start: float, end: float) -> Box:
    """The box of a part of a line, given as shares of its length."""
    across, down = extent(quad)
    edges = ((0, 3), (1, 2)) if down >= 3 * across else ((0, 1), (3, 2))
    corners = np.array([quad[a] + share * (quad[b] - quad[a]) for a, b in edges for share in (start, end)])
    (left, top), (right, bottom) = corners.min(axis=0).tolist(), corners.max(axis=0).tolist()
    return left, top, right, bottom
