"""A user's JSON Schema, checked and with its references resolved. Nothing is ever fetched."""

import json
import math
import re
from collections.abc import Iterator
from datetime import date
from typing import Any

import jsonschema
from jsonschema.exceptions import best_match
from referencing import Registry
from referencing.exceptions import Unresolvable
from referencing.jsonschema import specification_with

from pagemill.errors import UsageError
from pagemill.tasks.schema.patterns import compiled
from pagemill.tasks.schema.text import Path, brief, place

MAX_DEPTH = 64
MAX_VALUES = 20_000

Node = dict[str, Any] | bool
_DRAFTS: dict[str, Any] = {
    "2020-12": jsonschema.Draft202012Validator,
    "2019-09": jsonschema.Draft201909Validator,
    "draft-07": jsonschema.Draft7Validator,
    "draft-06": jsonschema.Draft6Validator,
    "draft-04": jsonschema.Draft4Validator,
}
_REFERENCES = ("$ref", "$dynamicRef", "$recursiveRef")
# Keywords that hold schemas. The first two groups apply them to the same value, and not to a part of it.
_SAME_VALUE = ("allOf", "anyOf", "oneOf", "not", "if", "then", "else")
_SAME_VALUE_BY_NAME = ("dependentSchemas", "dependencies")
_BY_NAME = (*_SAME_VALUE_BY_NAME, "properties", "patternProperties", "$defs", "definitions")
_OF_ARRAYS = ("items", "prefixItems", "additionalItems", "unevaluatedItems", "contains")
_DIRECT = (*_SAME_VALUE, *_OF_ARRAYS, "additionalProperties", "unevaluatedProperties", "propertyNames")


class Document:
    """Raises UsageError for a schema that could not judge a reply."""

    def __init__(self, schema: Any) -> None:
        if not isinstance(schema, dict):
            raise UsageError('The schema must be a JSON object, such as {"type": "object", "properties": {...}}.')
        self.root: dict[str, Any] = _json_copy(schema)
        self.draft = _draft_of(self.root)
        self.ref_hides_siblings = self.draft not in (_DRAFTS["2020-12"], _DRAFTS["2019-09"])
        self._targets: dict[int, Node] = {}
        self._seen: dict[int, tuple[dict[str, Any], Path]] = {}
        self._resolve_all()
        finished: set[int] = set()
        for node, _ in self._seen.values():
            self._refuse_loop(node, (), finished)

    def target(self, node: dict[str, Any]) -> Node | None:
        """What the node's reference points at, if it has one."""
        return self._targets.get(id(node))

    def name_of(self, node: Node) -> str:
        path = self._seen[id(node)][1] if id(node) in self._seen else ()
        return str(path[-1]) if path else "root"

    def _resolve_all(self) -> None:
        specification = specification_with(self.draft.ID_OF(self.draft.META_SCHEMA))
        resolver = Registry().resolver_with_root(specification.create_resource(self.root))
        inside: list[tuple[Node, Path, Any]] = [(self.root, (), resolver)]
        pointed_at: list[tuple[Node, Path, Any]] = []
        while inside or pointed_at:
            is_checked = bool(inside)  # A reference can point where the meta-schema did not look.
            node, path, resolver = (inside or pointed_at).pop()
            if isinstance(node, bool) or id(node) in self._seen:
                continue
            if not is_checked and (fault := _fault(self.draft, node, path)):
                raise fault
            self._seen[id(node)] = node, path
            node.pop("$schema", None)  # jsonschema would switch to its own class here, which has no time limit.
            _check_patterns(node, path)
            for keyword in filter(node.__contains__, _REFERENCES):
                found = _look_up(resolver, node[keyword], path)
                self._targets[id(node)] = found.contents
                pointed_at.append((found.contents, tuple(node[keyword].lstrip("#/").split("/")), found.resolver))
            for steps, child in _children(node):
                inside.append((child, path + steps, resolver.in_subresource(specification.create_resource(child))))

    def _refuse_loop(self, node: Node | None, trail: tuple[int, ...], finished: set[int]) -> None:
        if not isinstance(node, dict) or id(node) in finished:
            return
        if id(node) in trail or len(trail) > MAX_DEPTH:
            raise UsageError(
                f"The schema's references at {place(self._seen[id(node)][1])} go round in a circle or are more than "
                f"{MAX_DEPTH} long; a schema may refer to itself only inside a property or an item."
            )
        same_value = [child for steps, child in _children(node) if steps[0] in _SAME_VALUE + _SAME_VALUE_BY_NAME]
        for child in (self.target(node), *same_value):
            self._refuse_loop(child, (*trail, id(node)), finished)
        finished.add(id(node))


