"""Telling a table from other text that lines up."""

import itertools
import re

from pagemill.convert.page_text import Box
from pagemill.convert.pdf.drawing import Rule
from pagemill.convert.pdf.patterns import ENUMERATOR, LEADER, is_figure
from pagemill.convert.pdf.tables.columns import overlapped
from pagemill.convert.pdf.tables.extent import rules_between
from pagemill.convert.pdf.tables.ruled import is_chart
from pagemill.convert.pdf.tables.table import Table

_PAGE = re.compile(r"[ivxl]*|pages?", re.IGNORECASE)
_FORMULA_NUMBER = re.compile(r"\((?:\w{1,2}\.)?(\d{1,3})[a-z]?\)")
_FORMULA = re.compile(r"[=∑∫√∂≈≤≥∈→]")


def full_rules(table: Table, rules: list[Rule]) -> int:
    """How many run the table's whole width, with those that close it."""
    (left, top, right, bottom), reach = table.box, 1.5 * table.rows[0].size
    near = rules_between(top - reach, bottom + reach, rules)
    return sum(min(rule.end, right) - max(rule.start, left) > 0.9 * (right - left) for rule in near)


def is_table(table: Table, rules: list[Rule], curves: list[Box]) -> bool:
    """Lists, formulas, contents, the labels of a chart, and names with their values line up too."""
    rows, width = table.rows, len(table.columns)
    full = [row for row in rows if row.filled > 1]
    box = table.box
    if not full or is_chart(box, curves) or _is_something_else(table):
        return False
    ruled = full_rules(table, rules)
    if len(full) < 2 or 3 * len(full) < len(rows):  # A table to be filled in has only its headings.
        return ruled > 1 and len(rows) > 2 and rows[0].filled == width and table.header_stands_out
    density = sum(row.filled for row in full) / (len(full) * width)
    names = [text for row in rows[:3] if not row.holds_data for text in row.texts]
    is_headed = table.has_header and sum(map(bool, names)) >= max(2, width - 1) and max(map(len, rows[0].texts)) < 80
    figures = table.figure_columns - {0}
    if not _keeps_its_edges(table):
        return False
    if is_headed and table.header_stands_out:
        return density > 0.4 and (width > 2 or len(full) > 2 or ruled > 0)
    if ruled > max(2, len(rows) - 2) and density > 0.7:
        return True
    if figures:
        is_labelled = 2 * sum(bool(row.texts[0]) for row in rows) > len(rows)
        return is_labelled and density > 0.6 and len(full) > 2 and (width > 2 or (is_headed and ruled > 1))
    return is_headed and density > 0.7 and len(full) > 2 and (ruled > 1 or (width > 2 and not rows[0].spans))


def _keeps_its_edges(table: Table) -> bool:
    """In most columns, most cells begin, end or are centred at one place."""
    tidy = 0
    body = table.rows[1:] if len(table.rows) > 2 else table.rows
    for at in range(len(table.columns)):
        cells = [row.cells[at][0] for row in body if row.cells[at]]
        sides = ([cell.left for cell in cells], [cell.centre for cell in cells], [cell.right for cell in cells])
        agreeing = max((sum(abs(a - b) < 2.5 for b in side) for side in sides for a in side[:12]), default=0)
        tidy += 2 * agreeing > len(cells) or not cells or (len(cells) > 2 and all(is_figure(c.text) for c in cells))
    return tidy > 0.6 * len(table.columns) or (len(body) == 2 and body[1].filled == len(table.columns) > 2)


def _is_something_else(table: Table) -> bool:
    rows = table.rows
    if _is_contents(table) or _are_numbered_formulas(table):
        return True
    if (not table.header_stands_out or any(map(_FORMULA.search, rows[0].texts))) and (
        3 * sum(any(map(_FORMULA.search, row.texts)) for row in rows) > len(rows)
        or (len(table.columns) == 2 and _mostly([bool(ENUMERATOR.fullmatch(row.texts[0])) for row in rows]))
    ):
        return True
    is_justified_prose = _mostly([text[0].islower() for row in rows for text in row.texts if text]) and any(
        len(overlapped(piece, table.columns)) > 1 or piece.text[-1] in ".," for piece in table.pieces
    )
    if is_justified_prose and not (table.header_stands_out or table.figure_columns):
        return True
    columns = zip(*(row.texts for row in rows), strict=True)
    return any(texts[0].endswith(":") and _mostly([text.endswith(":") for text in texts if text]) for texts in columns)


def _are_numbered_formulas(table: Table) -> bool:
    """Known by the numbers at their right, for mathematical fonts often give the wrong characters."""
    marks = [_FORMULA_NUMBER.fullmatch(row.texts[-1]) for row in table.rows if row.texts[-1]]
    numbers = [int(mark[1]) for mark in marks if mark]
    count_up = all(0 <= after - before <= 1 for before, after in itertools.pairwise(numbers))
    return len(numbers) == len(marks) and count_up and len(set(numbers)) > 1 and not table.rows[0].bold


def _mostly(found: list[bool]) -> bool:
    return 2 * sum(found) > len(found)


def _is_contents(table: Table) -> bool:
    """Titles, and page numbers that rise."""
    rows = table.rows
    if len(table.columns) > 3 or len(table.figure_columns - {0}) > 1:
        return False
    if _mostly([any(map(LEADER.search, row.texts)) for row in rows]):
        return True
    pages = [int(row.texts[-1]) for row in rows if row.texts[-1].isdecimal() and len(row.texts[-1]) < 5]
    is_named = table.has_header and not _PAGE.fullmatch(rows[0].texts[-1])
    return not is_named and len(pages) > 0.6 * len(rows) > 2 and pages == sorted(pages)
