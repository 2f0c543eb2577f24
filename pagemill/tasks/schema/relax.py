"""The part of a schema that a server's grammar can enforce.

Each node of the result is a `$ref` into `$defs`, an `anyOf`, or plain keywords, and never a mix: vLLM refuses some
keywords with a 400, and silently ignores `allOf`, `oneOf` and whatever stands beside an `anyOf` or a `$ref`.
"""

import re
from collections.abc import Iterable
from typing import Any

from pagemill.errors import UsageError
from pagemill.tasks.schema.document import Document, Node
from pagemill.tasks.schema.patterns import enforceable

_MAX_NODES = 20_000
_FORMATS = ("date", "date-time", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_NOTES = ("title", "description")
_CHOICES = ("anyOf", "oneOf")
_NO_RULE = {*_NOTES, "$ref", "$dynamicRef", "$recursiveRef", "allOf", "$defs", "definitions", "default", "examples"}
_LOWER = ("minimum", "exclusiveMinimum", "minLength", "minItems")
_UPPER = ("maximum", "exclusiveMaximum", "maxLength", "maxItems")
_IMPLIED_TYPES = {"properties": "object", "items": "array", "prefixItems": "array"}

_Parts = list[dict[str, Any]]  # schemas that all hold for one value


def relax(document: Document) -> dict[str, Any]:
    relaxer = _Relaxer(document)
    root = relaxer.node([document.root], inline=True)
    if root is None:
        raise UsageError("No value can meet the schema, as its rules contradict each other at the root; loosen them.")
    return root | {"$defs": relaxer.definitions} if relaxer.definitions else root


class _Relaxer:
    """Its methods return None for a schema that nothing can meet."""

    def __init__(self, document: Document) -> None:
        self.definitions: dict[str, dict[str, Any]] = {}
        self._document = document
        self._names: dict[tuple[Any, ...], str | None] = {}
        self._visits = 0

    def node(
        self, nodes: Iterable[Node], decided: frozenset[int] = frozenset(), inline: bool = False
    ) -> dict[str, Any] | None:
        """One schema for all of `nodes`. `decided` holds the parts whose alternative is among them already."""
        parts: _Parts = []
        targets: list[Node] = []
        if not all(self._flatten(node, parts, targets) for node in nodes):
            return None
        notes = _first_of(parts, _NOTES)
        rules = [part for part in parts if not part.keys() <= _NO_RULE]
        body = self._defined(rules, decided, targets[0]) if targets and not inline else self._body(rules, decided)
        return None if body is None else notes | body

    def _flatten(self, node: Node, parts: _Parts, targets: list[Node]) -> bool:
        if isinstance(node, bool):
            return node
        self._visits += 1
        if self._visits > _MAX_NODES:
            raise UsageError(f"The schema's alternatives multiply to more than {_MAX_NODES:,} parts; use fewer.")
        target = self._document.target(node)
        if target is not None:
            targets.append(target)
            if self._document.ref_hides_siblings:
                parts.append(_first_of([node], _NOTES))
                return self._flatten(target, parts, targets)
        if any(node is part for part in parts):
            return True
        # Inherited properties come first unless the node writes its own ahead of them.
        order = [key for key in node if key in ("properties", "allOf", "$ref")]
        parts.append(_first_of([node], _NOTES))
        if order[:1] == ["properties"]:
            parts.append(node)
        inherited = [*([] if target is None else [target]), *node.get("allOf", ())]
        possible = all(self._flatten(other, parts, targets) for other in inherited)
        if order[:1] != ["properties"]:
            parts.append(node)
        return possible

    def _defined(self, parts: _Parts, decided: frozenset[int], target: Node) -> dict[str, Any] | None:
        key = (*map(id, parts), decided)
        if key not in self._names:
            name = re.sub(r"\W", "_", self._document.name_of(target), flags=re.ASCII) or "root"
            while name in self.definitions:
                name += f"_{len(self.definitions)}"
            self._names[key], self.definitions[name] = name, {}
            if (body := self._body(parts, decided)) is None:
                self._names[key] = None
            self.definitions[name] = body or {}
        name = self._names[key]
        return None if name is None else {"$ref": f"#/$defs/{name}"}

    def _body(self, parts: _Parts, decided: frozenset[int]) -> dict[str, Any] | None:
        choices = [part[key] for part in parts if id(part) not in decided for key in _CHOICES if key in part]
        if not choices:
            return self._plain(parts)
        # Only the first choice is multiplied out; the validator judges the others.
        shared = [part for part in parts if not part.keys() <= _NO_RULE.union(_CHOICES)]
        decided = decided.union(id(part) for part in parts if part.keys() & set(_CHOICES))
        return _any_of([self.node([*shared, option], decided) for option in choices[0]])

    def _plain(self, parts: _Parts) -> dict[str, Any] | None:
        types, values = _types(parts), _values(parts)
        if types == [] or values == []:
            return None
        result: dict[str, Any] = {"type": types[0] if len(types) == 1 else types} if types else {}
        if values:
            return result | ({"const": values[0]} if any("const" in part for part in parts) else {"enum": values})
        result |= _bounds(parts)
        if not types or "string" in types:
            result |= _first_of([part for part in parts if part.get("format") in _FORMATS], ["format"])
            result |= _first_of([part for part in parts if enforceable(part.get("pattern", ""))], ["pattern"])
        if not types or "object" in types:
            result |= self._object(parts)
        if not types or "array" in types:
            result |= self._array(parts)
        return result

    def _object(self, parts: _Parts) -> dict[str, Any]:
        declared: dict[str, list[Node]] = {}
        for part in parts:
            for name, child in part.get("properties", {}).items():
                declared.setdefault(name, []).append(child)
        properties = {name: self.node(children) for name, children in declared.items()}
        for name, children in self._conditional_properties(parts).items():
            if name not in properties:
                properties[name] = _any_of([self.node([child]) for child in children])
        required = list(dict.fromkeys(name for part in parts for name in part.get("required", ())))
        others = self._other_properties(parts)
        for name in required:  # A grammar writes only the properties that it is given.
            properties.setdefault(name, others.get("additionalProperties") or {})
        for part in parts:
            if part.get("additionalProperties") is False and not part.get("patternProperties"):
                properties = {name: child for name, child in properties.items() if name in part.get("properties", ())}
        kept = {name: child for name, child in properties.items() if child is not None}
        if kept and not others:  # Left open, some grammars let a model invent keys until it is cut off.
            others = {"additionalProperties": False}
        return ({"properties": kept} if kept else {}) | ({"required": required} if required else {}) | others

    def _conditional_properties(self, parts: _Parts) -> dict[str, list[Node]]:
        branches: _Parts = []
        for part in parts:
            dependent = [part.get(key) for key in ("dependentSchemas", "dependencies")]
            by_name = [branch for named in dependent if isinstance(named, dict) for branch in named.values()]
            for branch in (part.get("then"), part.get("else"), *by_name):
                if isinstance(branch, dict):
                    self._flatten(branch, branches, [])
        found: dict[str, list[Node]] = {}
        for branch in branches:
            for name, child in branch.get("properties", {}).items():
                found.setdefault(name, []).append(child)
        return found

    def _other_properties(self, parts: _Parts) -> dict[str, Any]:
        if any(part.get("patternProperties") for part in parts):
            return {"additionalProperties": {}}
        rules = [part["additionalProperties"] for part in parts if "additionalProperties" in part]
        if any(part.get("unevaluatedProperties") is False for part in parts) and not rules:
            rules = [False]
        if all(rule in (True, {}) for rule in rules):
            return {"additionalProperties": True} if rules else {}
        others = self.node(rules)
        return {"additionalProperties": False if others is None else others}

    def _array(self, parts: _Parts) -> dict[str, Any]:
        for part in parts:
            old_style = isinstance(part.get("items"), list)
            if leading := part["items"] if old_style else part.get("prefixItems"):
                rest = self.node([part.get("additionalItems" if old_style else "items", True)])
                first = [self.node([child]) or {} for child in leading]
                return {"prefixItems": first, "items": False if rest is None else rest}
        rules = [part["items"] for part in parts if isinstance(part.get("items"), dict | bool)]
        if not rules:
            return {}
        items = self.node(rules)
        return {"maxItems": 0} if items is None else {"items": items}


def _first_of(parts: _Parts, keywords: Iterable[str]) -> dict[str, Any]:
    return {key: part[key] for key in keywords for part in reversed(parts) if key in part}


def _any_of(options: list[dict[str, Any] | None]) -> dict[str, Any] | None:
    distinct = list({repr(option): option for option in options if option is not None}.values())
    return {"anyOf": distinct} if len(distinct) > 1 else next(iter(distinct), None)


def _types(parts: _Parts) -> list[str] | None:
    allowed: list[str] | None = None
    for part in parts:
        if "type" in part:
            own = [part["type"]] if isinstance(part["type"], str) else part["type"]
            allowed = own if allowed is None else _common_types(allowed, own)
    if allowed is None and _values(parts) is None:
        return next(([kind] for key, kind in _IMPLIED_TYPES.items() if any(key in part for part in parts)), None)
    return allowed


def _common_types(first: list[str], second: list[str]) -> list[str]:
    common = [kind for kind in first if kind in second]
    numeric = {"integer", "number"}
    only_integers = not numeric & set(common) and numeric & set(first) and numeric & set(second)
    return ["integer", *common] if only_integers else common


def _values(parts: _Parts) -> list[Any] | None:
    lists = [[part["const"]] for part in parts if "const" in part] + [part["enum"] for part in parts if "enum" in part]
    return [value for value in lists[0] if all(value in other for other in lists[1:])] if lists else None


def _bounds(parts: _Parts) -> dict[str, Any]:
    found: dict[str, Any] = {}
    for part in parts:
        own = {key: part[key] for key in (*_LOWER, *_UPPER) if key in part and not isinstance(part[key], bool)}
        for bound, exclusive in (("minimum", "exclusiveMinimum"), ("maximum", "exclusiveMaximum")):
            if part.get(exclusive) is True and bound in own:  # Draft 4 makes it a flag.
                own[exclusive] = own.pop(bound)
        for key, limit in own.items():
            found[key] = (max if key in _LOWER else min)(limit, found.get(key, limit))
    return found
