"""A table that goes on from an earlier page, where its header stands."""

from pagemill.convert.pdf.tables.columns import nearest
from pagemill.convert.pdf.tables.table import Cell, Row, Table


def places_in(earlier: Table, table: Table) -> list[int] | None:
    """Which of the earlier table's columns each of this one's is. None if the two do not line up."""
    places = [nearest((left + right) / 2, earlier.columns) for left, right in table.columns]
    overlaps = (
        left < earlier.columns[at][1] and right > earlier.columns[at][0]
        for at, (left, right) in zip(places, table.columns, strict=True)
    )
    if len(set(places)) < len(places) or 2 * len(places) < len(earlier.columns) or not all(overlaps):
        return None
    return places if all(places[at] in _may_hold_figures(earlier) for at in table.figure_columns) else None


def _may_hold_figures(table: Table) -> set[int]:
    empty = {at for at in range(len(table.columns)) if not any(row.cells[at] for row in table.rows[1:])}
    return table.figure_columns | empty


def continuing(earlier: Table, table: Table) -> Table | None:
    """The table under the earlier one's header, with any column that happens to be empty on this page."""
    places = places_in(earlier, table)
    header = earlier.header()
    if places is None or table.rows[0].texts == [earlier.rows[0].texts[at] for at in places]:
        return None
    rows = []
    for row in table.rows:
        cells: list[Cell] = [[] for _ in earlier.columns]
        for at, cell in zip(places, row.cells, strict=True):
            cells[at] = cell
        rows.append(Row(cells))
    return Table(rows, earlier.columns, header)
