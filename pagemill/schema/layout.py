"""Which columns a record has, and where in a reply each one's value stands."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any

from pagemill.errors import UsageError
from pagemill.schema.shape import Kind, Shape, is_struct
from pagemill.schema.text import brief, place, storable

Path = tuple[str | int, ...]
# The names of tables.columns.RECORD_HEAD, which would cost every command an import of pyarrow.
RESERVED = (
    *("_id", "_index", "_capture_id", "_page", "_source", "_url"),
    *("_fetched_at", "_extracted_at", "_model", "_input_truncated", "_incomplete"),
)
_WHOLE = "value"


@dataclass(frozen=True)
class Column:
    name: str
    shape: Shape
    key: str | None  # None is the whole element
    in_parent: bool = False  # beside the list of records, and not in its element


class Layout:
    def __init__(self, root: Shape, records_from: str | None) -> None:
        self._records_from = records_from
        element = root if records_from is None else _element(root, records_from)
        self.columns = [Column(name, shape, name) for name, shape in element.properties.items()]
        self.columns = self.columns or [Column(_WHOLE, element, None)]
        if records_from is not None:
            taken = {column.name.lower() for column in self.columns}
            self.columns += [
                Column(f"parent_{name}" if name.lower() in taken else name, shape, name, in_parent=True)
                for name, shape in root.properties.items()
                if name != records_from
            ]
        _check_names([(column.name, column.shape) for column in self.columns], (), RESERVED)

    def cells(self, value: Any) -> Iterator[list[tuple[Column, Any, Path]]]:
        """For each row: its columns, with their values and their paths in the reply."""
        if self._records_from is None:
            elements: list[tuple[Path, Any]] = [((), value)]
        else:
            listed = _get(value, self._records_from) or []
            elements = [((self._records_from, index), element) for index, element in enumerate(listed)]
        for path, element in elements:
            yield [
                _cell(column, value, ()) if column.in_parent else _cell(column, element, path)
                for column in self.columns
            ]


def _get(holder: Any, key: str) -> Any:
    return holder.get(key) if isinstance(holder, dict) else None


def _cell(column: Column, holder: Any, path: Path) -> tuple[Column, Any, Path]:
    return (column, holder, path) if column.key is None else (column, _get(holder, column.key), (*path, column.key))


def _element(root: Shape, records_from: str) -> Shape:
    if (listed := root.properties.get(records_from)) and listed.item:
        return listed.item
    arrays = [f"`{name}`" for name, shape in root.properties.items() if shape.kind is Kind.LIST]
    advice = f"choose from {brief(', '.join(arrays))}" if arrays else "add one, or remove `records_from`"
    raise UsageError(
        f"`records_from` names {place([records_from])}, which is no array property of the schema; {advice}."
    )


def _check_names(named: Iterable[tuple[str, Shape]], path: Path, reserved: tuple[str, ...] = ()) -> None:
    seen: dict[str, str] = {}
    for name, shape in named:
        here = (*path, name)
        if not name or storable(name) != name:
            raise UsageError(f"The schema has a property under {place(path)} whose name no column can have; rename it.")
        if name.lower() in reserved:
            raise UsageError(
                f"The schema's property {place(here)} has the name of a column that Pagemill adds; rename it."
            )
        if name.lower() in seen:
            other = place((*path, seen[name.lower()]))
            raise UsageError(f"The schema's properties {other} and {place(here)} are one name in SQL; rename one.")
        seen[name.lower()] = name
        while shape.item:
            shape = shape.item
        if is_struct(shape):
            _check_names(shape.properties.items(), here)
