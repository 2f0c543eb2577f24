"""What a JSON Schema says about one place in a value, through `$ref` and unions."""

import json
from dataclasses import dataclass
from functools import lru_cache
from typing import Any

from pagemill.tasks.schema.document import Document


@dataclass(frozen=True, slots=True)
class Place:
    document: Document
    nodes: list[dict[str, Any]]  # every subschema that may apply here

    @classmethod
    def of(cls, schema: dict[str, Any]) -> "Place":
        return _root_place(json.dumps(schema, default=str))

    @classmethod
    def root_of(cls, document: Document) -> "Place":
        return cls(document, _expand(document, [document.root]))

    def child(self, key: str | int) -> "Place":
        """The place of a property, or of an array's element."""
        return Place(self.document, _expand(self.document, [_subschema(node, key) for node in self.nodes]))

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

    def says(self, keyword: str) -> bool:
        return any(node.get(keyword) for node in self.nodes)

    def offers(self, value: Any) -> bool:
        """Whether the schema itself names this value, in an `enum` or a `const`."""
        return any(value in node.get("enum", ()) or value == node.get("const") for node in self.nodes)


def _subschema(node: dict[str, Any], key: str | int) -> Any:
    if isinstance(key, str):
        return node.get("properties", {}).get(key, node.get("additionalProperties"))
    items = node.get("items")
    places = items if isinstance(items, list) else node.get("prefixItems", ())
    return places[key] if key < len(places) else items


@lru_cache(maxsize=32)
def _root_place(schema: str) -> Place:
    return Place.root_of(Document(json.loads(schema)))


def _expand(document: Document, pending: list[Any]) -> list[dict[str, Any]]:
    seen: dict[int, dict[str, Any]] = {}
    for node in pending:
        if isinstance(node, dict) and id(node) not in seen:
            seen[id(node)] = node
            pending += (document.target(node), *node.get("allOf", ()), *node.get("anyOf", ()), *node.get("oneOf", ()))
    return list(seen.values())
