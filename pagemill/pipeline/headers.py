"""The header of a table that a cut between two parts runs through."""

import re
from itertools import islice, pairwise

_RULE = re.compile(r"\|(?: *:?-+:? *\|)+ *")
_CELL_EDGE = re.compile(r"(?<!\\)\|")
_FIGURE = re.compile(r"[-+(−]?[$€£¥]?\d[\d.,']*[%)-]?")
_YEAR = re.compile(r"(19|20)\d\d")
_LINE = re.compile(r"[^\n]+")
_ROWS_OF_TITLE = 3
_LINES_BETWEEN_PAGES = 3  # a footer and a running head
_LONGEST_PLAIN_HEADER = 120


def header_for(before: str, rest: str) -> str:
    """The lines to put in front of `rest`. None are needed where it has its own header, or continues no table."""
    following = [line[0] for line in islice(_LINE.finditer(rest), 2)]
    is_row = bool(following) and (following[0].startswith("|") or before[before.rfind("\n") + 1 :].startswith("|"))
    if not (is_row or (following and _figures(following[0]) > 1)):
        return ""
    above = [line for line in before.split("\n") if line.strip()]
    lines = _markdown_header(above, following) if is_row else _plain_header(above, _figures(following[0]))
    return "".join(f"{line}\n" for line in lines)


def _markdown_header(above: list[str], following: list[str]) -> list[str]:
    if _RULE.fullmatch(following[0]):
        return above[-1:]
    if following[1:] and _RULE.fullmatch(following[1]):
        return []
    strays = 0
    for at in range(len(above) - 1, 0, -1):
        if _RULE.fullmatch(above[at]):
            fits = not strays or len(_cells(above[at])) == len(_cells(following[0]))
            return [above[at - 1], above[at], *_labels_below(above[at - 1], above[at + 1 :])] if fits else []
        strays += not above[at].startswith("|")
        if strays > _LINES_BETWEEN_PAGES:
            break
    return []


def _labels_below(header: str, rows: list[str]) -> list[str]:
    """A sheet's first row may be blank or a title. Its columns are then named by the last row above the figures."""
    if sum(map(bool, _cells(header))) > 1:
        return []
    for row, below in pairwise(rows[: _ROWS_OF_TITLE + 1]):
        if _holds_figures(row):
            break
        if _holds_figures(below) and sum(map(bool, _cells(row))) > 1:
            return [row]
    return []


def _plain_header(above: list[str], columns: int) -> list[str]:
    """OCR gives a table as lines that end in figures. Its header is the line of names right above the first."""
    rows = strays = 0
    for line in reversed(above):
        if _figures(line) > 1:
            rows, strays = rows + 1, 0
            continue
        words = line.split()
        is_names = not any(map(_is_amount, words)) and not line.endswith((".", ":"))
        if rows and not strays and is_names and columns <= len(words) and len(line) <= _LONGEST_PLAIN_HEADER:
            return [line]
        if (strays := strays + 1) > _LINES_BETWEEN_PAGES:
            break
    return []


def _cells(row: str) -> list[str]:
    return [cell.strip() for cell in _CELL_EDGE.split(row)[1:-1]]


def _is_amount(word: str) -> bool:
    return bool(_FIGURE.fullmatch(word)) and not _YEAR.fullmatch(word)


def _holds_figures(row: str) -> bool:
    return any(map(_is_amount, _cells(row)))


def _figures(line: str) -> int:
    """How many end the line. Years alone are the names of columns."""
    words = line.split()
    count = next((at for at, word in enumerate(reversed(words)) if not _FIGURE.fullmatch(word)), len(words))
    return count if any(map(_is_amount, words[len(words) - count :])) else 0
