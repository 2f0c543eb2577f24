"""The rows of an XLSX workbook."""

import warnings
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import closing
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import openpyxl
from openpyxl.utils.exceptions import InvalidFileException

from pagemill.errors import UsageError
from pagemill.sources.table import find_column

_MOST_UNPACKED_BYTES = 200_000_000
_HEADER_WITHIN_ROWS = 30
_FAULTS = (zipfile.BadZipFile, InvalidFileException, KeyError, ValueError, TypeError, SyntaxError, OSError)
Rows = list[tuple[int, dict[str, Any]]]


def workbook_rows(path: Path, needed: Sequence[str]) -> Rows:
    """Those of the one sheet that has the needed columns, each with its number."""
    try:
        with zipfile.ZipFile(path) as archive:
            if sum(member.file_size for member in archive.infolist()) > _MOST_UNPACKED_BYTES:
                raise UsageError(f"{path} unpacks to more than {_MOST_UNPACKED_BYTES // 10**6} MB; save it as CSV.")
        with warnings.catch_warnings(action="ignore"), path.open("rb") as first, path.open("rb") as second:
            # A formula that was never calculated reads as empty, so the formulas are read too.
            values, formulas = openpyxl.load_workbook(first, True, data_only=True), openpyxl.load_workbook(second, True)
            with closing(values), closing(formulas):
                sheets = zip(values.worksheets, formulas.worksheets, strict=True)
                found = {one.title: rows for one, twin in sheets if (rows := list(_rows(path, one, twin, needed)))}
    except _FAULTS as error:
        raise UsageError(f"{path} cannot be read as an XLSX workbook ({error}); save it as XLSX or CSV.") from None
    if len(found) > 1:
        raise UsageError(f"{path} has corrections in the sheets {' and '.join(found)}; put them in one.")
    if not found:
        raise UsageError(f"{path} has no sheet with rows under the columns {' and '.join(needed)}.")
    return next(iter(found.values()))


def _rows(path: Path, sheet: Any, formulas: Any, needed: Sequence[str]) -> Iterator[tuple[int, dict[str, Any]]]:
    names: list[str] = []
    for one in (sheet, formulas):
        one.reset_dimensions()  # Some programs state them wrongly, and rows past them would be lost.
    for number, (cells, written) in enumerate(zip(sheet.iter_rows(), formulas.iter_rows(), strict=True), 1):
        if not names:
            texts = [str(cell.value or "").strip() for cell in cells]
            names = texts if all(find_column(texts, [name]) for name in needed) else []
            if twice := [name for name in names if name and [*map(str.lower, names)].count(name.lower()) > 1]:
                raise UsageError(f"{path}, row {number}: the column {twice[0]} is there twice; rename one.")
            if number > _HEADER_WITHIN_ROWS:
                return
        elif any(cell.value is not None for cell in cells):
            row = dict.fromkeys(names)
            for name, cell, formula in zip(names, cells, written, strict=False):
                is_uncalculated = formula.data_type == "f" and cell.value is None and cell.data_type != "str"
                if find_column([name], needed) and (cell.data_type == "e" or is_uncalculated):
                    raise UsageError(f"{path}, row {number}: the formula under `{name}` has no result; type the value.")
                row[name] = _plain(cell.value)
            yield number, row


def _plain(value: Any) -> Any:
    if isinstance(value, datetime) and value.time() == time():
        value = value.date()
    if isinstance(value, float):
        return float(f"{value:.15g}")  # as a spreadsheet shows it
    return value.isoformat() if isinstance(value, date | time) else str(value) if type(value) is timedelta else value
