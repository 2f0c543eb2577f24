"""The kinds of file that one call in a worker process reads whole. PDFs and images go page by page instead."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from pagemill.convert.html.settings import ConverterSettings
from pagemill.convert.kinds import Body, Kind
from pagemill.convert.page_text import PageText
from pagemill.decoding import to_text
from pagemill.status import Status


@dataclass(frozen=True, slots=True)
class ReaderOptions:
    converter: ConverterSettings
    root: Path  # where a user's converter is found
    readers: dict[Kind, "Reader"] = field(default_factory=lambda: READERS)  # A worker uses its caller's.


Reader = Callable[[Body, ReaderOptions], list[PageText]]


def _one_page(markdown: str, converter: str) -> list[PageText]:
    if markdown.strip():
        return [PageText(1, Status.OK, markdown=markdown, converter=converter)]
    return [PageText(1, Status.EMPTY, "the page holds no text", "", converter)]


def _html(body: Body, options: ReaderOptions) -> list[PageText]:
    from pagemill.convert.html.convert import convert_html

    html = to_text(body.blob.read(), body.charset)
    converted = convert_html(html, body.url, options.converter, options.root)
    return _one_page(converted.markdown, converted.converter)


def _markdown(body: Body, options: ReaderOptions) -> list[PageText]:
    return _one_page(to_text(body.blob.read(), body.charset), "passthrough")


def _office(body: Body, options: ReaderOptions) -> list[PageText]:
    from pagemill.convert.office.documents import CONVERTER, office_markdown

    return _one_page(office_markdown(body.blob.read()), CONVERTER)


def _mail(body: Body, options: ReaderOptions) -> list[PageText]:
    from pagemill.convert.office.mail import mail_markdown
    from pagemill.convert.office.mime import parse_message

    message = parse_message(body.blob.read())
    [page] = _one_page(mail_markdown(message, options.converter.links), "mail")
    return [replace(page, error="the message is truncated") if message.is_cut else page]


# Each imports its library late, as every worker loads this module.
READERS: dict[Kind, Reader] = {
    Kind.HTML: _html,
    Kind.MARKDOWN: _markdown,
    Kind.OFFICE: _office,
    Kind.MAIL: _mail,
}


def read_whole(options: ReaderOptions, body: Body) -> list[PageText]:
    return options.readers[body.kind](body, options)
