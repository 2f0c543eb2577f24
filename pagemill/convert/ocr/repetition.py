"""Telling a model that is stuck from a page that really repeats itself."""

import io
import re
from collections import Counter
from dataclasses import dataclass

import numpy as np
from PIL import Image

from pagemill.convert.images.raster import Raster
from pagemill.convert.ocr.availability import missing_languages
from pagemill.convert.ocr.reading import UNSPACED
from pagemill.convert.ocr.tesseract import ONE_BLOCK, Tesseract

_LONGEST_UNIT = 400
_MOST_LINES = 200  # more than fit on a page
_CLOSING_TAGS = re.compile(r"(?:\s*</\w+>){1,6}\s*$")
_ROW = re.compile(r"<(?:tr|td|th|li)\b")
_CELL_END, _LINE_END = re.compile(r"</t[dh]>"), re.compile(r"</(?:p|tr|li|div|h\d)>|<br ?/?>")
_TAG = re.compile(r"</?[a-z][^<>]*>")
_TOKEN = re.compile(rf"{UNSPACED}|[^\W_]+(?:[.,]\d+)*|\||\n(?!\s*\n)")
_AMOUNT = re.compile(r"[\d.,]+[.,]\d\d")
# A short loop is at least this many copies, with this many letters and digits in all.
_FEWEST_COPIES, _FEWEST_CHARACTERS = 4, 80
_LONGEST_PASSAGE = 300  # tokens
_LONGEST_ROW = 24  # letters of a line item that a page may well have many times over


@dataclass(frozen=True, slots=True)
class Repeat:
    words: list[str]
    copies: int


def is_loop(reply: str, cut_off: bool) -> bool:
    """A stuck model repeats until its tokens run out. One that stopped by itself must have repeated far more."""
    if cut_off:
        return _repeated_unit(reply, times=5, characters=60) is not None
    tail = reply[-20_000:]
    unit = _repeated_unit(tail, times=30, characters=200)
    if unit is None and (closing := _CLOSING_TAGS.search(tail, max(0, len(tail) - 200))):
        unit = _repeated_unit(tail[: closing.start()], times=30, characters=200)
        if unit and (_ROW.search(unit) or ("<br" in unit and reply.count(unit) < _MOST_LINES)):
            return False  # A table or list that was brought to its end.
    if unit and "\n" in unit and reply.count(unit) < _MOST_LINES:
        return False  # Lines of Markdown, of which `short_loop` is the judge.
    return unit is not None and any(map(str.isalnum, unit))  # Dots and dashes are leaders.


def short_loop(reply: str) -> Repeat | None:
    """A passage that comes several times running, anywhere in the reply. The page itself may have it so."""
    text = _TAG.sub(" ", _LINE_END.sub("\n", _CELL_END.sub("|", reply)))
    tokens = _TOKEN.findall(f"{text.casefold()}\n")
    numbers = np.fromiter(map(hash, tokens), np.int64)
    is_judged = np.zeros(len(tokens), bool)  # A run of short rows is also one of pairs of them.
    for period in range(1, min(_LONGEST_PASSAGE, len(tokens) // _FEWEST_COPIES) + 1):
        runs = np.flatnonzero(np.diff(numbers[period:] == numbers[:-period], prepend=False, append=False))
        starts, ends = runs[::2], runs[1::2] + period
        is_long = ends - starts >= _FEWEST_COPIES * period
        for start, end in zip(starts[is_long], ends[is_long], strict=True):
            passage, copies = tokens[start : start + period], int(end - start) // period
            if not is_judged[start:end].all() and _is_odd(passage, copies):
                return Repeat([token for token in passage if token not in "|\n"], copies)
            is_judged[start:end] = True
    return None


def _is_odd(passage: list[str], copies: int) -> bool:
    written = "".join(token for token in passage if token not in "|\n")
    is_row = passage.count("\n") <= 1 and ("|" in passage or any(map(_AMOUNT.fullmatch, passage)))
    is_short = sum(map(str.isalpha, written)) <= _LONGEST_ROW
    return copies * len(written) >= _FEWEST_CHARACTERS and not (is_row and is_short)


def is_on_the_page(work: tuple[Repeat, bytes, list[str]]) -> bool:
    """Whether Tesseract, which cannot loop, finds each word of the passage about as often. It runs in a worker."""
    repeat, image, languages = work
    if missing_languages(languages):
        return False
    reading = Tesseract(languages).read(Raster(Image.open(io.BytesIO(image)).convert("L")), ONE_BLOCK)
    found = Counter(token for word in reading.words for token in _TOKEN.findall(word.text.casefold()))
    return all(2 * found[word] >= times * repeat.copies for word, times in Counter(repeat.words).items())


def _repeated_unit(text: str, times: int, characters: int) -> str | None:
    """The shortest string of which the text's end is that many copies, and at least that long."""
    for length in range(1, min(_LONGEST_UNIT, len(text) // times) + 1):
        unit = text[-length:]
        if text.endswith(unit * max(times, characters // length)):
            return unit
    return None
