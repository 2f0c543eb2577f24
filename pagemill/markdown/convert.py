"""HTML to Markdown, by the converter that a dataset chose."""

import re
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from pagemill.errors import ItemError
from pagemill.markdown.choice import BUILT_IN, converter_version, trafilatura_version, user_converter
from pagemill.markdown.content import main_content
from pagemill.markdown.front_matter import front_matter
from pagemill.markdown.limits import within_limits
from pagemill.markdown.reader import read_page
from pagemill.markdown.render import render
from pagemill.markdown.settings import ConverterSettings

_SURROGATE = re.compile("[\ud800-\udfff]")
# Ours has found too little when it keeps fewer characters than this of a page with far more prose.
_TOO_LITTLE = 200


@dataclass(frozen=True, slots=True)
class Converted:
    markdown: str  # empty when the page holds no text
    converter: str  # name and version of the one that ran


def convert_html(html: str, url: str | None, settings: ConverterSettings, root: Path) -> Converted:
    """Raises `ItemError` for a page past a limit, or one on which the user's function fails."""
    html = _plain(html).removeprefix("\ufeff")
    if settings.name not in BUILT_IN:
        return Converted(_by_user(html, url, settings, root), _user_version(settings.name, root))
    parseable = within_limits(html)
    if settings.name == "trafilatura":
        options = {"include_links": settings.links} | settings.options
        return Converted(_by_trafilatura(html, url, options), trafilatura_version())
    page = read_page(parseable, url, settings.links)
    ours = converter_version(settings, root)
    if settings.name == "full":
        body = render(page.blocks)
        return Converted(_joined(front_matter(page, main_content(page), body), body), ours)
    content = main_content(page)
    body = render(content.blocks)
    if settings.fallback and len(body) < _TOO_LITTLE and content.doubtful_prose > 2 * _TOO_LITTLE:
        other = _by_trafilatura(parseable, url if settings.links else None, {"include_links": settings.links})
        if len(other) > max(2 * len(body), _TOO_LITTLE):
            return Converted(_joined(front_matter(page, content, other), other), trafilatura_version())
    return Converted(_joined(front_matter(page, content, body), body), ours)


def _joined(head: str, body: str) -> str:
    return f"{head}\n\n{body}" if head and body else head or body


def _plain(text: str) -> str:
    """Without NULs, lone surrogates and carriage returns."""
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    try:
        text.encode()
    except UnicodeEncodeError:
        text = _SURROGATE.sub("\ufffd", text)
    return text.replace("\0", "")


def _by_trafilatura(html: str, url: str | None, options: dict[str, Any]) -> str:
    import trafilatura

    return _plain(trafilatura.extract(html, url=url, **options | {"output_format": "markdown"}) or "")


def _by_user(html: str, url: str | None, settings: ConverterSettings, root: Path) -> str:
    function = user_converter(settings, root)
    try:
        markdown = function(html, url)
    except Exception as error:
        raise ItemError(f"the converter {settings.name} failed: {type(error).__name__}: {error}"[:500]) from error
    if markdown is not None and not isinstance(markdown, str):
        raise ItemError(f"the converter {settings.name} returned {type(markdown).__name__}, not text")
    return _plain(markdown) if markdown and not markdown.isspace() else ""


@cache
def _user_version(name: str, root: Path) -> str:
    """A process imports the module once, so its version is read once too."""
    return converter_version(ConverterSettings(name=name), root)
