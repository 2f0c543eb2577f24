"""CSV and TSV as spreadsheets save them.

Libraries' sniffers take the commas of a page in a cell for separators, and `csv` cannot pass a cell that is over a
limit (tests/sources/test_libraries.py).
"""

import csv
import re
import sys
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any, BinaryIO, NamedTuple

from pagemill.errors import ItemError
from pagemill.sources.lines import TextTable, pieces_of
from pagemill.sources.source import Part
from pagemill.sources.table import Place, folded

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(rb'\s*"?sep=([\t -~])"?[,;\t]*\r?\n', re.I)
_QUOTED_TEXT = re.compile(rb'[^"]*(?:""[^"]*)*')
_BLOCK_SIZES = (1024, 8192, *[32_768] * 16)
_SAMPLE_ROWS = 30
_SAMPLE_BYTES = 1 << 18


class _Header(NamedTuple):
    score: tuple[int, int]  # expected names in it, and named columns
    separator: str
    names: list[str]
    line: int
    following: Place


def _rank(header: _Header) -> tuple[Any, ...]:
    """Under the wrong separator a line inside a quoted cell may pass for a header, so the earlier one wins."""
    expected, named = header.score
    return expected > 0, named > 1, -header.line if expected else 0, expected, named


def _quoted_end(data: bytes, start: int) -> int:
    match = _QUOTED_TEXT.match(data, start)
    return match.end() if match else start


def _ends_quoted(line: bytes, quoted: bool, opening: re.Pattern[bytes]) -> bool:
    """A quote opens only at the start of a cell, so the inches in 5" mean nothing."""
    at = 0
    while True:
        if not quoted:
            if not (match := opening.search(line, at)):
                return False
            at = match.end()
        at = _quoted_end(line, at) + 1
        if at > len(line):
            return True
        quoted = False


def _read_quoted(stream: BinaryIO) -> bytes:
    """More of an open cell, up to its closing quote. A page has thousands of lines, too many to take one by one."""
    start, blocks = stream.tell(), []
    for size in _BLOCK_SIZES:
        block = stream.read(size)
        blocks.append(block[: _quoted_end(block, 0)])
        if len(blocks[-1]) < size:
            break
    text = b"".join(blocks)
    stream.seek(start + len(text))
    return text


def _cells(text: str, separator: str) -> list[str]:
    try:
        return next(csv.reader([text], delimiter=separator, skipinitialspace=True, strict=True), [])
    except csv.Error:
        unpadded = re.sub(rf'(?<!")" +(?={re.escape(separator)}|\r?\n?\Z)', '"', text)
        if unpadded == text:
            raise ItemError("a quote in the row is not closed, or not doubled") from None
        return _cells(unpadded, separator)


class Delimited(TextTable):
    def __init__(self, part: Part, expected: Sequence[str]) -> None:
        super().__init__(part)
        csv.field_size_limit(sys.maxsize)  # a cell may hold a whole page; rows have a limit of their own
        self._expected = {folded(name) for name in expected}
        with part.open() as stream:
            stream.seek(self.first.offset)
            stated = _SEPARATOR_LINE.match(stream.read(64))
            if stated:
                self.first = Place(1, 1 + stated[0].count(b"\n"), self.first.offset + stated.end())
            headers = [self._find_header(stream, each) for each in (stated[1].decode() if stated else _SEPARATORS)]
        best, *others = sorted(headers, key=_rank, reverse=True)
        if others and _rank(others[0]) == _rank(best) and best.score[1] > 1:
            raise ItemError(
                f"line {best.line} could be split at {best.separator!r} or at {others[0].separator!r}, "
                f"so put a line such as sep={best.separator} above it"
            )
        if twice := [name for name, count in Counter(map(str.casefold, best.names)).items() if name and count > 1]:
            raise ItemError(f"the header in line {best.line} has the column {twice[0]} twice, so rename one")
        self._separator, self._names, self.first = best.separator, best.names, best.following

    def _find_header(self, stream: BinaryIO, separator: str) -> _Header:
        """The row with the most expected names, or else the first that is as wide as most rows are."""
        self._separator = separator
        found: list[_Header] = []
        for place, data in islice(self._records(stream, self.first), _SAMPLE_ROWS):
            try:
                names = [cell.strip() for cell in _cells(self.decode(data), separator)] if data else []
            except ItemError:
                names = []
            score = (sum(folded(name[:200]) in self._expected for name in names), sum(map(bool, names)))
            following = Place(1, place.line + (data or b"").count(b"\n"), stream.tell())
            found.append(_Header(score, separator, names, place.line, following))
            if stream.tell() > _SAMPLE_BYTES:
                break
        if not found:
            return _Header((0, 0), separator, [], 1, self.first)
        if most := max(header.score[0] for header in found):
            best = [header for header in found if header.score[0] == most]
            return next((header for header in best if header.score[1] > 1), best[0])
        width = Counter(len(header.names) for header in reversed(found)).most_common(1)[0][0]
        return next((h for h in found if len(h.names) >= width and h.score[1] >= max(2, width - 1)), found[0])

    def _records(self, stream: BinaryIO, start: Place) -> Iterator[tuple[Place, bytes | None]]:
        separator = self._separator.encode()
        opening = re.compile(rb'(?:\A|%b) *"' % re.escape(separator))
        padding = b' \t\r\n"\x1a' + separator
        number, line, offset = start
        lines, size, quoted = 0, 0, False
        held: list[bytes] = []
        for piece in pieces_of(stream, offset):
            quoted = _ends_quoted(piece, quoted, opening) if b'"' in piece else quoted
            if quoted:
                piece += _read_quoted(stream)
            lines, size = lines + piece.count(b"\n"), size + len(piece)
            if size <= self.limit:
                held.append(piece)
            if not quoted and piece.endswith(b"\n"):
                if (data := b"".join(held)).strip(padding) or size > self.limit:
                    yield Place(number, line, offset), data if size <= self.limit else None
                    number += 1
                line, offset, lines, size, held = line + lines, offset + size, 0, 0, []
        if (data := b"".join(held)).strip(padding) or size > self.limit:
            yield Place(number, line, offset), data if size <= self.limit else None

    def _parse(self, text: str) -> dict[str, str]:
        cells = _cells(text, self._separator)
        if any(cell.strip() for cell in cells[len(self._names) :]):
            raise ItemError(
                f"the row has {len(cells)} cells and the header {len(self._names)}, "
                f"so put quotes round a value that holds {self._separator!r}"
            )
        cells += [""] * (len(self._names) - len(cells))
        return {name: cell for name, cell in zip(self._names, cells, strict=False) if name}

    def columns(self, wanted: Sequence[str] = ()) -> list[str]:
        return [name for name in self._names if name]
