"""Parting a page's pieces into tables, cards and running text."""

from collections.abc import Callable
from dataclasses import dataclass, field

from pagemill.convert.pdf.drawing import Drawing, Rule
from pagemill.convert.pdf.geometry import ASLANT
from pagemill.convert.pdf.order import regions
from pagemill.convert.pdf.pieces import Piece, into_lines
from pagemill.convert.pdf.tables.aligned import as_table, offer_aligned_runs
from pagemill.convert.pdf.tables.cards import as_cards, with_its_last_lines
from pagemill.convert.pdf.tables.columns import Line
from pagemill.convert.pdf.tables.continued import continuing
from pagemill.convert.pdf.tables.lookalikes import full_rules, is_table
from pagemill.convert.pdf.tables.ruled import borders, ruled_tables
from pagemill.convert.pdf.tables.table import Table
from pagemill.convert.pdf.tables.whole import whole_tables

_LINES_OF_A_RUNNING_HEAD = 4


@dataclass(slots=True)
class Layout:
    text: list[Piece]
    rules: list[Rule]
    tables: list[Table] = field(default_factory=list)
    cards: list[list[list[Piece]]] = field(default_factory=list)  # rows of cards

    def take(self, pieces: list[Piece]) -> None:
        """By their words, for a table cuts and joins its pieces."""
        taken = {word for piece in pieces for word in piece.words}
        self.text = [piece for piece in self.text if taken.isdisjoint(piece.words)] if taken else self.text

    def add(self, table: Table) -> None:
        self.tables.append(table)
        self.take(table.pieces)

    def add_cards(self, cards: list[list[Piece]]) -> None:
        self.take([piece for card in cards for piece in card])
        self.cards.append([])
        for card in cards:
            self.cards[-1].append(with_its_last_lines(card, self.text))
            self.take(self.cards[-1][-1])

    def lines_beyond(self, place: float, below: bool) -> int:
        others = [*self.text, *(piece for table in self.tables for piece in table.pieces)]
        return len(into_lines(piece for piece in others if (piece.top > place if below else piece.bottom < place)))

    def last_table(self) -> Table | None:
        """The one that ends the page, but for a footer."""
        table = max(self.tables, key=lambda table: table.rows[-1].middle, default=None)
        is_last = table and self.lines_beyond(table.box[3], below=True) <= _LINES_OF_A_RUNNING_HEAD
        return table if is_last else None


def _may_be_last_rows(table: Table) -> bool:
    """In a statement, an entry's first line may have neither a date nor an amount."""
    with_data = sum(row.holds_data for row in table.rows)
    return with_data == len(table.rows) or (len(table.columns) > 2 and 2 * with_data >= len(table.rows))


def lay_out(pieces: list[Piece], drawing: Drawing, earlier: Callable[[Table], Table | None]) -> Layout:
    """`earlier` finds the table of an earlier page that one may continue."""
    across, down = borders(drawing)
    layout = Layout(pieces, across)

    def continued(table: Table) -> Table | None:
        if table.has_header and table.header_stands_out:
            return None
        is_first = layout.lines_beyond(table.box[1], below=False) <= _LINES_OF_A_RUNNING_HEAD
        return continuing(begun, table) if is_first and (begun := earlier(table)) else None

    def take(lines: list[Line]) -> bool:
        if not (table := as_table(lines, across)):
            return False
        if len(lines) > 2 and full_rules(table, across) < 3 and (cards := as_cards(lines, table)):
            layout.add_cards(cards)
        elif is_table(table, across, drawing.curves):
            layout.add(continued(table) or table)
        elif _may_be_last_rows(table) and (last_rows := continued(table)):
            layout.add(last_rows)
        else:
            return False
        return True

    square = [piece for piece in pieces if piece.words and piece.turn != ASLANT]
    for table in whole_tables(list(ruled_tables(square, across, down, drawing.curves)), square, drawing.down):
        layout.add(continued(table) or table)
    for region in regions([piece for piece in layout.text if piece.words and not piece.turn], across):
        offer_aligned_runs(region, across, take)
    return layout
