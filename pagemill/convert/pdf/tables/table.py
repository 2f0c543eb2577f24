"""A table, and its Markdown."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from pagemill.convert.lines import join_lines
from pagemill.convert.page_text import Block, Box, union
from pagemill.convert.pdf.bidi import is_right_to_left
from pagemill.convert.pdf.geometry import Span
from pagemill.convert.pdf.patterns import is_amount, is_date, is_figure, is_nil
from pagemill.convert.pdf.pieces import Piece, into_lines, placed_words

Cell = list[Piece]


@dataclass(slots=True, eq=False)
class Row:
    """A row, or one line of a row. A heading over several columns is in the cell of each."""

    cells: list[Cell]
    pieces: list[Piece] = field(init=False)
    texts: list[str] = field(init=False)

    def __post_init__(self) -> None:
        self.pieces = list(dict.fromkeys(piece for cell in self.cells for piece in cell))
        self.texts = [" ".join([piece.text for piece in cell]) for cell in self.cells]

    @classmethod
    def joining(cls, lines: list["Row"]) -> "Row":
        if len(lines) == 1:
            return lines[0]
        columns = zip(*(line.cells for line in lines), strict=True)
        return cls([[piece for cell in column for piece in cell] for column in columns])

    @property
    def middle(self) -> float:
        return max(self.pieces, key=lambda piece: piece.size).middle

    @property
    def size(self) -> float:
        return max(piece.size for piece in self.pieces)

    @property
    def bold(self) -> bool:
        return 2 * sum(piece.bold for piece in self.pieces) > len(self.pieces)

    @property
    def filled(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def spans(self) -> bool:
        return len(self.pieces) < sum(map(len, self.cells))

    @property
    def holds_data(self) -> bool:
        return any(map(is_amount, self.texts)) or is_date(self.texts[0])


@dataclass(slots=True)
class Table:
    rows: list[Row]
    columns: list[Span]
    carried_header: list[str] | None = None  # from the page on which the table began

    @property
    def pieces(self) -> list[Piece]:
        return list(dict.fromkeys(piece for row in self.rows for piece in row.pieces))

    @property
    def box(self) -> Box:
        return union([piece.box for row in self.rows for piece in row.pieces])

    @property
    def figure_columns(self) -> set[int]:
        return figure_columns(self.rows[1:] or self.rows)

    @property
    def header_stands_out(self) -> bool:
        first, *rest = self.rows
        if first.bold and 2 * sum(row.bold for row in rest) < len(rest):
            return True
        return any(first.texts[at] and not _is_value(first.texts[at]) for at in self.figure_columns)

    @property
    def has_header(self) -> bool:
        first, *rest = self.rows
        if self.carried_header or not rest:
            return False
        if first.bold and 2 * sum(row.bold for row in rest) < len(rest) and not is_date(first.texts[0]):
            return not first.holds_data or first.filled == len(first.cells) or not first.cells[0]
        if first.holds_data:
            return False
        years = [at for at, text in enumerate(first.texts) if is_figure(text)]
        return not any(
            all(not is_amount(row.texts[at]) for row in rest) and is_figure(rest[0].texts[at]) for at in years
        )

    def header(self) -> list[str]:
        """Blank where the first row is data, for Markdown knows no table without a header."""
        if self.has_header:
            return [_cell_text(cell, set()) for cell in self.rows[0].cells]
        return self.carried_header or [""] * len(self.columns)

    def block(self, known_compounds: set[str]) -> Block:
        pieces = self.pieces
        step = -1 if is_right_to_left("".join(piece.text for piece in pieces)) else 1
        lines = [_line(_cell_text(cell, known_compounds) for cell in row.cells[::step]) for row in self.rows]
        rule = _line(["---"] * len(self.columns))
        added = "" if self.has_header else f"{_line(self.header()[::step])}\n{rule}\n"
        text = added + "\n".join(lines if added else [lines[0], rule, *lines[1:]])
        cells = (cell for row in self.rows for cell in row.cells[::step])
        words = placed_words(piece for cell in cells for line in _cell_lines(cell) for piece in line)
        return Block("Table", self.box, text, words, len(added))


def _is_value(text: str) -> bool:
    return is_amount(text) or is_nil(text)


def figure_columns(rows: list[Row]) -> set[int]:
    found = set()
    for at, column in enumerate(zip(*(row.texts for row in rows), strict=True)):
        texts = [text for text in column if text and not is_nil(text)]
        if 2 * sum(map(is_figure, texts)) >= max(1, len(texts)):
            found.add(at)
    return found


def _line(cells: Iterable[str]) -> str:
    return f"| {' | '.join(cells)} |"


def _cell_lines(cell: Cell) -> Iterator[list[Piece]]:
    for line in into_lines(cell) if len(cell) > 1 else [cell]:
        yield line[::-1] if len(line) > 1 and is_right_to_left("".join(piece.text for piece in line)) else line


def _cell_text(cell: Cell, known_compounds: set[str]) -> str:
    lines = [" ".join(piece.text for piece in line) for line in _cell_lines(cell)]
    return join_lines(lines, known_compounds).replace("\n", " ").replace("|", "\\|")
