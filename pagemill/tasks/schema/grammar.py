"""Makes a relaxed schema compile under llguidance, which Pagemill asks vLLM to use."""

import json
from collections.abc import Iterator
from typing import Any

from llguidance import LLMatcher

from pagemill.errors import UsageError
from pagemill.tasks.schema.text import brief

_MOST_COUNTED_ITEMS = 20_000  # It writes a rule for each, in all arrays together.
_EXACT_INTEGERS = 2**53  # It reads numbers as floats.
_BOUNDS = ("minimum", "exclusiveMinimum", "maximum", "exclusiveMaximum", "minLength", "maxLength")


def make_compilable(relaxed: dict[str, Any]) -> None:
    """Takes out, in place, only the rules that it cannot keep. The validator still holds a reply to them."""
    nodes = list(_nodes(relaxed))
    _drop_huge_counts(nodes)
    for node in nodes:
        for key in ("const", "enum"):
            if any(type(value) is int and abs(value) > _EXACT_INTEGERS for value in _listed(node.get(key))):
                del node[key]
    if not _fault(relaxed):
        return
    for node in nodes:
        node |= {key: int(node[key]) for key in ("minItems", "maxItems") if key in node}  # 2.0 is a count too.
        if "pattern" in node and _fault({"type": "string", "pattern": node["pattern"]}):
            del node["pattern"]
        if "type" in node and node.keys() & {"const", "enum"} and _breaks(node, ("const", "enum")):
            del node["type"]
        for size in (_EXACT_INTEGERS, -1):  # the huge bounds first, and then all
            if _breaks(node, _BOUNDS):
                for key in [key for key in _BOUNDS if key in node and abs(node[key]) > size]:
                    del node[key]
    if fault := _fault(relaxed):
        raise UsageError(f"The schema cannot be made into a grammar ({brief(fault)}); loosen or simplify it.")


def _fault(schema: dict[str, Any]) -> str:
    try:
        return LLMatcher.validate_grammar(LLMatcher.grammar_from_json_schema(json.dumps(schema)))
    except ValueError as error:
        return str(error)


def _breaks(node: dict[str, Any], keys: tuple[str, ...]) -> bool:
    """Rules that contradict each other are the user's to mend."""
    fault = _fault({key: node[key] for key in ("type", *keys) if key in node})
    return bool(fault) and not fault.startswith("Unsatisfiable")


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _nodes(node: Any) -> Iterator[dict[str, Any]]:
    if isinstance(node, dict):
        yield node
        named = [*node.get("properties", {}).values(), *node.get("$defs", {}).values()]
        listed = [*node.get("anyOf", ()), *node.get("prefixItems", ())]
        for inner in (*named, *listed, node.get("items"), node.get("additionalProperties")):
            yield from _nodes(inner)


def _drop_huge_counts(nodes: list[dict[str, Any]]) -> None:
    counts = [(node, key) for node in nodes for key in ("minItems", "maxItems") if key in node]
    total = 0
    for node, key in sorted(counts, key=lambda count: count[0][count[1]]):
        if (total := total + node[key]) > _MOST_COUNTED_ITEMS:
            node.pop(key)
