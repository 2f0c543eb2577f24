"""Texts that stand side by side and are read one after the other: two addresses, or a row of products."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence

from pagemill.convert.pdf.patterns import is_date, is_figure
from pagemill.convert.pdf.pieces import Piece
from pagemill.convert.pdf.tables.columns import Line, find_columns, into_cells
from pagemill.convert.pdf.tables.rows import split
from pagemill.convert.pdf.tables.table import Row, Table

_PARTY = re.compile(r"\w+ to:?|(?:from|to|seller|buyer|supplier|customer|vendor|sender|recipient):?|.* address:?", re.I)
_LABELLED = re.compile(r"[^\d:]+: \S")
_MOST_LINES = 14


def as_cards(lines: list[Line], table: Table) -> list[list[Piece]] | None:
    """Each card's pieces. Down a table's column the cells are of one kind; down a card they are not."""
    columns = find_columns(lines, 0)
    if not 1 < len(columns) <= 6:
        return None
    rows = [into_cells(line, columns, False) for line in lines]
    if _has_a_column_of_figures(rows):
        return None
    gaps = sorted(below.middle - above.middle for above, below in itertools.pairwise(rows))
    tiers = split(rows, lambda above, below: below.middle - above.middle > 1.7 * gaps[len(gaps) // 2])
    if len(tiers[0]) == 1 and len(tiers) > 2 and table.rows[0].filled == len(table.columns):
        return None  # A header, over rows of wrapped cells.
    tiers = tiers if all(len(tier) > 2 for tier in tiers) else [rows]
    starts = _card_starts(tiers[0])
    if not starts or max(map(len, tiers)) > _MOST_LINES:
        return None
    spans = list(itertools.pairwise([*starts, len(columns)]))
    cards = ([piece for row in tier for cell in row.cells[a:b] for piece in cell] for tier in tiers for a, b in spans)
    return [card for card in cards if card]


def with_its_last_lines(card: list[Piece], pieces: list[Piece]) -> list[Piece]:
    """One card may be longer than those beside it."""
    card, right = list(card), max(piece.right for piece in card)
    left, last = min(piece.left for piece in card), card[-1]
    pitch = max((below.top - above.top for above, below in itertools.pairwise(card)), default=0)
    for piece in sorted((piece for piece in pieces if piece.top > last.middle and piece.words), key=lambda p: p.top):
        if piece.top - last.top > min(pitch + 1, 2 * last.size) or piece.width > 2.5 * (right - left):
            break
        if abs(piece.left - left) < 1 or abs(piece.right - right) < 1:
            card.append(last := piece)
    return card


def _has_a_column_of_figures(rows: list[Row]) -> bool:
    """One that has no column of labels to its left, as the number and date of an invoice have."""
    columns = list(zip(*(row.texts for row in rows), strict=True))
    return any(
        sum(map(is_figure, texts)) > 0.55 * sum(map(bool, texts[1:])) and not _are_labels(before)
        for before, texts in itertools.pairwise(columns)
    )


def _are_labels(texts: Sequence[str]) -> bool:
    return 2 * sum(text.endswith(":") for text in texts) > sum(map(bool, texts)) > 1


def _card_starts(rows: list[Row]) -> list[int]:
    """The columns with which a card begins. A column of values belongs to the labels before it."""
    columns = [list(texts) for texts in zip(*(row.texts for row in rows), strict=True)]
    if len(rows) > 2 and all(_PARTY.fullmatch(texts[0]) for texts in columns) and len(rows) < 9:
        return list(range(len(columns))) if any(_is_mixed(texts) or " " in texts[0] for texts in columns) else []
    starts = [at for at in range(len(columns)) if at == 0 or not _are_labels(columns[at - 1])]
    mixed = [_is_mixed(columns[at]) and not _are_labels(columns[at]) for at in starts]
    labelled = [_are_labels(columns[at]) or _has_own_labels(columns[at]) for at in starts]
    stand_alone = all(one or other for one, other in zip(mixed, labelled, strict=True))
    return starts if len(rows) > 2 and stand_alone and (any(mixed) or len(starts) < len(columns)) else []


def _has_own_labels(texts: list[str]) -> bool:
    return 2 * sum(bool(_LABELLED.match(text)) for text in texts) > sum(map(bool, texts))


def _is_mixed(texts: list[str]) -> bool:
    kinds = Counter(
        (is_figure(text) or is_date(text), any(map(str.isdigit, text)), text[0].islower(), ":" in text)
        for text in texts[1:]
        if text
    )
    return kinds.total() > 1 and max(kinds.values()) <= 0.8 * kinds.total()
