"""The words that a reader on this machine found on a page, and their paragraphs."""

import itertools
import re
import statistics
from dataclasses import dataclass
from functools import cached_property

from pagemill.convert import page_text
from pagemill.convert.lines import compounds, join_lines
from pagemill.convert.page_text import Block, Box, union

UNSPACED = "[\u0e00-\u0e7f\u3000-\u30ff\u3400-\u9fff\uff00-\uff60]"  # Thai, Japanese and Chinese
_FALSE_SPACE = re.compile(f"(?<={UNSPACED}) (?={UNSPACED})")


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
        """Letters and digits in words that the reader is sure of. It is often sure of a stray mark, too."""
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
                [page_text.Word(word.text.removesuffix("-") or "-", word.box) for line in paragraph for word in line],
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
