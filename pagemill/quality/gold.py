"""Reads a dataset's labels."""

import os
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urljoin

from pagemill.errors import UsageError
from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import Project, suggestion
from pagemill.quality.cells import Doubts, alternatives, as_text, is_blank, read_column
from pagemill.quality.shapes import Shape
from pagemill.sources.locations import public_name

_NAMING_COLUMNS = {
    "extract": ("file", "url", "page"),
    "ocr": ("file", "url", "page"),
    "answer": ("file", "url", "page", "question_id", "question"),
}
_TASK_OF_THRESHOLD = {"min_anls": "answer", "min_exact_match": "answer", "max_cer": "ocr"}
_ANSWER_ALIASES = {"answers": "answer", "image": "file"}
_MOST_NOTES = 20


@dataclass(frozen=True, slots=True)
class Label:
    """One row of the gold file."""

    values: dict[str, list[Any]]  # for each field, the values that count as right
    names: dict[str, str] = field(default_factory=dict)  # what it says of its item, by naming column
    paths: tuple[str, ...] = ()  # the spellings that its file may have in `source`
    line: int = 0

    def __str__(self) -> str:
        return f"line {self.line} ({', '.join(self.names.values()) or 'it names no item'})"


@dataclass(frozen=True)
class Gold:
    name: str  # as the project file writes it, less any credentials
    labels: list[Label]
    fields: list[str]
    notes: list[str]


def check_gold(project: Project, name: str) -> list[str]:
    """Raises UsageError for labels or thresholds that could not be used. Returns the notes on the gold file."""
    dataset = project.dataset(name)
    thresholds = [key for key in _TASK_OF_THRESHOLD if getattr(dataset, key) is not None]
    for key in thresholds:
        if dataset.task != _TASK_OF_THRESHOLD[key]:
            raise UsageError(f"`{key}` in dataset {name} is for task {_TASK_OF_THRESHOLD[key]}, so remove it.")
    gold = load_gold(project, name)
    if gold is None:
        if dataset.task != "answer" and (needs := ["min_accuracy"] * bool(dataset.min_accuracy) + thresholds):
            raise UsageError(f"`{needs[0]}` in dataset {name} needs labels, so name a file of them in `gold`.")
        return []
    for wanted in dataset.min_accuracy:
        if wanted not in gold.fields:
            advice = suggestion(wanted, gold.fields)
            raise UsageError(f"`min_accuracy` names `{wanted}`, which is no field labelled in {gold.name}; {advice}")
    return gold.notes


def load_gold(project: Project, name: str) -> Gold | None:
    dataset = project.dataset(name)
    if dataset.gold is None:
        return None
    path, shown = project.locate(dataset.gold), public_name(dataset.gold)
    lines, rows = _read(dataset, path)
    headers = list(dict.fromkeys(header for row in rows for header in row))
    naming, fields = _sort_headers(dataset, headers, public_name(path))
    notes = []
    if ignored := [header for header in headers if header not in (*naming, *fields)]:
        notes.append(f"{shown}: these columns are no fields, so they are ignored: {', '.join(ignored)}.")
    columns = {}
    for one in fields:
        columns[one], doubts = _read_field(dataset, one, [row.get(one) for row in rows])
        notes += [f"{shown}, line {lines[index]}, {one}: {doubt}." for index, doubt in doubts]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{shown} has {len(notes) - _MOST_NOTES:,} more such cells."]
    labels = []
    for index, row in enumerate(rows):
        if values := {one: column[index] for one, column in columns.items() if column[index]}:
            names = {key: as_text(row[key]) for key in naming if not is_blank(row.get(key))}
            labels.append(Label(values, names, _paths(public_name(path), names.get("file")), lines[index]))
    return Gold(shown, labels, fields, notes)


def _read(dataset: DatasetSettings, path: str) -> tuple[list[int], list[dict[str, Any]]]:
    from pagemill.sources.tabular import read_rows

    if "://" not in path and not os.path.isfile(path):
        raise UsageError(f"The gold file {public_name(path)} does not exist; check `gold` in the project file.")
    aliases = _ANSWER_ALIASES if dataset.task == "answer" else {}
    if not (found := list(read_rows(path, [*_NAMING_COLUMNS[dataset.task], *_fields(dataset), *aliases]))):
        raise UsageError(f"The gold file {public_name(path)} has no rows; add labels, or remove `gold`.")
    return [line for line, _ in found], [{aliases.get(key, key): row[key] for key in row} for _, row in found]


def _holders(dataset: DatasetSettings) -> list[Shape]:
    """The objects whose properties are fields: an element of records_from, then the whole reply."""
    root = Shape.of(dataset.json_schema or {})
    return [root.child(dataset.records_from).child(0), root] if dataset.records_from else [root]


def _shapes(dataset: DatasetSettings) -> dict[str, Shape]:
    """Every field that can be labelled. A nested one has a dotted name."""
    shapes: dict[str, Shape] = {}
    level = [("", holder) for holder in _holders(dataset)]
    for _depth in range(3):
        level = [(f"{path}{name}.", shape.child(name)) for path, shape in level for name in shape.properties][:5000]
        for path, shape in level:
            shapes.setdefault(path[:-1], shape)
    return shapes


def _fields(dataset: DatasetSettings) -> list[str]:
    return {"ocr": ["text"], "answer": ["answer"]}.get(dataset.task) or list(_shapes(dataset)) or ["name"]


def _sort_headers(dataset: DatasetSettings, headers: list[str], path: str) -> tuple[list[str], list[str]]:
    """The columns that name an item, and those that label it."""
    # The column that finds the item is not scored, and a schema's own `page` is a field.
    finder = "file" if "file" in headers else "url"
    fields = [name for name in _fields(dataset) if name in headers and name != finder]
    naming = [name for name in _NAMING_COLUMNS[dataset.task] if name in headers and name not in {"page"} & {*fields}]
    if not {*naming} - {"page"}:
        raise UsageError(f"The gold file {path} has no column `file` or `url`; add one that names each row's item.")
    if not fields:
        raise UsageError(f"The gold file {path} labels nothing; add a column such as `{_fields(dataset)[0]}`.")
    return naming, fields


def _read_field(dataset: DatasetSettings, name: str, cells: list[Any]) -> tuple[list[list[Any]], Doubts]:
    if dataset.task == "extract":
        return read_column(cells, _shapes(dataset)[name])
    if dataset.task == "ocr":  # A page may really read "[12]".
        cells = [cell if isinstance(cell, list) else [cell] for cell in cells]
    return [[as_text(value) for value in alternatives(cell)] for cell in cells], []


def _paths(gold_path: str, file: str | None) -> tuple[str, ...]:
    if file is None or "://" in file:
        return () if file is None else (file,)
    spellings = dict.fromkeys((file, file.replace("\\", "/")))
    if "://" in gold_path:
        scheme, _, rest = gold_path.partition("://")
        return tuple(scheme + urljoin(f"http://{rest}", one).removeprefix("http") for one in spellings)
    joined = [os.path.join(os.path.dirname(gold_path), one) for one in spellings]
    return tuple(dict.fromkeys(spell(one) for one in joined for spell in (os.path.abspath, os.path.realpath)))
