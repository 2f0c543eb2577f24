"""The part of a schema that a server's grammar can enforce.

Each node of the result is a `$ref` into `$defs`, an `anyOf`, or plain keywords, and never a mix: vLLM refuses some
keywords with a 400, and silently ignores `allOf`, `oneOf` and whatever stands beside an `anyOf` or a `$ref`.
"""

import re
from collections import Counter
from collections.abc import Iterable
from typing import Any

from pagemill.errors import UsageError
from pagemill.tasks.schema.document import Document, Node
from pagemill.tasks.schema.patterns import enforceable
from pagemill.tasks.schema.rules import Parts, bounds_of, first_of, implied_type, types_of, values_of

_MAX_NODES = 20_000
_FORMATS = ("date", "date-time", "time", "duration", "email", "hostname", "ipv4", "ipv6", "uuid")
_NOTES = ("title", "description")
_CHOICES = ("anyOf", "oneOf")
_DEPENDENT = ("dependentSchemas", "dependencies", "dependentRequired")
_MENTIONS = "\0mentions"  # no keyword of a user's
_NO_RULE = {*_NOTES, "$ref", "$dynamicRef", "$recursiveRef", "allOf", "$defs", "definitions", "default", "examples"}
_TOO_NEW = ("const", "prefixItems")  # for some drafts, which ignore them


def relax(document: Document, for_columns: bool = False) -> dict[str, Any]:
    """A server's allows all that the schema does, but for keys that it does not list.

    The one `for_columns` is narrower: it goes by what was most likely meant, and by the first set of alternatives.
    """
    relaxer = _Relaxer(document, for_columns)
    root = relaxer.node([document.root], is_root=True)
    if root is None:
        raise UsageError("No value can meet the schema, as its rules contradict each other at the root; loosen them.")
    return root | {"$defs": relaxer.definitions} if relaxer.definitions else root


