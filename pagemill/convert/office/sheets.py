"""A spreadsheet's tables as a person reads them."""

import re

_TABLE = re.compile(r"^\|[ |]*\|\n(\|[-| :]+\|)\n((?:\|.*\n?)*)", re.M)  # under a header of empty cells
_EMPTY_ROW = re.compile(r"(?<=\|\n)\|[ |]*\|(?:\n|\Z)")
_BORDER = re.compile(r"(?<!\\)\|")
_MOST_TITLES = 10


def _filled(row: str) -> list[str]:
    return [cell for cell in map(str.strip, _BORDER.split(row)) if cell]


def _with_header(table: re.Match[str]) -> str:
    rows = table[2].splitlines()
    header = next((n for n, row in enumerate(rows[: _MOST_TITLES + 1]) if len(_filled(row)) > 1), None)
    if header is None:
        return table[0]
    titles = "".join(f"{title}\n\n" for row in rows[:header] for title in _filled(row))
    return titles + "\n".join([rows[header], table[1], *rows[header + 1 :], ""])


def tidy_sheets(markdown: str) -> str:
    """Empty rows go. Titles move above their table, so that the true header is repeated in each part of a long one."""
    return _TABLE.sub(_with_header, _EMPTY_ROW.sub("", markdown))
