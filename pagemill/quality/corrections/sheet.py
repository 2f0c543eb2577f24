"""A file of corrections as verdicts: all of them, or none."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path as File
from typing import Any

from pagemill.errors import UsageError
from pagemill.quality.corrections.cells import Cell, read_cells, spelled
from pagemill.quality.corrections.fields import Fields, Refused
from pagemill.quality.corrections.giving import Judging, judgings
from pagemill.quality.corrections.log import Verdict
from pagemill.sources.locations import public_name
from pagemill.sources.table import find_column
from pagemill.sources.tabular import read_rows
from pagemill.store.dataset import DatasetStore
from pagemill.tasks.schema.text import Path, brief
from pagemill.tasks.values.labels import as_text, is_blank
from pagemill.text import counted

_COLUMNS = {"id": ("id", "_id"), "field": ("field",), "value": ("value",), "index": ("index", "_index")}
_MOST_ROWS = 1_000_000
_MOST_FAULTS_SHOWN = 20
_KEPT_AS_TEXT = re.compile(r"""="(.*)"|'([=+\-@].*|\d+)""", re.DOTALL)  # as spreadsheets and our own exports do it
_ROUNDED = re.compile(r"\d([.,]\d+)?E\+\d\d")


@dataclass(frozen=True, slots=True)
class _Line:
    number: int
    id: str
    index: Any
    field: str
    given: Any


@dataclass(frozen=True)
class Sheet:
    verdicts: list[Verdict]
    rows: int


class _Faults:
    def __init__(self, name: str) -> None:
        self._name, self._found = name, dict[int, str]()
        self.unit = "row" if _is_workbook(name) else "line"

    @contextmanager
    def at(self, number: int) -> Iterator[None]:
        try:
            yield
        except Refused as refusal:
            self._found.setdefault(number, f"{self._name}, {self.unit} {number}: {refusal.sentence}")

    def stop_if_any(self) -> None:
        if self._found:
            shown = [self._found[number] for number in sorted(self._found)[:_MOST_FAULTS_SHOWN]]
            raise UsageError("\n".join([*shown, f"Nothing was applied: mend {counted(len(self._found), self.unit)}."]))


def read_sheet(
    file: str, fields: Fields, store: DatasetStore, partitions_of: Callable[[list[str]], dict[str, str]]
) -> Sheet:
    """A row that repeats a standing verdict gives none, so a file can be taken again after it has grown."""
    faults = _Faults(public_name(file))
    if not (lines := list(_lines(file, faults))):
        faults.stop_if_any()
        raise UsageError(f"{public_name(file)} holds no corrections; give rows under the columns id, field and value.")
    keys, ids = partitions_of(sorted({line.id for line in lines})), defaultdict(list)
    for id_, key in keys.items():
        ids[key].append(id_)
    items = {id_: one for key in ids for id_, one in judgings(fields, store, key, ids[key]).items()}
    placed: list[tuple[_Line, Judging, Cell]] = []
    for line in lines:
        with faults.at(line.number):
            if line.id not in items:
                raise Refused(f"`{store.name}` has no item with the id `{brief(line.id, 60)}`")
            path = items[line.id].path(_index(line.index), line.field)
            placed.append((line, items[line.id], _cell(line.given, path, items[line.id].value(path), file)))
    wanted: dict[tuple[str, Path], tuple[_Line, Any]] = {}
    for (line, _, cell), value in zip(placed, read_cells(fields, [cell for *_, cell in placed]), strict=True):
        with faults.at(line.number):
            if isinstance(value, Refused):
                raise value
            other, given = wanted.get((line.id, cell.path), (None, cell.standing))
            same = partial(fields.same, cell.path)
            # A value that all records share is listed with each, and a person changes only one of them.
            if same(given, cell.standing):
                wanted[line.id, cell.path] = line, value
            elif other and not (same(value, given) or same(value, cell.standing)):
                raise Refused(f"{faults.unit} {other.number} gives `{line.field}` another value; keep one")
    _give(items, wanted, faults)
    faults.stop_if_any()
    return Sheet([verdict for item in items.values() for verdict in item.new], len(lines))


