"""Which columns a record has, and where in a reply each one's value stands."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pagemill.errors import UsageError
from pagemill.tasks.schema.shape import Kind, Shape, is_struct
from pagemill.tasks.schema.text import Misfit, Path, brief, place, storable

# The names of tables.columns.RECORD_HEAD, which would cost every command an import of pyarrow.
RESERVED = (
    *("_id", "_index", "_capture_id", "_page", "_source", "_url"),
    *("_fetched_at", "_extracted_at", "_model", "_input_truncated", "_incomplete", "_corrected"),
)
_WHOLE = "value"


@dataclass(frozen=True)
class Column:
    name: str
    shape: Shape
    key: str | None  # None is the whole element

    def read(self, holder: Any, path: Path) -> tuple[Any, Path]:
        return (holder, path) if self.key is None else (_get(holder, self.key, path), (*path, self.key))


class Layout:
    """`own` columns come from an element, or the whole reply; `shared` ones stand beside the list of elements."""

    def __init__(self, root: Shape, records_from: str | None) -> None:
        self._records_from = records_from
        element = root if records_from is None else _element(root, records_from)
        self.own = [Column(name, shape, name) for name, shape in element.properties.items()]
        self.own = self.own or [Column(_WHOLE, element, None)]
        taken = {column.name.lower() for column in self.own}
        self.shared = [
            Column(f"parent_{name}" if name.lower() in taken else name, shape, name)
            for name, shape in root.properties.items()
            if records_from not in (None, name)
        ]
        self.columns = self.own + self.shared
        _check_names([(column.name, column.shape) for column in self.columns], (), RESERVED)

    def elements(self, value: Any) -> list[tuple[Any, Path]]:
        """What each row is made from, and its path in the reply."""
        if self._records_from is None:
            return [(value, ())]
        listed = _get(value, self._records_from, ())
        if not isinstance(listed, list | None):
            raise Misfit((self._records_from,), f"{listed!r} is not an array")
        return [(element, (self._records_from, index)) for index, element in enumerate(listed or ())]

    def record(self, reply: Any, whole: str) -> dict[str, Any]:
        """The one record of a reply, by its columns' names. `whole` names an element that is no object."""
        [(element, _)] = self.elements(reply)
        own = dict(element or {}) if self.own[0].key else {whole: element}
        return own | {column.name: reply.get(column.key) for column in self.shared}

    def columns_of(self, reply: Any, whole: str) -> dict[str, Any]:
        """That record, less the keys that have no column."""
        record = self.record(reply, whole)
        return {name: record.get(name) for name in (column.name if column.key else whole for column in self.columns)}

    def reply(self, record: dict[str, Any], whole: str) -> Any:
        """The way back from `record`."""
        shared = {column.name: column.key for column in self.shared}
        element = {key: record[key] for key in record if key not in shared} if self.own[0].key else record.get(whole)
        if self._records_from is None:
            return element
        return {key: record.get(name) for name, key in shared.items()} | {self._records_from: [element]}


def _get(holder: Any, key: str, path: Path) -> Any:
    if not isinstance(holder, dict | None):
        raise Misfit(path, f"{holder!r} is not an object")
    return None if holder is None else holder.get(key)


def _element(root: Shape, records_from: str) -> Shape:
    if (listed := root.properties.get(records_from)) and listed.item:
        return listed.item
    arrays = [f"`{name}`" for name, shape in root.properties.items() if shape.kind is Kind.LIST]
    advice = f"choose from {brief(', '.join(arrays))}" if arrays else "add one, or remove `records_from`"
    raise UsageError(
        f"`records_from` names {place((records_from,))}, which is no array property of the schema; {advice}."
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
