"""A reply's schema as hosted APIs want it: an object at the root, and `strict`, without which it is only a hint."""

import re
from dataclasses import replace
from typing import Any

from pagemill.gateway import wire
from pagemill.gateway.wire import Completion

_KEY = "reply"
_OPENING = re.compile(rf'\s*\{{\s*"{_KEY}"\s*:\s*')


def allows_strict(node: Any) -> bool:
    """Every value has a type, and every object lists all of its keys and requires them."""
    if not isinstance(node, dict) or not node.keys() & {"type", "anyOf", "$ref"} or "prefixItems" in node:
        return False
    types, properties = node.get("type", ()), node.get("properties", {})
    closed = node.get("additionalProperties") is False and set(node.get("required", ())) == set(properties)
    if "object" in types and not closed:
        return False
    inner = [*properties.values(), *node.get("anyOf", ()), *node.get("$defs", {}).values()]
    return all(map(allows_strict, [*inner, node.get("items")] if "array" in types else inner))


def wrapped(schema: dict[str, Any]) -> dict[str, Any]:
    inner = {key: value for key, value in schema.items() if key != "$defs"}
    outer = {"type": "object", "properties": {_KEY: inner}, "required": [_KEY], "additionalProperties": False}
    return outer | {key: value for key, value in schema.items() if key == "$defs"}


def unwrapped(done: Completion) -> Completion:
    """The model's own characters are kept, for the tokens point into them."""
    text = done.content or ""
    try:
        opening = _OPENING.match(text)
        if not opening or len(wire.loads(text.encode(errors="replace"))) != 1:
            return done
    except ValueError:
        return done
    content = text[opening.end() : text.rindex("}")].rstrip()
    tokens = done.tokens and [min(max(end - opening.end(), 0), len(content)) for end in done.tokens]
    return replace(done, content=content, tokens=tokens)
