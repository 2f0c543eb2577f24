"""Prompt templates. Only the known names are filled in, once, so other braces and a page's own text stay text."""

import re

from pagemill.errors import UsageError

_SLOT = re.compile(
    r"\{\{\s*(markdown|schema|instruction|url|question)\s*\}\}|\{(markdown|schema|instruction|url|question)\}"
)


def fill(template: str, **values: str) -> str:
    return _SLOT.sub(lambda slot: values.get(slot[1] or slot[2], slot[0]), template)


def check_template(template: str | None, task: str) -> None:
    needed = "question" if task == "answer" else "markdown"
    if template is not None and fill(template, **{needed: ""}) == template:
        raise UsageError(f"The prompt_template has no {{{needed}}}; put that where the {needed} goes.")
