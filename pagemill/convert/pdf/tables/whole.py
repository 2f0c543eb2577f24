"""Whether rules hold the whole of a table. Where they hold only a part, it is found by its alignment."""

from collections.abc import Iterator

from pagemill.convert.pdf.drawing import Rule
from pagemill.convert.pdf.pieces import Piece, into_lines
from pagemill.convert.pdf.tables.columns import into_cells, overlapped
from pagemill.convert.pdf.tables.table import Row, Table


def whole_tables(ruled: list[Table], pieces: list[Piece], walls: list[Rule]) -> Iterator[Table]:
    completed = [_completed(table, pieces, walls) for table in ruled]
    fragments = [table for table, whole in zip(ruled, completed, strict=True) if whole is None]
    taken = set()
    for table in filter(None, completed):
        words = {word for piece in table.pieces for word in piece.words}
        if taken.isdisjoint(words) and not any(_is_another_part(table, fragment) for fragment in fragments):
            taken |= words
            yield table


def _lines_beside(table: Table, pieces: list[Piece], below: bool) -> list[Row]:
    """Those just outside the rules that keep to the table's columns, from the top."""
    _, top, _, bottom = table.box
    reach = 3.5 * table.rows[0].size
    strip = (bottom, bottom + 1.6 * reach) if below else (top - reach, top)
    lines = into_lines(p for p in pieces if p.within((table.columns[0][0], strip[0], table.columns[-1][1], strip[1])))
    fitting = []
    for line in lines if below else [line for line in lines if len(line) > 1][-1:]:
        places = [at for piece in line for at in overlapped(piece, table.columns)]
        if len(set(places)) == len(places) == len(line) > 1:
            fitting.append(into_cells(line, table.columns, is_header=False))
    return fitting


def _completed(table: Table, pieces: list[Piece], walls: list[Rule]) -> Table | None:
    """With its header, if the rules hold only the body. None where more rows lie outside, as between stripes."""
    box, most = table.box, 0.6 * len(table.columns)
    is_walled = any(box[0] < at < box[2] and start < table.rows[-1].middle < end for at, start, end in walls)
    is_headed = table.has_header and table.header_stands_out
    above, below = [] if is_headed else _lines_beside(table, pieces, False), _lines_beside(table, pieces, True)
    if not is_walled and ((below and len(table.rows) < 4) or (table.figure_columns - {0} and not table.has_header)):
        return None
    nearest = above + (below[:1] if len(table.rows) < 5 or not is_headed else [])
    if any(line.holds_data and line.filled > max(2, most) and line.cells[0] for line in nearest):
        return None
    for line in above:
        if line.filled > most and not line.holds_data and not any(":" in text for text in line.texts):
            return Table([line, *table.rows], table.columns)
    return table


def _is_another_part(table: Table, fragment: Table) -> bool:
    is_as_wide = abs(table.columns[-1][1] - fragment.columns[-1][1]) < 3 and len(table.columns) > 2
    return is_as_wide and (not table.has_header or table.rows[0].filled < 0.6 * len(table.columns))
