"""An Excel workbook with typed cells, in which text stays text."""

import logging
import re
from datetime import date, datetime
from decimal import Decimal
from typing import Any, BinaryIO

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.styles import Font
from openpyxl.utils import get_column_letter

from pagemill.errors import UsageError
from pagemill.store.export.source import Source
from pagemill.store.export.values import to_text
from pagemill.text import counted

MOST_ROWS = 1_048_575  # under the header
_MOST_UTF16_BYTES = 2 * 32_767
_MOST_DIGITS = 15
_FIRST_DAY = date(1900, 3, 1)  # Before it, Excel's calendar is wrong or ends.
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_LOOKS_ESCAPED = re.compile("_(?=x[0-9A-Fa-f]{4}_)")  # Excel reads _x0041_ as A.


def write_workbook(source: Source, file: BinaryIO) -> int:
    if (rows := sum(part.rows for part in source.parts)) > MOST_ROWS:
        raise UsageError(
            f"{source.name} has {rows:,} rows, and a sheet of Excel holds {MOST_ROWS:,}; "
            "export to .parquet or .csv, or choose rows with `pagemill sql`."
        )
    book = Workbook(write_only=True)
    sheet = _Sheet(book.create_sheet(source.table), source.schema.names)
    for batch in source.batches():
        for row in batch:
            sheet.add(row)
    book.save(file)
    if sheet.cut:
        shortened = f"{counted(sheet.cut, 'cell')} had more than the 32,767 characters that Excel holds"
        logging.getLogger("pagemill").warning(f"{shortened}, and now end in `…`; .jsonl and .parquet keep them whole.")
    return rows


class _Sheet:
    def __init__(self, sheet: Any, names: list[str]) -> None:
        self._sheet, self.cut = sheet, 0
        sheet.freeze_panes = "A2"
        for number in range(1, len(names) + 1):
            sheet.column_dimensions[get_column_letter(number)].width = 20  # A narrower one shows a time as ####.
        header = list(map(self._text, names))
        for cell in header:
            cell.font = Font(bold=True)
        sheet.append(header)

    def add(self, row: dict[str, Any]) -> None:
        self._sheet.append(list(map(self._cell, row.values())))

    def _cell(self, value: Any) -> Any:
        """What Excel would round or misread is written as text."""
        if value is None or isinstance(value, bool | float):
            return value
        if isinstance(value, int | Decimal) and len(to_text(value).replace(".", "").lstrip("-0")) <= _MOST_DIGITS:
            return value if isinstance(value, int) else float(value)
        if isinstance(value, datetime):
            return value.replace(tzinfo=None) if value.date() >= _FIRST_DAY else self._text(to_text(value))
        return value if isinstance(value, date) and value >= _FIRST_DAY else self._text(to_text(value))

    def _text(self, text: str) -> Any:
        text = _LOOKS_ESCAPED.sub("_x005F_", _NOT_IN_XML.sub("\ufffd", text))
        if len(encoded := text.encode("utf-16-le")) > _MOST_UTF16_BYTES:
            text, self.cut = encoded[: _MOST_UTF16_BYTES - 2].decode("utf-16-le", "ignore") + "…", self.cut + 1
        cell = WriteOnlyCell(self._sheet, text)
        cell.data_type = "s"  # or `=A1` would be a formula, and `#N/A` an error
        return cell
