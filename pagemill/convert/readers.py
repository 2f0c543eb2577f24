"""The kinds of file that one call in a worker process reads whole. PDFs and images go page by page instead."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from pagemill.convert.html.settings import ConverterSettings
from pagemill.convert.kinds import Body, Kind
from pagemill.convert.page_text import PageText
from pagemill.decoding import plain_newlines, to_text
from pagemill.status import Status


@dataclass(frozen=True, slots=True)
class ReaderOptions:
    converter: ConverterSettings
    root: Path  # where a user's converter is found


def _one_page(markdown: str, converter: str) -> list[PageText]:
    if markdown.strip():
        return [PageText(1, Status.OK, markdown=markdown, converter=converter)]
    return [PageText(1, Status.EMPTY, "the page holds no text", "", converter)]


def _html(body: Body, options: ReaderOptions) -> list[PageText]:
    from pagemill.convert.html.convert import convert_html

    html = plain_newlines(to_text(body.blob.read(), body.charset))
    converted = convert_html(html, body.url, options.converter, options.root)
    return _one_page(converted.markdown, converted.converter)


def _markdown(body: Body, options: ReaderOptions) -> list[PageText]:
    return _one_page(to_text(body.blob.read(), body.charset), "passthrough")


# Each imports its library late, as every worker loads this module.
READERS: dict[Kind, Callable[[Body, ReaderOptions], list[PageText]]] = {Kind.HTML: _html, Kind.MARKDOWN: _markdown}


def read_whole(options: ReaderOptions, body: Body) -> list[PageText]:
    return READERS[body.kind](body, options)
