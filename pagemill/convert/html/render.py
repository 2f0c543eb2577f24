"""Writes blocks as Markdown."""

import re

from pagemill.convert.html.page import Block, Nest

_SHORT_LINE = 100
# Text that Markdown would take for structure. Marks inside a line stay bare, so that values can be copied as they are.
_FALSE_MARK = re.compile(r"^(?=#{1,6}(?: |$)|>|```|~~~|[-=]+$)", re.M)
_FALSE_TAG = re.compile(r"(`[^`]*`)|<(?=[a-zA-Z!/?])")


def render(blocks: list[Block]) -> str:
    out: list[str] = []
    begun: set[Nest] = set()
    previous = None
    for block in blocks:
        text = _marked(block)
        first, rest, shared = _prefixes(block.nest, begun) if block.nest else ("", "", "")
        if previous:
            out.append("\n" if _follows_closely(previous, block, first != rest) else f"\n{shared.rstrip()}\n")
        if rest and "\n" in text:
            text = text.replace("\n", "\n" + rest)
        out.append(first + text)
        previous = block
    return "".join(out)


def _marked(block: Block) -> str:
    text = block.text
    if block.kind == "code":
        return text
    if "<" in text:
        text = _FALSE_TAG.sub(lambda match: match[1] or "\\<", text)
    if block.kind == "table":
        return text
    if block.level:
        return f"{'#' * block.level} {text}"
    return text if text[0] not in "#>`~-=" and "\n" not in text else _FALSE_MARK.sub(r"\\", text)


def _prefixes(nest: Nest | None, begun: set[Nest]) -> tuple[str, str, str]:
    """What starts the block's first line, its other lines, and the blank line above it."""
    first = rest = shared = ""
    while nest:
        indent = nest.marker if nest.marker == "> " else " " * len(nest.marker)
        rest = indent + rest
        if nest in begun:
            first, shared = indent + first, indent + shared
        else:
            first = nest.marker + first
            begun.add(nest)
        nest = nest.parent
    return first, rest, shared


def _follows_closely(previous: Block, block: Block, starts_item: bool) -> bool:
    """List items, definitions and runs of short lines need no blank line, which would cost a token each."""
    if previous.kind == "table":
        return False
    if starts_item:
        return previous.kind == "term" or (previous.nest is not None and previous.nest.marker != "> ")
    return previous.nest is block.nest and previous.kind == block.kind == "line" and previous.size < _SHORT_LINE
