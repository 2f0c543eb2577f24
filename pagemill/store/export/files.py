"""CSV and JSON Lines."""

import csv
import io
import re
from pathlib import Path
from typing import Any, BinaryIO

from pagemill.errors import UsageError
from pagemill.store.export.source import Source
from pagemill.store.export.values import to_json, to_text, without_nuls
from pagemill.store.files import whole_file

# Some spreadsheets skip blanks before a formula, and some accept the full-width signs.
_FORMULA = re.compile(r"[\t\r\n]|[\s\ufeff]*[=+\-@＝＋－＠]")
_NEGATIVE_NUMBER = re.compile(r"-[0-9]+([.,][0-9]+)*([eE][+-]?[0-9]+)?")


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


WRITERS = {".csv": _write_csv, ".jsonl": _write_json_lines, ".ndjson": _write_json_lines}


def write_file(source: Source, path: Path) -> int:
    """Returns the number of rows. The file appears whole, and an earlier one stays until then."""
    if path.is_dir():
        raise UsageError(f"{path} is a folder; name a file with --to.")
    with whole_file(path) as file:
        return WRITERS[path.suffix.lower()](source, file)
