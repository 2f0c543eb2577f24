"""Opening JSON Lines, CSV, TSV and Parquet as people and spreadsheets save them."""

import tempfile
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from pagemill.errors import ItemError, UsageError
from pagemill.sources.delimited import Delimited
from pagemill.sources.describing import describe
from pagemill.sources.lines import JsonLines, with_byte_lines
from pagemill.sources.locations import public_name
from pagemill.sources.media import PARQUET_MAGIC, ending_of, looks_binary
from pagemill.sources.settings import ReadSettings
from pagemill.sources.source import Source
from pagemill.sources.table import Table, find_column


def open_table(source: Source, expected: Sequence[str]) -> Table:
    """`expected` names columns that help to find a CSV's header."""
    part, ending = source.whole, ending_of(source.own_name)
    codec, head = part.head()
    if codec:
        part = part.inflated(codec)
    if head.startswith(PARQUET_MAGIC):
        from pagemill.sources.parquet import Parquet

        return Parquet(part)
    if looks_binary(head):
        raise ItemError("is not a table in JSON Lines, CSV or Parquet, so save it as one")
    part = with_byte_lines(part)
    is_json = part.head()[1].lstrip(b"\xef\xbb\xbf \t\r\n").startswith((b"{", b"[{", b"[\n", b"[\r"))
    return JsonLines(part) if is_json or ending in ("json", "jsonl", "ndjson") else Delimited(part, expected)


def _respelled(values: dict[str, Any], expected: Sequence[str]) -> dict[str, Any]:
    names = {found: name for name in expected if (found := find_column(values, [name])) and found not in expected}
    return {names.get(key, key.strip()): value for key, value in values.items()}


def read_rows(path_or_url: str, expected: Sequence[str] = ()) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each row with its line (in Parquet, its number), or a UsageError at the first that cannot be read.

    A column that is an expected one but for case, spaces or underscores comes in the expected spelling.
    Cells of a CSV are strings, and an empty one is "".
    """
    name, specs = public_name(str(path_or_url)), [str(path_or_url)]
    if not (file := describe(name, ".", specs)):
        raise UsageError(f"{name} does not exist: correct its path.")
    with tempfile.TemporaryDirectory() as scratch:
        try:
            source = Source(file, ".", ReadSettings(), Path(scratch))
            source.specs = specs
            table = open_table(source, expected)
            for place, values in table.rows():
                if isinstance(values, ItemError):
                    raise UsageError(f"{name}, {table.unit} {place.line}: {values}.")
                yield place.line, _respelled(values, expected)
        except ItemError as error:
            raise UsageError(f"{name}: {error}.") from None
