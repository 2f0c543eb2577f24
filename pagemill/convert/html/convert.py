"""HTML to Markdown, by the converter that a dataset chose."""

import codecs
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pagemill.convert.html.choice import (
    BUILT_IN,
    converter_version,
    trafilatura_extract,
    trafilatura_version,
    user_converter,
)
from pagemill.convert.html.content import Content, main_content
from pagemill.convert.html.front_matter import front_matter
from pagemill.convert.html.hints import MAIN
from pagemill.convert.html.limits import MAX_DEPTH, within_limits
from pagemill.convert.html.page import Block, Page
from pagemill.convert.html.reader import read_page
from pagemill.convert.html.render import render
from pagemill.convert.html.script_data import script_data
from pagemill.convert.html.settings import ConverterSettings
from pagemill.convert.html.shell import Shell
from pagemill.convert.html.text import SURROGATE
from pagemill.errors import ItemError

# Ours has found too little when it keeps fewer characters than this of a page with far more prose.
_TOO_LITTLE = 200


@dataclass(frozen=True, slots=True)
class Converted:
    markdown: str  # empty when the page holds no text
    converter: str  # name and version of the one that ran


def convert_html(html: str, url: str | None, settings: ConverterSettings, root: Path) -> Converted:
    """Raises `ItemError` for a page past a limit, or one on which the user's function fails."""
    data = _as_bytes(html).removeprefix(codecs.BOM_UTF8)
    if settings.name not in BUILT_IN:
        return Converted(_by_user(data.decode(), url, settings, root), _user_version(settings.name, root))
    if settings.name == "trafilatura":
        within_limits(data, scan_above=MAX_DEPTH)
        options = {"include_links": settings.links} | settings.options
        return Converted(_by_trafilatura(data, url, options), trafilatura_version())
    parseable = within_limits(data)
    ours = converter_version(settings, root)
    if settings.name == "full":
        page = read_page(parseable, url, settings.links, skip_menus=False)
        content = main_content(page)
        return Converted(_with_facts(page, content, _body(page, content, page.blocks)), ours)
    page, content = _by_us(parseable, url, settings.links)
    body = _body(page, content, content.blocks)
    if settings.fallback and len(body) < _TOO_LITTLE and content.doubtful_prose > 2 * _TOO_LITTLE:
        with suppress(Exception):  # Whatever stops the fallback, our little is better than nothing.
            other = _by_trafilatura(parseable, url if settings.links else None, {"include_links": settings.links})
            if len(other) > max(2 * len(body), _TOO_LITTLE):
                return Converted(_with_facts(page, content, other), trafilatura_version())
    return Converted(_with_facts(page, content, body), ours)


def _by_us(html: bytes, url: str | None, links: bool, skip_menus: bool = True) -> tuple[Page, Content]:
    page = read_page(html, url, links, skip_menus)
    content = main_content(page)
    if page.menus_skipped and (_is_too_little(content.blocks) or _has_empty_main(page)):
        return _by_us(html, url, links, skip_menus=False)
    return page, content


def _is_too_little(blocks: list[Block]) -> bool:
    return sum(block.size for block in blocks) < _TOO_LITTLE


def _has_empty_main(page: Page) -> bool:
    """Its text may have been passed over as hidden."""
    if not all(_is_too_little(page.blocks[it.start : it.end]) for it in page.regions if it.hints & MAIN):
        return False
    main = page.tree.css_first("main, [role=main]")
    return main is not None and len(main.text(strip=True)) > _TOO_LITTLE


def _body(page: Page, content: Content, blocks: list[Block]) -> str:
    """The blocks; or, for a shell, the data that its scripts would show."""
    shell = Shell(page, content)
    data = script_data(page) if shell.wants_data else ""
    if not data:
        return "" if shell.is_empty else render(blocks)
    return f"{render([block for block in blocks if block not in shell.placeholders])}\n\n{data}".lstrip()


def _with_facts(page: Page, content: Content, body: str) -> str:
    return "\n\n".join(filter(None, [front_matter(page, content, body), body]))


def _as_bytes(text: str) -> bytes:
    """UTF-8 without NULs, lone surrogates and carriage returns."""
    try:
        data = text.encode()
    except UnicodeEncodeError:
        data = SURROGATE.sub("\ufffd", text).encode()
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return data.replace(b"\0", b"") if b"\0" in data else data


def _by_trafilatura(html: bytes, url: str | None, options: dict[str, Any]) -> str:
    options = options | {"output_format": "markdown"}
    try:
        markdown = trafilatura_extract()(html.decode(), url=url, **options)
    except RecursionError as error:
        raise ItemError("its HTML is nested deeper than the limit of trafilatura") from error
    return _as_bytes(markdown or "").decode()


def _by_user(html: str, url: str | None, settings: ConverterSettings, root: Path) -> str:
    function = user_converter(settings, root)
    try:
        markdown = function(html, url)
    except Exception as error:
        raise ItemError(f"the converter {settings.name} failed: {type(error).__name__}: {error}"[:500]) from error
    if markdown is not None and not isinstance(markdown, str):
        raise ItemError(f"the converter {settings.name} returned {type(markdown).__name__}, not text")
    return _as_bytes(markdown).decode() if markdown and not markdown.isspace() else ""


@cache
def _user_version(name: str, root: Path) -> str:
    """A process imports the module once, so its version is read once too."""
    return converter_version(ConverterSettings(name=name), root)
