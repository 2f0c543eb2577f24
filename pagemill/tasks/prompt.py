"""Prompt templates. Only the known names are filled in, once, so other braces and a page's own text stay text."""

import re

_SLOT = re.compile(
    r"\{\{\s*(markdown|schema|instruction|url|question)\s*\}\}|\{(markdown|schema|instruction|url|question)\}"
)


def fill(template: str, **values: str) -> str:
    return _SLOT.sub(lambda slot: values.get(slot[1] or slot[2], slot[0]), template)
