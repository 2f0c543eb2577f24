"""A table as a file."""

import csv
import io
import re
from collections.abc import Iterable
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any, BinaryIO

import pyarrow as pa
import pyarrow.parquet as pq

from pagemill.errors import UsageError
from pagemill.store.export.source import Source
from pagemill.store.export.values import to_json, to_text, without_nuls
from pagemill.store.files import whole_file

# Some spreadsheets skip blanks before a formula, and some accept the full-width signs.
_FORMULA = re.compile(r"[\t\r\n]|[\s\ufeff]*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+([.,][0-9]+)*([eE][+-]?[0-9]+)?")
_ROW_GROUP_BYTES = 32 << 20


def spreadsheet_cell(value: Any) -> str:
    """Text that would be read as a formula gets a leading apostrophe."""
    text = "" if value is None else without_nuls(to_text(value))
    return f"'{text}" if _FORMULA.match(text) and not _NEGATIVE_NUMBER.fullmatch(text) else text


def _write_csv(source: Source, file: BinaryIO) -> int:
    text = io.TextIOWrapper(file, "utf-8-sig", newline="")  # Without the BOM, Excel guesses a legacy code page.
    writer, count = csv.writer(text), 0
    writer.writerow(map(spreadsheet_cell, source.schema.names))
    for rows in source.batches():
        writer.writerows(map(spreadsheet_cell, row.values()) for row in rows)
        count += len(rows)
    text.detach()
    return count


def _write_json_lines(source: Source, file: BinaryIO) -> int:
    count = 0
    for rows in source.batches():
        file.writelines(to_json(row) + b"\n" for row in rows)
        count += len(rows)
    return count


def _write_parquet(source: Source, file: BinaryIO) -> int:
    schema, held, size, count = source.schema.remove_metadata(), [], 0, 0
    with pq.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in (batch for part in source.parts for batch in part.read()):
            held.append(batch)
            size, count = size + batch.nbytes, count + len(batch)
            if size >= _ROW_GROUP_BYTES:
                writer.write_table(pa.Table.from_batches(held, schema))
                held, size = [], 0
        if held:
            writer.write_table(pa.Table.from_batches(held, schema))
    return count


def _write_workbook(source: Source, file: BinaryIO) -> int:
    from pagemill.store.export.spreadsheet import write_workbook  # openpyxl is slow to import

    return write_workbook(source, file)


JSON_LINES = (".jsonl", ".ndjson")
WRITERS = {".csv": _write_csv, ".xlsx": _write_workbook, ".parquet": _write_parquet}
WRITERS |= dict.fromkeys(JSON_LINES, _write_json_lines)


def _whole(path: Path) -> AbstractContextManager[BinaryIO]:
    """The file appears whole, and an earlier one stays until then."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder; name a file with --to.")
    return whole_file(path)


def write_file(source: Source, path: Path) -> int:
    """Returns the number of rows."""
    with _whole(path) as file:
        return WRITERS[path.suffix.lower()](source, file)


def write_chats(chats: Iterable[list[dict[str, Any]]], path: Path) -> int:
    with _whole(path) as file:
        return sum(bool(file.write(to_json({"messages": messages}) + b"\n")) for messages in chats)