class _Relaxer:
    """Its methods return None for a schema that nothing can meet."""

    def __init__(self, document: Document, for_columns: bool) -> None:
        self.definitions: dict[str, dict[str, Any]] = {}
        self._document, self._for_columns = document, for_columns
        self._ignored = set() if for_columns else {key for key in _TOO_NEW if key not in document.draft.VALIDATORS}
        self._mentions: dict[tuple[int, ...], dict[str, Any]] = {}
        self._names: dict[tuple[Any, ...], str | None] = {}
        self._visits = 0

    def node(
        self, nodes: Iterable[Node], decided: frozenset[int] = frozenset(), is_root: bool = False
    ) -> dict[str, Any] | None:
        """One schema for all of `nodes`. `decided` holds the parts whose alternative is among them already."""
        parts: Parts = []
        targets: list[Node] = []
        if not all(self._flatten(node, parts, targets) for node in nodes):
            return None
        notes = first_of(parts, _NOTES)
        rules = [part for part in parts if not part.keys() <= _NO_RULE]
        if is_root and not self._for_columns and (implied := implied_type(rules)):  # Nothing else is a record.
            rules.append({"type": implied})
        body = self._defined(rules, decided, targets[0]) if targets and not is_root else self._body(rules, decided)
        return None if body is None else notes | body

    def _flatten(self, node: Node, parts: Parts, targets: list[Node]) -> bool:
        if isinstance(node, bool):
            return node
        self._visits += 1
        if self._visits > _MAX_NODES * (1 if self._for_columns else 10):  # A server's looks into more branches.
            raise UsageError(f"The schema's alternatives multiply to more than {_MAX_NODES:,} parts; use fewer.")
        target = self._document.target(node)
        if target is not None:
            targets.append(target)
            if self._document.ref_hides_siblings:
                parts.append(first_of([node], _NOTES))
                return self._flatten(target, parts, targets)
        if any(node is part for part in parts):
            return True
        # Inherited properties come first unless the node writes its own ahead of them.
        order = [key for key in node if key in ("properties", "allOf", "$ref")]
        parts.append(first_of([node], _NOTES))
        if order[:1] == ["properties"]:
            parts.append(node)
        inherited = [*([] if target is None else [target]), *node.get("allOf", ())]
        possible = all(self._flatten(other, parts, targets) for other in inherited)
        if order[:1] != ["properties"]:
            parts.append(node)
        return possible

    def _defined(self, parts: Parts, decided: frozenset[int], target: Node) -> dict[str, Any] | None:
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

    def _body(self, parts: Parts, decided: frozenset[int]) -> dict[str, Any] | None:
        choices = [part[key] for part in parts if id(part) not in decided for key in _CHOICES if key in part]
        if not choices:
            return self._plain(parts)
        # Only the first choice is multiplied out; the validator judges the others.
        shared = [part for part in parts if not part.keys() <= _NO_RULE.union(_CHOICES)]
        decided = decided.union(id(part) for part in parts if part.keys() & set(_CHOICES))
        later = [option for choice in choices[1:] for option in choice]
        may_combine = not self._for_columns and any(part.get("anyOf") is choices[0] for part in parts)
        plain = self._combinable(choices[0]) if may_combine else []
        lenders, options = [option for option in plain if self._keys_in([option])], []
        for option in choices[0]:
            siblings = [other for other in lenders if other is not option] if lenders and option in plain else []
            options.append(self.node([*shared, option, *self._mention([*later, *siblings])], decided))
        return _any_of(options)

    def _combinable(self, options: list[Node]) -> list[Node]:
        """Those of an `anyOf` that may hold together. The classes of a union have a title, or a tag in common."""
        tags: list[set[str] | None] = []
        for option in options:
            parts: Parts = []
            self._flatten(option, parts, [])
            named = [(name, child) for part in parts for name, child in part.get("properties", {}).items()]
            fixed = {name for name, child in named if isinstance(child, dict) and len(values_of([child]) or ()) == 1}
            tags.append(None if any("title" in part for part in parts) else fixed)
        uses = Counter(name for names in tags for name in names or ())
        pairs = zip(options, tags, strict=True)
        return [option for option, names in pairs if names is not None and all(uses[name] == 1 for name in names)]

    def _mention(self, branches: list[Node]) -> list[Node]:
        """A part that has no rule, and lists the keys of these schemas, which may or may not hold."""
        if self._for_columns or not self._keys_in(branches):
            return []
        key = tuple(map(id, branches))  # Parts are known by their identity, so each is made once.
        return [self._mentions.setdefault(key, {_MENTIONS: branches})]

    def _plain(self, parts: Parts) -> dict[str, Any] | None:
        if self._ignored:
            parts = [{key: rule for key, rule in part.items() if key not in self._ignored} for part in parts]
        types, values = (self._for_columns and implied_type(parts)) or types_of(parts), values_of(parts)
        if types == [] or values == []:
            return None
        result: dict[str, Any] = {"type": types[0] if len(types) == 1 else types} if types else {}
        if values:
            return result | ({"const": values[0]} if any("const" in part for part in parts) else {"enum": values})
        result |= bounds_of(parts)
        if not types or "string" in types:
            result |= first_of([part for part in parts if part.get("format") in _FORMATS], ["format"])
            result |= first_of([part for part in parts if enforceable(part.get("pattern", ""))], ["pattern"])
        if not types or "object" in types:
            result |= self._object(parts)
        if not types or "array" in types:
            result |= self._array(parts)
        return result

    def _object(self, parts: Parts) -> dict[str, Any]:
        others = self._other_properties(parts)
        declared: dict[str, list[Node]] = {}
        for part in parts:
            for name, child in part.get("properties", {}).items():
                declared.setdefault(name, []).append(child)
        required = list(dict.fromkeys(name for part in parts for name in part.get("required", ())))
        branches = [branch for part in parts for branch in self._branches(part)]
        if not (declared or required or self._keys_in(branches)):
            return others
        conditional = self._keys_in([*branches, *(branch for part in parts for branch in part.get(_MENTIONS, ()))])
        properties = {
            name: self.node([*children, *self._mention(conditional.get(name, []))])
            for name, children in declared.items()
        }
        for name, children in conditional.items():
            if name not in properties:  # Where its branch does not hold, it may have any value.
                properties[name] = _any_of([self.node([child]) for child in children]) if self._for_columns else {}
        for name in (*required, *self._otherwise_named(parts)):  # A grammar writes only the keys that it is given.
            properties.setdefault(name, others.get("additionalProperties") or {})
        for part in parts:
            if part.get("additionalProperties") is False and not part.get("patternProperties"):
                properties = {name: child for name, child in properties.items() if name in part.get("properties", ())}
        kept = {name: child for name, child in properties.items() if child is not None}
        needs_more = not self._for_columns and any(part.get("minProperties", 0) > len(kept) for part in parts)
        if kept and not others and not needs_more:  # Left open, a model may invent keys until it is cut off.
            others = {"additionalProperties": False}
        return ({"properties": kept} if kept else {}) | ({"required": required} if required else {}) | others

    def _branches(self, part: dict[str, Any]) -> list[Node]:
        dependent = [part.get(key) for key in _DEPENDENT]
        by_name = [branch for named in dependent if isinstance(named, dict) for branch in named.values()]
        return [branch for branch in (part.get("then"), part.get("else"), *by_name) if isinstance(branch, dict)]

    def _within(self, branches: list[Node]) -> Parts:
        """The parts of these schemas, and for a server those of their own branches too."""
        parts: Parts = []
        for branch in branches:
            self._flatten(branch, parts, [])
        for part in () if self._for_columns else parts:  # The list grows meanwhile.
            for branch in (*self._branches(part), *part.get("anyOf", ()), *part.get("oneOf", ())):
                self._flatten(branch, parts, [])
        return parts

    def _keys_in(self, branches: list[Node]) -> dict[str, list[Node]]:
        found: dict[str, list[Node]] = {}
        for part in self._within(branches):
            for name, child in part.get("properties", {}).items():
                found.setdefault(name, []).append(child)
        return found

    def _otherwise_named(self, parts: Parts) -> list[str]:
        """Keys that a condition looks at or asks for, and that no `properties` need have."""
        if self._for_columns:
            return []
        conditions = [part["if"] for part in parts if "if" in part]
        branches = self._within([*conditions, *(branch for part in parts for branch in self._branches(part))])
        names = [*self._keys_in(conditions), *(name for branch in branches for name in branch.get("required", ()))]
        for dependent in (part.get(key) for part in parts for key in _DEPENDENT):
            for name, needed in dependent.items() if isinstance(dependent, dict) else ():
                names += [name, *needed] if isinstance(needed, list) else []
        return names

    def _other_properties(self, parts: Parts) -> dict[str, Any]:
        if any(part.get("patternProperties") for part in parts):
            return {"additionalProperties": {}}
        rules = [part["additionalProperties"] for part in parts if "additionalProperties" in part]
        if any(part.get("unevaluatedProperties") is False for part in parts) and not rules:
            rules = [False]
        if all(rule in (True, {}) for rule in rules):
            return {"additionalProperties": True} if rules else {}
        others = self.node(rules)
        return {"additionalProperties": False if others is None else others}

    def _array(self, parts: Parts) -> dict[str, Any]:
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


def _any_of(options: list[dict[str, Any] | None]) -> dict[str, Any] | None:
    distinct = list({repr(option): option for option in options if option is not None}.values())
    return {"anyOf": distinct} if len(distinct) > 1 else next(iter(distinct), None)
