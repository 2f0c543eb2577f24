"""A value has two names: its path in the model's reply, and its record's `index` with a `field` of that record."""

from typing import Any

from pagemill.project.model import suggestion
from pagemill.tasks.base import ModelTask
from pagemill.tasks.schema.cells import arrow_value
from pagemill.tasks.schema.check import analyse
from pagemill.tasks.schema.places import Place
from pagemill.tasks.schema.record import RecordSchema
from pagemill.tasks.schema.shape import Kind, Shape
from pagemill.tasks.schema.text import Misfit, Path, brief
from pagemill.tasks.values.paths import spell


class Refused(Exception):
    """Its text says why, and ends a sentence."""

    @property
    def sentence(self) -> str:
        return str(self) if str(self).endswith("?") else f"{self}."


def value_at(value: Any, path: Path) -> Any:
    for step in path:
        if isinstance(step, int):
            value = value[step] if isinstance(value, list) and step < len(value) else None
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


class Fields:
    """Of one dataset's records."""

    def __init__(self, task: ModelTask) -> None:
        self.task, self._list = task, task.settings.records_from
        schema = task.settings.json_schema or {"type": "string"}
        analysis = analyse(schema, self._list, task.settings.decimals)
        self.schema = RecordSchema(schema, self._list, decimals=task.settings.decimals)
        self._shape, self._place = analysis.shape, Place.of(schema)
        self._own = {
            column.name if column.key else task.value_name: (column.key,) if column.key else ()
            for column in analysis.layout.own
        }
        self.shared = {column.name: (column.key or "",) for column in analysis.layout.shared}
        self.columns = [*self._own, *self.shared]

    def count(self, value: Any) -> int:
        """The number of records in a reply."""
        return len(value_at(value, (self._list,)) or ()) if self._list else 1

    def is_shared(self, path: Path) -> bool:
        """Whether it stands beside the list of `records_from`, and so in each record."""
        return bool(self._list) and path[:1] != (self._list,)

    def name(self, path: Path) -> tuple[int, str]:
        """The index and the field. A value that all records share has the index 0."""
        index, columns = 0, self.shared if self.is_shared(path) else self._own
        if self._list and not self.is_shared(path):
            index, path = int(path[1]), path[2:]
        for column, start in columns.items():
            if path[: len(start)] == start:
                return index, spell((column, *path[len(start) :]))
        return index, spell(path)

    def path(self, value: Any, index: int | None, field: str) -> Path:
        """In this reply. With `records_from: lines`, `lines[2].amount` is also the `amount` of record 2."""
        if self._list and field.startswith(f"{self._list}[") and self._list not in self._own:
            path = self._steps(value, (), field)
            if len(path) == 2 and () not in self._own.values():
                raise Refused(f"`{field}` is a whole record, so name one of its fields")
            if index not in (None, path[1]):
                raise Refused(f"`{field}` is not in record {index}")
            return path
        column, rest = _begins_with(field, self.columns)
        count = self.count(value)
        if (index or 0) >= count:
            raise Refused(f"the item has no record {index or 0}; it has {count}, counted from 0")
        if column in self.shared:
            return self._steps(value, self.shared[column], rest)
        if index is None and count > 1:
            raise Refused(f"the item has {count} records, so give the `index` of the one you mean")
        return self._steps(value, (*((self._list, index or 0) if self._list else ()), *self._own[column]), rest)

    def _steps(self, value: Any, path: Path, rest: str) -> Path:
        while rest:
            shape, held = self.shape(path), value_at(value, path)
            number, closed, after = rest[1:].partition("]")
            if rest[0] == "[" and closed and number.isdecimal() and len(number) < 10:
                if not isinstance(held, list) or int(number) >= len(held):
                    raise Refused(f"`{spell(path)}` has no element {number}; to add one, give the whole list")
                path, rest = (*path, int(number)), after
            else:
                known = [*(shape.properties if shape else ()), *(held if isinstance(held, dict) else ())]
                if not known:
                    raise Refused(f"`{spell(path)}` has no part `{brief(rest, 60)}`")
                name, rest = _begins_with(rest.removeprefix("."), known)
                path = (*path, name)
        return path

    def shape(self, path: Path) -> Shape | None:
        """None where no column holds it."""
        shape = self._shape
        for step in path:
            if shape.kind is Kind.JSON:
                break
            inner = shape.item if isinstance(step, int) else shape.properties.get(step)
            if inner is None:
                is_open = shape.kind is Kind.OBJECT and (shape.has_other_keys or not shape.properties)
                return Shape(Kind.JSON) if is_open else None
            shape = inner
        return shape

    def same(self, path: Path, first: Any, second: Any) -> bool:
        """Whether they give one cell, as the decimals "3.50" and 3.5 do."""
        if first == second:
            return isinstance(first, bool) == isinstance(second, bool)
        shape = self.shape(path)
        try:
            return shape is not None and arrow_value(shape, first, path) == arrow_value(shape, second, path)
        except Misfit:
            return False

    def choices(self, path: Path) -> list[Any]:
        """The values that an `enum` offers there."""
        return [one for node in self.place(path).nodes for one in node.get("enum", ()) if one is not None]

    def place(self, path: Path) -> Place:
        place = self._place
        for step in path:
            place = place.child(step)
        return place


def _begins_with(field: str, names: list[str]) -> tuple[str, str]:
    """The name and the rest. A name may itself hold a dot or a bracket."""
    for fold in (str, lambda text: text.lower().replace(" ", "_")):
        for name in sorted(names, key=len, reverse=True):
            if fold(field[: len(name)]) == fold(name) and field[len(name) :][:1] in ("", ".", "["):
                return name, field[len(name) :]
    raise Refused(f"there is no field `{brief(field, 60)}`; {suggestion(field, names).rstrip('.')}")
