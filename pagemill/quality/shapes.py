"""What a JSON Schema says about one place in a value, through `$ref` and unions."""

from dataclasses import dataclass
from typing import Any
from urllib.parse import unquote


@dataclass(frozen=True, slots=True)
class Shape:
    root: dict[str, Any]
    nodes: list[dict[str, Any]]  # every subschema that may apply here

    @classmethod
    def of(cls, schema: dict[str, Any]) -> "Shape":
        return cls(schema, _expand(schema, [schema]))

    def child(self, key: str | int) -> "Shape":
        """The shape of a property, or of an array's element."""
        return Shape(self.root, _expand(self.root, [_subschema(node, key) for node in self.nodes]))

    @property
    def properties(self) -> list[str]:
        return list(dict.fromkeys(name for node in self.nodes for name in node.get("properties", ())))

    @property
    def types(self) -> set[str]:
        named = (node.get("type", ()) for node in self.nodes)
        return {name for names in named for name in ([names] if isinstance(names, str) else names)}

    @property
    def formats(self) -> set[str]:
        return {node["format"] for node in self.nodes if "format" in node}

    @property
    def inferred(self) -> bool:
        return any(node.get("x-inferred") is True for node in self.nodes)

    def offers(self, value: Any) -> bool:
        """Whether the schema itself names this value, in an `enum` or a `const`."""
        return any(value in node.get("enum", ()) or value == node.get("const") for node in self.nodes)


def _subschema(node: dict[str, Any], key: str | int) -> Any:
    if isinstance(key, str):
        return node.get("properties", {}).get(key, node.get("additionalProperties"))
    items = node.get("items")
    places = items if isinstance(items, list) else node.get("prefixItems", ())
    return places[key] if key < len(places) else items


def _follow(root: dict[str, Any], reference: str) -> Any:
    pointer = unquote(reference.partition("#")[2])
    if pointer and not pointer.startswith("/"):
        definitions = (root.get("definitions", {}) | root.get("$defs", {})).values()
        return next((node for node in definitions if isinstance(node, dict) and node.get("$anchor") == pointer), None)
    node: Any = root
    for step in pointer.split("/")[1:]:
        children = {str(index): child for index, child in enumerate(node)} if isinstance(node, list) else node
        node = children.get(step.replace("~1", "/").replace("~0", "~")) if isinstance(children, dict) else None
    return node


def _expand(root: dict[str, Any], pending: list[Any]) -> list[dict[str, Any]]:
    seen: dict[int, dict[str, Any]] = {}
    for node in pending:
        if isinstance(node, dict) and id(node) not in seen:
            seen[id(node)] = node
            if "$ref" in node:
                pending.append(_follow(root, node["$ref"]))
            pending += (*node.get("allOf", ()), *node.get("anyOf", ()), *node.get("oneOf", ()))
    return list(seen.values())
