"""A record as flat fields, and back. A list of records has one field for each column."""

from bisect import bisect_right
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from pagemill.templates.forms import alike
from pagemill.templates.rules import Found

Path = tuple[str, ...]
EACH = "\x00"  # the step of a path into every record of a list


def name_of(path: Path) -> str:
    return "".join("[]" if step == EACH else f".{step}" for step in path).lstrip(".") or "(the whole reply)"


def field_at(path: Sequence[str | int]) -> Path:
    """The field that holds the value at a path of a reply."""
    return tuple(EACH if isinstance(step, int) else step for step in (path[:-1] if isinstance(path[-1], int) else path))


def _is_blank(value: Any) -> bool:
    return value is None or value in ([], {}) or (isinstance(value, str) and not value.strip())


def _is_table(value: Any, path: Path) -> bool:
    return isinstance(value, list) and EACH not in path and all(isinstance(one, dict) for one in value)


def _leaves(value: Any, path: Path = ()) -> Iterator[tuple[Path, Any]]:
    if _is_blank(value) or not (isinstance(value, dict) or _is_table(value, path)):
        yield path, value
    elif isinstance(value, dict):
        for key, child in value.items():
            yield from _leaves(child, (*path, key))
    else:
        for record in value:
            yield from _leaves(record, (*path, EACH))


def fields_of(value: Any, path: Path = ()) -> dict[Path, Any]:
    """Those that are not blank. A column has None for a record that lacks it."""
    if _is_blank(value):
        return {}
    if isinstance(value, dict):
        return {at: leaf for key, child in value.items() for at, leaf in fields_of(child, (*path, key)).items()}
    if not _is_table(value, path):
        return {path: value}
    records = [fields_of(record, (*path, EACH)) for record in value]
    return {at: [record.get(at) for record in records] for at in dict.fromkeys(at for one in records for at in one)}


def differing(one: Any, other: Any) -> list[Path]:
    ours, theirs = fields_of(one), fields_of(other)
    return [path for path in ours | theirs if not alike(ours.get(path), theirs.get(path))]


def with_field(record: Any, path: Path, value: Any) -> Any:
    if not path:
        return value
    holder = record if isinstance(record, dict) else {}
    return holder | {path[0]: with_field(holder.get(path[0]), path[1:], value)}


def blanks_in(records: list[Any]) -> list[tuple[Path, Any]]:
    """What the model writes for a field that a page lacks, if it writes anything. Outer fields come first."""
    written = Counter((path, repr(leaf)) for record in records for path, leaf in _leaves(record) if _is_blank(leaf))
    blanks = {"None": None, "[]": [], "{}": {}}
    commonest = {path: blanks.get(text, "") for (path, text), _ in reversed(written.most_common())}
    return sorted(commonest.items(), key=lambda pair: len(pair[0]))


def assembled(found: dict[Path, Found], blanks: list[tuple[Path, Any]]) -> Any:
    """Raises ValueError where the columns of a list do not line up."""
    root: dict[str, Any] = {}
    for path, one in found.items():
        if EACH not in path:
            _put(root, ("", *path), one.value)
    for table in dict.fromkeys(path[: path.index(EACH)] for path in found if EACH in path):
        columns = {
            path[len(table) + 1 :]: one for path, one in found.items() if path[: len(table) + 1] == (*table, EACH)
        }
        if records := _records(columns):
            _put(root, ("", *table), records)
    for path, blank in blanks:
        _fill(root, ("", *path), blank)
    return root.get("", {})


def _put(holder: dict[str, Any], path: Path, value: Any) -> None:
    for key in path[:-1]:
        if not isinstance(holder := holder.setdefault(key, {}), dict):
            raise ValueError(f"{key} is both a value and a record")
    holder[path[-1]] = value


def _fill(holder: Any, path: Path, blank: Any) -> None:
    if path[0] == EACH:
        for record in holder if isinstance(holder, list) and path[1:] else ():
            _fill(record, path[1:], blank)
    elif isinstance(holder, dict) and len(path) == 1:
        holder.setdefault(path[0], blank.copy() if isinstance(blank, list | dict) else blank)
    elif isinstance(holder, dict):
        _fill(holder.setdefault(path[0], [] if path[1] == EACH else {}), path[1:], blank)


def _records(columns: dict[Path, Found]) -> list[dict[str, Any]]:
    """The fullest column that comes first in the page says where each record begins."""
    placed = [one for one in columns.values() if one.spans]
    if not placed:
        return []
    lead = min(placed, key=lambda one: (-len(one.value), one.spans[0]))
    starts = [start for start, _ in lead.spans]
    records: list[dict[str, Any]] = [{} for _ in lead.value]
    for path, one in columns.items():
        values = one.value if one.spans else [one.value] * len(records)
        rows = [bisect_right(starts, start) - 1 for start, _ in one.spans]
        if len(one.spans) != len(values) or len(starts) != len(records):  # a constant, or several values in one span
            rows = list(range(len(records)))
        if len(set(rows)) != len(values) or -1 in rows:
            raise ValueError("its columns do not line up")
        for row, value in zip(rows, values, strict=True):
            _put(records[row], path, value)
    return records