def _json_copy(schema: dict[str, Any]) -> dict[str, Any]:
    """YAML can share one object between places, hold itself, and read `2024-01-01` and `on` as other than text."""
    pending: list[tuple[Any, Path]] = [(schema, ())]
    count = 0
    while pending:
        value, path = pending.pop()
        if len(path) > MAX_DEPTH:
            raise UsageError(f"The schema nests deeper than {MAX_DEPTH} levels at {place(path)}; flatten it.")
        if isinstance(value, dict | list):
            if (count := count + len(value)) > MAX_VALUES:
                raise UsageError(f"The schema holds more than {MAX_VALUES:,} values; split it over several datasets.")
            if isinstance(value, dict) and (odd := [key for key in value if not isinstance(key, str)]):
                raise UsageError(f"The schema's key read as {odd[0]} at {place(path)} is not text; put it in quotes.")
            pairs = value.items() if isinstance(value, dict) else enumerate(value)
            pending.extend((child, (*path, step)) for step, child in pairs)
        elif not (math.isfinite(value) if isinstance(value, float) else isinstance(value, str | int | date | None)):
            raise UsageError(f"The schema's value at {place(path)} is not JSON; write it as text or a finite number.")
    return json.loads(json.dumps(schema, default=lambda day: day.isoformat()))


def _draft_of(root: dict[str, Any]) -> Any:
    """The draft that the schema names, or else the newest under which it is valid."""
    declared = str(root.get("$schema", ""))
    drafts = [draft for name, draft in _DRAFTS.items() if name in declared] or list(_DRAFTS.values())
    faults = []
    for draft in drafts:
        if not (fault := _fault(draft, root, ())):
            return draft
        faults.append(fault)
    raise faults[0]


def _fault(draft: Any, node: Node, path: Path) -> UsageError | None:
    if error := best_match(draft(draft.META_SCHEMA, registry=Registry()).iter_errors(node)):
        where = place((*path, *error.absolute_path))
        return UsageError(f"The schema is not a valid JSON Schema at {where}: {brief(error.message)}.")
    return None


def _children(node: dict[str, Any]) -> Iterator[tuple[Path, dict[str, Any]]]:
    for keyword, value in node.items():
        if keyword in _BY_NAME and isinstance(value, dict):
            found = [((keyword, name), child) for name, child in value.items()]
        elif keyword in _DIRECT and isinstance(value, list):
            found = [((keyword, index), child) for index, child in enumerate(value)]
        else:
            found = [((keyword,), value)] if keyword in _DIRECT else []
        yield from ((steps, child) for steps, child in found if isinstance(child, dict))


def _look_up(resolver: Any, reference: Any, path: Path) -> Any:
    try:
        found = resolver.lookup(reference)
        if isinstance(found.contents, dict | bool):
            return found
    except (Unresolvable, ValueError, TypeError, AttributeError):
        pass
    fault = "points at no schema" if str(reference).startswith("#") else "points outside it, and nothing is fetched"
    raise UsageError(
        f"The schema's $ref `{brief(str(reference), 100)}` at {place(path)} {fault}; "
        "put the definition under $defs and refer to it as #/$defs/NAME."
    )


def _check_patterns(node: dict[str, Any], path: Path) -> None:
    try:
        if "pattern" in node:
            compiled(node["pattern"])
        for pattern in node.get("patternProperties", ()):
            re.compile(pattern)  # jsonschema matches names with `re`.
    except (ValueError, re.error, OverflowError) as error:
        raise UsageError(
            f"The schema's pattern at {place(path)} is not a usable regular expression: {brief(str(error))}."
        ) from None
