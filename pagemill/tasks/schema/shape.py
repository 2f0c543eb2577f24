"""The column type that a relaxed schema asks for."""

from dataclasses import dataclass, field, replace
from enum import Enum, auto
from functools import cached_property, reduce
from typing import Any

_MAX_NODES = 5_000
_DEPTHS = (16, 8, 6, 4, 3, 2, 1)


class Kind(Enum):
    NULL = auto()
    BOOLEAN = auto()
    INTEGER = auto()
    NUMBER = auto()
    DECIMAL = auto()
    STRING = auto()
    DATE = auto()
    DATE_TIME = auto()
    LIST = auto()
    OBJECT = auto()
    JSON = auto()


@dataclass(frozen=True)
class Shape:
    kind: Kind
    properties: dict[str, "Shape"] = field(default_factory=dict)
    item: "Shape | None" = None
    description: str = ""
    has_other_keys: bool = False  # an object whose keys are not all named
    max_items: int | None = None

    @cached_property
    def has_decimals(self) -> bool:
        inner = [*self.properties.values(), *filter(None, [self.item])]
        return self.kind is Kind.DECIMAL or any(one.has_decimals for one in inner)


JSON = Shape(Kind.JSON)
_NULL = Shape(Kind.NULL)
_KINDS = {"null": Kind.NULL, "boolean": Kind.BOOLEAN, "integer": Kind.INTEGER, "number": Kind.NUMBER}
_FORMATS = {"date": Kind.DATE, "date-time": Kind.DATE_TIME}
_PYTHON_TYPES = {type(None): "null", bool: "boolean", int: "integer", float: "number", str: "string"}
_WIDER = {Kind.NUMBER: {Kind.INTEGER, Kind.NUMBER}, Kind.STRING: {Kind.STRING, Kind.DATE, Kind.DATE_TIME}}


class _TooWide(Exception):
    pass


def shape_of(relaxed: dict[str, Any], decimals: bool = True) -> Shape:
    """Shared definitions can multiply into millions of columns. Then the deeper levels become JSON text."""
    for depth in _DEPTHS:
        try:
            return _Reader(relaxed, decimals and "title" in relaxed).shape(relaxed, depth, ())
        except _TooWide:
            continue
    return JSON


class _Reader:
    def __init__(self, root: dict[str, Any], decimals: bool) -> None:
        self._decimals = decimals
        self._root = {key: value for key, value in root.items() if key not in ("$defs", "title", "description")}
        self._definitions = root.get("$defs", {})
        self._visits = 0

    def shape(self, node: dict[str, Any], depth: int, trail: tuple[str, ...], titled: bool = False) -> Shape:
        """`titled` says that the property which it is a part of has a title, as Pydantic gives each."""
        titled |= "title" in node
        self._visits += 1
        if self._visits > _MAX_NODES:
            raise _TooWide
        if "$ref" in node:
            name = node["$ref"].rpartition("/")[2]
            target = self._definitions[name]
            is_recursive = name in trail or target == self._root
            options = [JSON if is_recursive else self.shape(target, depth, (*trail, name))]
        elif self._decimals and titled and _is_decimal(node.get("anyOf", [])):
            options = [Shape(Kind.DECIMAL)]
        elif "anyOf" in node:
            options = [self.shape(option, depth, trail, titled) for option in node["anyOf"]]
        else:
            options = [self._typed(kind, node, depth, trail, titled) for kind in _types(node)]
        shape = reduce(_either, options)
        return replace(shape, description=node.get("description") or shape.description or node.get("title", ""))

    def _typed(self, kind: str | None, node: dict[str, Any], depth: int, trail: tuple[str, ...], titled: bool) -> Shape:
        if kind == "string":
            return Shape(_FORMATS.get(node.get("format", ""), Kind.STRING))
        if kind == "object" and depth:
            properties = {name: self.shape(sub, depth - 1, trail) for name, sub in node.get("properties", {}).items()}
            return Shape(Kind.OBJECT, properties, has_other_keys=isinstance(node.get("additionalProperties"), dict))
        if kind == "array" and depth:
            leading, rest, limit = node.get("prefixItems", []), node.get("items", {}), node.get("maxItems")
            if rest is False or (leading and limit is not None and limit <= len(leading)):
                items, limit = leading, len(leading)
            else:
                items = [*leading, rest]
            item = reduce(_either, (self.shape(sub, depth - 1, trail, titled) for sub in items))
            return Shape(Kind.LIST, item=item, max_items=None if limit is None else int(limit))
        return Shape(_KINDS.get(kind or "", Kind.JSON))


def _is_decimal(options: list[dict[str, Any]]) -> bool:
    """Whether these alternatives are those that Pydantic writes for a `Decimal`."""
    plain = all(option.keys().isdisjoint(("enum", "const", "format", "title", "description")) for option in options)
    return plain and [option.get("type") for option in options] in (["number", "string"], ["number", "string", "null"])


def _types(node: dict[str, Any]) -> list[str | None]:
    declared = node.get("type")
    values = [node["const"]] if "const" in node else node.get("enum")
    if values and not isinstance(declared, str):
        return [_PYTHON_TYPES.get(type(value)) for value in values]
    return declared if isinstance(declared, list) else [declared]


def _either(first: Shape, second: Shape) -> Shape:
    """The narrowest shape that holds both."""
    if Kind.NULL in (first.kind, second.kind):
        return second if first.kind is Kind.NULL else first
    if first.kind is not second.kind:
        return Shape(next((wide for wide, kinds in _WIDER.items() if {first.kind, second.kind} <= kinds), Kind.JSON))
    if first.item and second.item:
        limit = first.max_items and second.max_items and max(first.max_items, second.max_items)
        return replace(first, item=_either(first.item, second.item), max_items=limit or None)
    if first.kind is Kind.OBJECT and not (first.properties and second.properties):
        return replace(first if first.properties else second, has_other_keys=True)
    names = first.properties | second.properties
    properties = {
        name: _either(first.properties.get(name, _NULL), second.properties.get(name, _NULL)) for name in names
    }
    return replace(first, properties=properties, has_other_keys=first.has_other_keys or second.has_other_keys)


def is_struct(shape: Shape) -> bool:
    """Parquet has no struct without fields, and a struct would drop the keys that the schema does not name."""
    return bool(shape.properties) and not shape.has_other_keys
