"""How likely the model held each value of a JSON reply to be."""

import json
import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from pagemill.gateway.types import Reply
from pagemill.rows import LogprobCell
from pagemill.tasks.schema.text import storable
from pagemill.tasks.values.paths import leaves, spell, without_indexes

_LEXEME = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|-?\d[\d.eE+-]*|true|false|null|[\[\]{},]', re.DOTALL)


def value_logprobs(reply: Reply) -> list[LogprobCell] | None:
    """Of a reply that parses. None where the server gave no probabilities."""
    logprobs, ends = reply.logprobs, reply.tokens
    if not (logprobs and ends and reply.content):
        return None
    cells: list[LogprobCell] = []
    for field, start, last in _literals(reply.content):
        if own := logprobs[bisect_right(ends, start) : bisect_right(ends, last) + 1]:
            cells.append({"field": field, "sum": _brief(sum(own)), "lowest": _brief(min(own))})
    return cells


def _brief(logprob: float) -> float:
    return float(f"{min(logprob, 0):.3g}")


def _literals(text: str) -> Iterator[tuple[str, int, int]]:
    """Each value's path, its first character, and the character that ends it: to stop there was a choice too."""
    path: list[Any] = []  # None stands for a key that is yet to come
    for found in _LEXEME.finditer(text):
        lexeme = found[0]
        if lexeme in ("{", "["):
            path.append(None if lexeme == "{" else 0)
        elif lexeme in ("}", "]"):
            path.pop()
        elif lexeme == ",":
            path[-1] = path[-1] + 1 if isinstance(path[-1], int) else None
        elif path and path[-1] is None:
            path[-1] = storable(json.loads(lexeme))
        elif lexeme[0] == '"':
            yield spell(tuple(path)), found.start() + 1, found.end() - 1
        elif lexeme != "null":
            yield spell(tuple(path)), found.start(), found.end() - lexeme.isalpha()


def merged_logprobs(whole: Any, parts: Sequence[tuple[Any, list[LogprobCell] | None]]) -> list[LogprobCell] | None:
    """For the value that was merged from a document's parts. Each of its values has the surest part that gave it."""
    given: dict[tuple[str, Any], list[LogprobCell]] = defaultdict(list)
    for value, cells in parts:
        by_path = {cell["field"]: cell for cell in cells or ()}
        for path, leaf in leaves(value):
            if cell := by_path.get(spell(path)):
                given[without_indexes(cell["field"]), leaf].append(cell)
    merged: list[LogprobCell] = []
    for path, leaf in leaves(whole):
        field = spell(path)
        if cells := given.get((without_indexes(field), leaf)):
            # Lists were joined in order, so the equal values of their elements take turns.
            is_listed = any(isinstance(step, int) for step in path)
            cell = cells.pop(0) if is_listed else max(cells, key=lambda cell: cell["sum"])
            merged.append({"field": field, "sum": cell["sum"], "lowest": cell["lowest"]})
    return merged or None
