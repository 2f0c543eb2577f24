"""East Asian text that is written downwards, in columns from right to left."""

import itertools
import statistics

from pagemill.convert.page_text import Block, Word, union
from pagemill.convert.pdf.pieces import Piece
from pagemill.convert.pdf.words import PdfWord

_EAST_ASIAN = "\u2e80"  # and above
_SOLID, _WIDEST_PITCH = 1.12, 1.9  # in font sizes, from one character to the next


def take_vertical(words: list[PdfWord]) -> tuple[list[Piece], list[PdfWord]]:
    """A piece for each tier of columns, and the other words."""
    if sum(len(word.text) == 1 and word.text >= _EAST_ASIAN for word in words) < 2:
        return [], words
    chains: list[list[PdfWord]] = []
    for word in sorted(words, key=lambda word: word.stroke.order if word.stroke else 0):  # PDFium sorts them by lines.
        if not chains or not _stands_below(chains[-1][-1], word):
            chains.append([])
        chains[-1].append(word)
    columns = [chain for chain in chains if _is_column(chain)]
    columns += [chain for chain in chains if not _is_column(chain) and _ends_a_paragraph(chain, columns)]
    taken = set(itertools.chain.from_iterable(columns))
    return list(map(_tier_piece, _tiers(columns))), [word for word in words if word not in taken]


def _is_stackable(word: PdfWord) -> bool:
    """One character, a short number set across the column, or Latin letters on their side."""
    return word.turn == 3 or len(word.text) == 1 or word.width < 1.3 * word.size


def _stands_below(above: PdfWord, below: PdfWord) -> bool:
    size = max(above.size, below.size)
    in_line = _is_stackable(above) and _is_stackable(below) and abs(above.centre - below.centre) < 0.7 * size
    return (
        in_line and below.middle - above.middle > 0.25 * size and below.top - above.bottom < (_WIDEST_PITCH - 1) * size
    )


def _is_column(chain: list[PdfWord]) -> bool:
    """Spaced out, it must be long and varied, for a table may have a column of single characters."""
    upright = [word.text for word in chain if not word.turn and word.text >= _EAST_ASIAN]
    if len(upright) < 2 or 2 * len(upright) < len(chain):
        return False
    pitch = statistics.median(below.top - above.top for above, below in itertools.pairwise(chain))
    return pitch < _SOLID * chain[0].size or (len(upright) >= 4 and 2 * len(set(upright)) > len(upright))


def _ends_a_paragraph(chain: list[PdfWord], columns: list[list[PdfWord]]) -> bool:
    """A character or two, at the head of the column after a full one."""
    first = chain[0]
    return (
        len(first.text) == 1
        and first.text >= _EAST_ASIAN
        and any(
            0 < column[0].centre - first.centre < 3 * first.size and abs(column[0].top - first.top) < 1.5 * first.size
            for column in columns
        )
    )


def _tiers(columns: list[list[PdfWord]]) -> list[list[list[PdfWord]]]:
    tiers: list[list[list[PdfWord]]] = []
    floor = float("-inf")
    for column in sorted(columns, key=lambda column: column[0].top):
        if column[0].top > floor:
            tiers.append([])
        tiers[-1].append(column)
        floor = max(floor, column[-1].bottom)
    return tiers


def _tier_piece(columns: list[list[PdfWord]]) -> Piece:
    columns.sort(key=lambda column: (-round(column[0].centre / column[0].size * 2), column[0].top))
    words = [Word(word.text, word.box) for column in columns for word in column]
    text = "\n".join(map(_column_text, columns))
    return Piece.holding([Block("Text", union([word.box for word in words]), text, words)], columns[0][0].size)


def _column_text(column: list[PdfWord]) -> str:
    spaces = (
        " " * (a.turn == b.turn == 3 and a.text[-1].isascii() and not b.glued) for a, b in itertools.pairwise(column)
    )
    return "".join(space + word.text for space, word in zip(["", *spaces], column, strict=True))
