"""Reading a page with the tesseract program."""

import io
import itertools
import re
import statistics
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from PIL import Image

from pagemill.convert import page_text
from pagemill.convert.images.raster import Raster
from pagemill.convert.lines import compounds, join_lines
from pagemill.convert.ocr.availability import require_tesseract
from pagemill.convert.page_text import Block, Box, union
from pagemill.errors import ItemError

# Page segmentation modes.
ORIENTATION, AUTOMATIC, ONE_BLOCK = 0, 3, 6
_WORD_LEVEL, _COLUMNS = "5", 12
_UNSPACED = "[\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uff60]"  # Thai, Japanese and Chinese
_FALSE_SPACE = re.compile(f"(?<={_UNSPACED}) (?={_UNSPACED})")


@dataclass(frozen=True, slots=True)
class Word:
    paragraph: tuple[str, str]
    line: str
    box: Box
    confidence: float  # 0 to 100
    text: str
    spaced: bool  # from the word before


@dataclass(frozen=True)
class Reading:
    words: list[Word]

    @cached_property
    def confidence(self) -> float:
        """The mean over characters."""
        return sum(word.confidence * len(word.text) for word in self.words) / max(1, self.characters)

    @cached_property
    def characters(self) -> int:
        return sum(len(word.text) for word in self.words)

    @cached_property
    def sure_characters(self) -> int:
        """Letters and digits in words that tesseract is sure of. It is often sure of a stray mark, too."""
        counts = (sum(map(str.isalnum, word.text)) for word in self.words if word.confidence >= 75)
        return sum(count for count in counts if count > 1)

    @cached_property
    def sideways(self) -> bool:
        boxes = [word.box for word in self.words if len(word.text) > 2]
        return 2 * sum(bottom - top > right - left for left, top, right, bottom in boxes) > len(boxes)

    @cached_property
    def type_size(self) -> float:
        """The usual height of a word, in pixels."""
        boxes = [word.box for word in self.words if len(word.text) > 2]
        return statistics.median([bottom - top for _, top, _, bottom in boxes] or [0])

    def blocks(self) -> list[Block]:
        lines = [list(words) for _, words in itertools.groupby(self.words, lambda word: (word.paragraph, word.line))]
        paragraphs: list[list[list[Word]]] = []
        for line in lines:
            if not paragraphs or not _same_paragraph(paragraphs[-1][-1], line):
                paragraphs.append([])
            paragraphs[-1].append(line)
        known = compounds(map(_text, lines))
        return [
            Block(
                "Text",
                union(list(map(_box, paragraph))),
                join_lines(list(map(_text, paragraph)), known),
                [page_text.Word(word.text, word.box) for line in paragraph for word in line],
            )
            for paragraph in paragraphs
        ]


def _text(line: list[Word]) -> str:
    return _FALSE_SPACE.sub("", "".join(" " * word.spaced + word.text for word in line).strip())


def _box(line: list[Word]) -> Box:
    return union([word.box for word in line])


def _same_paragraph(above: list[Word], below: list[Word]) -> bool:
    """Read as one block, a page is all one paragraph, so wide spaces part it too."""
    (_, top, _, bottom), next_top = _box(above), _box(below)[1]
    return above[0].paragraph == below[0].paragraph and next_top - bottom < 1.6 * (bottom - top)


class Tesseract:
    """All of one page's calls share a time limit, which ends just before the worker's so that no child is left."""

    def __init__(self, languages: list[str]) -> None:
        self._program, self._languages = require_tesseract(languages), "+".join(languages)

    def read(self, raster: Raster, mode: int = AUTOMATIC) -> Reading:
        done = self._run(
            raster, mode, "-l", self._languages, "-c", "tessedit_create_tsv=1", "-c", "tessedit_create_txt=1"
        )
        if done.returncode:
            cause = done.stderr.decode(errors="replace").strip()[-200:] or f"exit status {done.returncode}"
            raise ItemError(f"tesseract failed: {cause}")
        return Reading(list(_words(done.stdout.decode(errors="replace"))))

    def orientation(self, raster: Raster) -> tuple[int, float]:
        """The clockwise turn that makes the page upright, and how sure that is: 0 on too little text."""
        report = self._run(raster, ORIENTATION, "-c", "min_characters_to_try=20").stdout.decode(errors="replace")
        found = re.search(r"Rotate: (\d+)\s+Orientation confidence: ([\d.]+)", report)
        return (int(found[1]), float(found[2])) if found else (0, 0)

    def _run(self, raster: Raster, mode: int, *options: str) -> subprocess.CompletedProcess[bytes]:
        command = [self._program, "stdin", "stdout", "--psm", str(mode), *options]
        if raster.dpi and 70 <= raster.dpi <= 2400:
            command += ["--dpi", str(round(raster.dpi))]
        return subprocess.run(command, input=_portable(raster.image), capture_output=True)


def _words(output: str) -> Iterator[Word]:
    """The table has each word's place. Only the plain text says where spaces are, as in Korean it splits syllables."""
    rows = [line.split("\t") for line in output.split("\n")]
    plain, at = "\n".join(row[0] for row in rows if len(row) == 1), 0
    for row in rows:
        if len(row) == _COLUMNS and row[0] == _WORD_LEVEL and (text := row[-1].strip()):
            _, _, block, paragraph, line, _, *place, confidence, _ = row
            left, top, width, height = map(int, place)
            found = plain.find(text, at)
            spaced = found != at or text[0] < "\u0e00"  # No script below Thai runs its words together.
            box = left, top, left + width, top + height
            yield Word((block, paragraph), line, box, float(confidence), text, spaced)
            at = at if found < 0 else found + len(text)


def _portable(image: Image.Image) -> bytes:
    """Tesseract reads its input a byte at a time, so the fewest channels that lose nothing are sent."""
    if image.mode == "RGB" and len({band.tobytes() for band in image.split()}) == 1:
        image = image.getchannel(0)
    if image.mode == "L" and not any(image.histogram()[1:255]):
        image = image.convert("1", dither=Image.Dither.NONE)
    buffer = io.BytesIO()
    image.save(buffer, "PPM")
    return buffer.getvalue()
