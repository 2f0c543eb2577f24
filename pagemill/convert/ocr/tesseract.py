"""Reading a page with the tesseract program."""

import io
import re
import subprocess
from collections.abc import Iterator

from PIL import Image

from pagemill.convert.images.raster import Raster
from pagemill.convert.ocr.availability import require_tesseract
from pagemill.convert.ocr.reading import Reading, Word
from pagemill.errors import ItemError

# Page segmentation modes.
ORIENTATION, AUTOMATIC, ONE_BLOCK = 0, 3, 6
_WORD_LEVEL, _COLUMNS = "5", 12


class Tesseract:
    """Its `osd` data makes a turned page quicker to find, and is not needed."""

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
