"""The manual's pages, parsed."""

import re
import shlex
from functools import cache
from pathlib import Path

from markdown_it import MarkdownIt

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md")), *sorted(ROOT.glob("examples/*/README.md"))]


@cache
def tokens(page):
    """Those of its blocks, each followed by those within it."""
    blocks = MarkdownIt("commonmark").enable("table").parse(page.read_text())
    return [token for block in blocks for token in (block, *(block.children or ()))]


def fences(page, language):
    return [token.content for token in tokens(page) if token.type == "fence" and token.info == language]


def code_spans(page):
    return [token.content for token in tokens(page) if token.type == "code_inline"]


def commands(script):
    """The words of each command. A quoted text may run over several lines."""
    for line in re.findall(r'(?:"[^"]*"|\\\n|[^\n])+', script):
        if words := shlex.split(line, comments=True):
            yield words
