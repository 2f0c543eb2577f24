"""Tells tables of data from tables used for layout, and writes the former as Markdown."""

from dataclasses import dataclass, field

from pagemill.convert.html.page import Block, Nest

_MAX_COLUMNS = 200
_LONGEST_CELL = 600
_LONGEST_REPEAT = 80


@dataclass(slots=True)
class Cell:
    blocks: list[Block]
    is_header: bool
    columns: int
    rows: int


@dataclass(slots=True)
class Table:
    is_layout: bool  # declared so
    is_aria: bool = False
    rows: list[list[Cell]] = field(default_factory=list)
    caption: list[Block] = field(default_factory=list)

    def as_block(self, nest: Nest | None, hidden: set[Block]) -> Block | None:
        """None for a layout table, whose blocks stay as they are."""
        for cell in (cell for row in self.rows for cell in row) if hidden else ():
            cell.blocks = [block for block in cell.blocks if block not in hidden]
        filled = [row for row in self.rows if any(cell.blocks for cell in row)]
        if self.is_layout or not _holds_data(filled):
            return None
        grid = _grid(self.rows)
        if grid is None:
            return None
        blocks = [block for row in filled for cell in row for block in cell.blocks]
        text = _markdown([[_cell_text(cell, nest) for cell in row] for row in grid], _has_header(filled))
        plain = " ".join(block.plain for block in blocks)
        return Block("table", text, plain, sum(b.size for b in blocks), sum(b.linked for b in blocks), nest)


def whole_number(value: str | None, otherwise: int) -> int:
    digits = (value or "").strip()
    return int(digits) if digits.isdecimal() and len(digits) < 10 else otherwise


def span(value: str | None) -> int:
    return max(1, whole_number(value, 1))


def _holds_data(rows: list[list[Cell]]) -> bool:
    is_titled_column = len(rows) > 2 and [row[0].is_header for row in rows[:2]] == [True, False]
    if not is_titled_column and not any(sum(bool(cell.blocks) for cell in row) > 1 for row in rows):
        return False
    cells = [cell for row in rows for cell in row]
    if any(block.kind == "code" and "\n" in block.plain for cell in cells for block in cell.blocks):
        return False
    if any(cell.is_header for cell in cells):
        return all(sum(block.size for block in cell.blocks) < 5 * _LONGEST_CELL for cell in cells)
    return not any(_is_page_part(cell, alone=len(rows) == 1) for cell in cells)


def _is_page_part(cell: Cell, alone: bool) -> bool:
    size = sum(block.size for block in cell.blocks)
    if alone and (any(block.level for block in cell.blocks) or size > _LONGEST_CELL / 4):
        return True
    return size > _LONGEST_CELL or any(block.kind == "table" or 0 < block.level < 3 for block in cell.blocks)


def _has_header(rows: list[list[Cell]]) -> bool:
    """Rows that each begin with their own label have no header; otherwise the first row serves."""
    first = [cell for cell in rows[0] if cell.blocks]
    return all(cell.is_header for cell in first) or not (first[0].is_header or len(rows[0]) == 2)


def _grid(rows: list[list[Cell]]) -> list[list[Cell | None]] | None:
    """Gives each spanned place its cell, so that values stay under their headers. None if absurdly wide."""
    grid: list[list[Cell | None]] = []
    hanging: dict[int, tuple[Cell, int]] = {}  # column: a cell from above, and its last row
    widest = max(len(row) for row in rows)
    for number, row in enumerate(rows):
        line: list[Cell | None] = []
        for cell in row:
            while len(line) in hanging:
                line.append(_repeat(hanging[len(line)][0]))
            for offset in range(min(cell.columns, max(widest, 20))):
                if cell.rows > 1:
                    hanging[len(line)] = (cell, number + cell.rows - 1)
                line.append(cell if not offset else _repeat(cell) if cell.is_header and len(row) > 1 else None)
            if len(line) > _MAX_COLUMNS:
                return None
        for column in range(len(line), max(hanging, default=-1) + 1):
            line.append(_repeat(hanging[column][0]) if column in hanging else None)
        hanging = {column: held for column, held in hanging.items() if held[1] > number}
        grid.append(line)
    return grid


def _repeat(cell: Cell) -> Cell | None:
    return cell if sum(block.size for block in cell.blocks) <= _LONGEST_REPEAT else None


def _cell_text(cell: Cell | None, table_nest: Nest | None) -> str:
    text = ""
    for block in cell.blocks if cell else ():
        piece = block.text
        if block.kind == "code":
            piece = f"`{block.plain.strip()}`"
        elif block.kind == "table":
            rows = [row.strip("| ").replace(" | ", ": ") for row in piece.split("\n")]
            piece = "; ".join(row.replace("\\|", "|") for row in rows if row.strip("-| :"))
        text += ("" if not text else " " if block.nest is table_nest else "; ") + piece
    return " ".join(text.split()).replace("|", "\\|")


def _markdown(rows: list[list[str]], has_header: bool) -> str:
    rows = [row for row in rows if any(row)]
    used = sorted({column for row in rows for column, text in enumerate(row) if text})
    lines = ["| " + " | ".join(row[column] if column < len(row) else "" for column in used) + " |" for row in rows]
    if not has_header:
        lines.insert(0, "|" + " |" * len(used))
    lines.insert(1, "|" + " --- |" * len(used))
    return "\n".join(lines)
