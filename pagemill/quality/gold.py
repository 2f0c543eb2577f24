"""Reads a dataset's labels."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any
from urllib.parse import urljoin

from pagemill.errors import UsageError
from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import Project, suggestion
from pagemill.sources.locations import public_name
from pagemill.tasks.registry import TASKS, model_task_of, task_of
from pagemill.tasks.scoring import Label, Scorer
from pagemill.tasks.values.labels import as_text, is_blank
from pagemill.tasks.values.paths import without_indexes

if TYPE_CHECKING:
    import pyarrow as pa

_MOST_NOTES = 20


@dataclass(frozen=True)
class Gold:
    name: str  # as the project file writes it, less any credentials
    labels: list[Label]
    fields: list[str]
    notes: list[str]


def check_gold(project: Project, name: str) -> list[str]:
    """Raises UsageError for labels or thresholds that could not be used. Returns the notes on the gold file."""
    dataset = project.dataset(name)
    scorer = task_of(dataset).scorer
    owners = {key: owner for owner, task in TASKS.items() for key in task.scorer_type.thresholds}
    thresholds = [key for key in owners if getattr(dataset, key) is not None]
    for key in thresholds:
        if key not in scorer.thresholds:
            raise UsageError(f"`{key}` in dataset {name} is for task {owners[key]}, so remove it.")
    _check_targets(dataset, name)
    gold = load_gold(project, name)
    if gold is None:
        needs = ["min_accuracy"] * bool(dataset.min_accuracy) + thresholds
        if needs and "answers" not in scorer.capture_columns:  # A table of questions may hold its own.
            raise UsageError(f"`{needs[0]}` in dataset {name} needs labels, so name a file of them in `gold`.")
        return []
    for wanted in dataset.min_accuracy:
        if wanted not in gold.fields:
            advice = suggestion(wanted, gold.fields)
            raise UsageError(f"`min_accuracy` names `{wanted}`, which is no field labelled in {gold.name}; {advice}")
    return gold.notes


def _check_targets(dataset: DatasetSettings, name: str) -> None:
    if dataset.target_accuracy and not dataset.asks_model:
        raise UsageError(f"`target_accuracy` in dataset {name} is for the values of records, and it has none.")
    if isinstance(dataset.target_accuracy, dict):
        fields = [field for column in model_task_of(dataset).record_columns() for field in _fields_in(column)]
        for wanted in dataset.target_accuracy:
            if without_indexes(wanted) not in fields:
                raise UsageError(f"`target_accuracy` names `{wanted}`, which is no field; {suggestion(wanted, fields)}")


def _fields_in(column: "pa.Field", within: str = "") -> Iterator[str]:
    """Such as `lines` and `lines.amount`."""
    kind = column.type
    while hasattr(kind, "value_type"):
        kind = kind.value_type
    yield within + column.name
    for place in range(kind.num_fields):
        yield from _fields_in(kind.field(place), f"{within}{column.name}.")


def load_gold(project: Project, name: str) -> Gold | None:
    dataset = project.dataset(name)
    if dataset.gold is None:
        return None
    path, shown = project.locate(dataset.gold), public_name(dataset.gold)
    scorer = task_of(dataset).scorer
    lines, rows = _read(scorer, path)
    headers = list(dict.fromkeys(header for row in rows for header in row))
    naming, fields = _sort_headers(scorer, headers, public_name(path))
    notes = []
    if ignored := [header for header in headers if header not in (*naming, *fields)]:
        notes.append(f"{shown}: these columns are no fields, so they are ignored: {', '.join(ignored)}.")
    columns = {}
    for one in fields:
        columns[one], doubts = scorer.read_labels(one, [row.get(one) for row in rows])
        notes += [f"{shown}, line {lines[index]}, {one}: {doubt}." for index, doubt in doubts]
    if len(notes) > _MOST_NOTES:
        notes[_MOST_NOTES:] = [f"{shown} has {len(notes) - _MOST_NOTES:,} more such cells."]
    labels = []
    for index, row in enumerate(rows):
        if values := {one: column[index] for one, column in columns.items() if column[index]}:
            names = {key: as_text(row[key]) for key in naming if not is_blank(row.get(key))}
            labels.append(Label(values, names, _paths(public_name(path), names.get("file")), lines[index]))
    return Gold(shown, labels, fields, notes)


def _read(scorer: Scorer, path: str) -> tuple[list[int], list[dict[str, Any]]]:
    from pagemill.sources.tabular import read_rows

    if "://" not in path and not os.path.isfile(path):
        raise UsageError(f"The gold file {public_name(path)} does not exist; check `gold` in the project file.")
    aliases = scorer.aliases
    if not (found := list(read_rows(path, [*scorer.naming_columns, *scorer.fields(), *aliases]))):
        raise UsageError(f"The gold file {public_name(path)} has no rows; add labels, or remove `gold`.")
    return [line for line, _ in found], [{aliases.get(key, key): row[key] for key in row} for _, row in found]


def _sort_headers(scorer: Scorer, headers: list[str], path: str) -> tuple[list[str], list[str]]:
    """The columns that name an item, and those that label it."""
    # The column that finds the item is not scored, and a schema's own `page` is a field.
    finder = "file" if "file" in headers else "url"
    fields = [name for name in scorer.fields() if name in headers and name != finder]
    naming = [name for name in scorer.naming_columns if name in headers and name not in {"page"} & {*fields}]
    if not {*naming} - {"page"}:
        raise UsageError(f"The gold file {path} has no column `file` or `url`; add one that names each row's item.")
    if not fields:
        raise UsageError(f"The gold file {path} labels nothing; add a column such as `{scorer.fields()[0]}`.")
    return naming, fields


def _paths(gold_path: str, file: str | None) -> tuple[str, ...]:
    if file is None or "://" in file:
        return () if file is None else (file,)
    spellings = dict.fromkeys((file, file.replace("\\", "/")))
    if "://" in gold_path:
        scheme, _, rest = gold_path.partition("://")
        return tuple(scheme + urljoin(f"http://{rest}", one).removeprefix("http") for one in spellings)
    joined = [os.path.join(os.path.dirname(gold_path), one) for one in spellings]
    return tuple(dict.fromkeys(spell(one) for one in joined for spell in (os.path.abspath, os.path.realpath)))
