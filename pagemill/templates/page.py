"""A page's Markdown as rules see it: lines, with no blank ones between them."""

import re
from functools import cached_property

# Stand-ins within a pattern. No page holds them.
DIGITS, ANYTHING, PHRASE, TOP = "\x01", "\x02", "\x03", "\x04"

_STAND_INS = re.compile("[\x01-\x04]")
_NUMBER = re.compile(r"\d+(?:[.,]\d+)*")
_TABLE_RULE = re.compile(r"\|[ :|-]*-[ :|-]*")
_OPENING = re.compile(
    rf"(?P<marker>#+ |[-*>:] |{DIGITS}\. |\| |)(?P<label>[*_]*[^\W\d_][^:：|]{{0,32}}(?:[:：]| \|(?= )))?"
)
SHORT_LINE = 60


def masked(text: str) -> str:
    """With every number as the same stand-in."""
    return _NUMBER.sub(DIGITS, text)


def opening(masked_line: str) -> tuple[str, str]:
    """A line's Markdown marker and its label, such as `- ` and `Price:`. Either may be empty."""
    match = _OPENING.match(masked_line)
    assert match
    return match["marker"], match["label"] or ""


def heading_level(line: str) -> int:
    marks = line.partition(" ")[0]
    return len(marks) if marks and not marks.strip("#") else 0


class Page:
    """Every line of `text` has a line break on both sides, and the first line is TOP."""

    def __init__(self, markdown: str) -> None:
        lines = map(str.strip, _STAND_INS.sub("", markdown).split("\n"))
        kept = (line for line in lines if line and not (line[0] == "|" and _TABLE_RULE.fullmatch(line)))
        self.text = "\n".join(["", TOP, *kept, ""])

    @cached_property
    def outline(self) -> list[tuple[str, str, str]]:
        """The marker, the label and, if it is short, the masked text of each line."""
        lines = masked(self.text).split("\n")[2:-1]
        return [(*opening(line), line if len(line) <= SHORT_LINE else "") for line in lines]

    @cached_property
    def marks(self) -> frozenset[str]:
        """Its labels and short lines. Those that many pages share are their layout."""
        labels = (marker + label for marker, label, _ in self.outline if label)
        return frozenset((*labels, *(line for _, _, line in self.outline if line)))

    def line_around(self, start: int, end: int) -> tuple[int, int]:
        return self.text.rfind("\n", 0, start) + 1, self.text.find("\n", end)

    def line_above(self, line_start: int) -> str:
        return self.text[self.text.rfind("\n", 0, line_start - 1) + 1 : line_start - 1]

    def line_below(self, line_end: int) -> str:
        return self.text[line_end + 1 : max(self.text.find("\n", line_end + 1), line_end)]
