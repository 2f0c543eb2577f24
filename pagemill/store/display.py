"""Rows as text for people."""

import json
import re
from typing import Any

import pyarrow as pa

from pagemill.text import printable

_CHARACTERS = 80


def cell_text(value: Any) -> str:
    text = json.dumps(value, default=str, ensure_ascii=False) if isinstance(value, list | dict | bool) else str(value)
    return "" if value is None else printable(text)


def _markdown_cell(value: Any) -> str:
    text = " ".join(cell_text(value)[: 2 * _CHARACTERS].split())
    return re.sub(r"([\\`*_\[\]<>|!&~#])", r"\\\1", text[:_CHARACTERS] + "…" * (len(text) > _CHARACTERS))


def markdown_preview(rows: pa.Table, limit: int = 5) -> str:
    """The first rows as a Markdown table, less the columns that are empty in all of them."""
    head = rows.slice(0, limit)
    columns = [[name, *head[name].to_pylist()] for name in head.column_names if head[name].null_count < len(head)]
    if not columns:
        return "No rows."
    lines = ["| " + " | ".join(map(_markdown_cell, line)) + " |" for line in zip(*columns, strict=True)]
    return "\n".join([lines[0], "|" + "---|" * len(columns), *lines[1:]])