def _give(items: dict[str, Judging], wanted: dict[tuple[str, Path], tuple[_Line, Any]], faults: _Faults) -> None:
    """The schema judges an item's corrections together, as it may tie one field to another."""
    lines = defaultdict(list)
    for (id_, path), (line, value) in sorted(wanted.items(), key=lambda pair: len(pair[0][1])):
        item = items[id_]
        if item.was_given(path, value) and not item.fields.same(path, item.value(path), value):
            continue
        with faults.at(line.number):
            if value is None and item.value(path) is not None and not item.may_lack(path):
                raise Refused(f"the value is empty, and the schema requires `{line.field}`")
            if not ((one := item.standing(path)) and one.settles and item.fields.same(path, item.value(path), value)):
                lines[id_].append((line, item.give(path, value)))
    for id_, given in lines.items():
        if problem := items[id_].misfit():
            alone = [(line, cause) for line, verdict in given if (cause := items[id_].misfit(verdict))]
            for line, cause in alone or [(given[0][0], problem)]:
                with faults.at(line.number):
                    raise Refused(cause)


def _is_workbook(file: str) -> bool:
    return file.lower().endswith((".xlsx", ".xlsm"))


def _is_json(file: str) -> bool:
    return file.lower().endswith((".json", ".jsonl", ".ndjson"))


def _lines(file: str, faults: _Faults) -> Iterator[_Line]:
    if _is_workbook(file) and File(file).is_file():
        from pagemill.quality.corrections.workbook import workbook_rows

        rows = workbook_rows(File(file), ["field", "value"])
    else:
        rows = read_rows(file, [name for names in _COLUMNS.values() for name in names])
    for count, (number, row) in enumerate(rows, 1):
        if count > _MOST_ROWS:
            raise UsageError(f"{public_name(file)} has more than {_MOST_ROWS:,} rows; split it.")
        names = {column: find_column(row, spellings) for column, spellings in _COLUMNS.items()}
        if missing := [column for column in ("id", "field", "value") if names[column] is None]:
            where = f"{public_name(file)}, " + (f"line {number}" if _is_json(file) else "header")
            raise UsageError(f"{where}: there is no `{missing[0]}`; each correction has an id, a field and a value.")
        id_, field, given, index = (row.get(name or "") for name in names.values())
        # The review table has rows on a whole page or document, with no value to correct.
        if not (is_blank(given) and (is_blank(field) or (field == "markdown" and row.get("reason")))):
            with faults.at(number):
                if is_blank(id_) or is_blank(field):
                    raise Refused(f"the `{'id' if is_blank(id_) else 'field'}` is empty")
                yield _Line(number, _unwrapped(as_text(id_)).lower(), index, as_text(field), given)


def _unwrapped(text: str) -> str:
    wrapped = _KEPT_AS_TEXT.fullmatch(text.strip())
    return (wrapped[1] or wrapped[2] or "") if wrapped else text


def _index(cell: Any) -> int | None:
    if is_blank(cell):
        return None
    if not (whole := re.fullmatch(r"(\d{1,9})([.,]0{1,2})?", _unwrapped(as_text(cell)))):
        raise Refused(f"the index `{brief(as_text(cell), 60)}` is no whole number from 0")
    return int(whole[1])


def _cell(given: Any, path: Path, standing: Any, file: str) -> Cell:
    if _is_json(file) or is_blank(given):
        return Cell(given, path, standing)
    text = as_text(given)
    if isinstance(standing, str) and text != standing:
        lost_zeros = standing.isdigit() and text == standing.lstrip("0")
        if lost_zeros or (_ROUNDED.fullmatch(text) and standing.isdigit()):
            raise Refused(f"a spreadsheet seems to have made `{spelled(standing)}` into `{text}`; begin it with a '")
    return Cell(_unwrapped(given) if isinstance(given, str) else given, path, standing)
