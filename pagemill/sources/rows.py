"""Splitting and reading a table whose rows are pages or scans."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import Any

from pagemill.convert.kinds import Kind
from pagemill.decoding import encodable
from pagemill.errors import ItemError
from pagemill.sources import items
from pagemill.sources.columns import CONTENT_ROLES, Columns, embedded_bytes, unusable
from pagemill.sources.media import Container, document_type
from pagemill.sources.model import Capture, Span
from pagemill.sources.settings import Wanted
from pagemill.sources.source import Source
from pagemill.sources.table import Place, find_column
from pagemill.status import Status

_MARKUP = re.compile(rb"[\s\xef\xbb\xbf]*<(?:!doctype|!--|\?xml|[a-z][a-z0-9]*[\s>])", re.I)
_KINDS = {"html": Kind.HTML, "markdown": Kind.MARKDOWN, "image": Kind.IMAGE}
_MEDIA_TYPES = {Kind.HTML: "text/html", Kind.MARKDOWN: "text/markdown"}


def _roles(source: Source, columns: Columns, detail: dict[str, Any]) -> list[str]:
    """The content columns to use, best first."""
    names = detail["columns"]
    if source.settings.wanted is Wanted.SCANS:
        if columns.find(detail["binary"], "image"):
            return ["image"]
        raise unusable(source, names, "no column of embedded images", "name it with image_column")
    roles = [role for role in CONTENT_ROLES if columns.find(detail["binary"] if role == "image" else names, role)]
    # Beside a `file` column, a `text` is a label for that file.
    if find_column(names, ["file"]):
        roles = [role for role in roles if role != "content"]
    if not roles:
        raise unusable(source, names, "no column of HTML or Markdown", "name it with html_column or markdown_column")
    return roles


def split_table(source: Source, size: int, after: Span | None) -> Iterator[Span]:
    columns = Columns(source.settings)
    table = columns.open(source, CONTENT_ROLES)
    if not (names := columns.checked_names(source, table)):
        raise ItemError("the table is empty", Status.EMPTY)
    detail = {"reader": Container.TABLE.value, "columns": names, "binary": table.binary_columns()}
    _roles(source, columns, detail)  # refuses a table of no use
    places = table.places(Place(*after.detail["following"]) if after else None)
    first = next(places, None)
    if first is None:
        yield Span(source.file, 0, detail=detail)
    while first:
        count = 1 + sum(1 for _ in islice(places, size - 1))
        following = next(places, None)
        notes = {"place": list(first), "following": following and list(following), "size": size}
        yield Span(source.file, count, first.offset, following and following.offset, not following, detail | notes)
        first = following


def _content(columns: Columns, roles: Sequence[str], values: dict[str, Any]) -> tuple[str, Any]:
    """The first content column that holds something."""
    found = [(role, columns.value(values, role)) for role in roles]
    return next(((role, value) for role, value in found if value and value == value), (roles[0], b""))


def _load(source: Source, capture: Capture, role: str, value: Any) -> None:
    items.check_filters(source.settings, capture.url or source.file.name)
    if isinstance(value, str) and role != "image":
        body, capture.charset = encodable(value).encode(), "utf-8"
    elif (body := embedded_bytes(value)) is None:
        raise ItemError(f"its {role} column holds {'no embedded image' if role == 'image' else 'no text'}")
    guess = Kind.HTML if _MARKUP.match(body) else Kind.MARKDOWN
    capture.kind = Kind.IMAGE if document_type(body[:1024]) else _KINDS.get(role, guess)
    capture.media_type = _MEDIA_TYPES.get(capture.kind)
    items.fill(capture, body, source.settings)


def read_table(source: Source, span: Span) -> Iterator[Capture]:
    if not span.items:
        return
    columns = Columns(source.settings)
    roles = _roles(source, columns, span.detail)
    table = columns.open(source, CONTENT_ROLES)
    table = table.narrowed(lambda names: columns.needed(names, roles), span.detail["size"])
    for place, values in islice(table.rows(Place(*span.detail["place"])), span.items):
        capture = source.capture(place.number, offset=place.line, fetched_at=source.modified_at)
        try:
            if isinstance(values, ItemError):
                raise values.with_traceback(None)
            columns.describe(capture, values)
            _load(source, capture, *_content(columns, roles, values))
        except ItemError as error:
            source.fail(capture, error, f", {table.unit} {place.line}")
        yield capture
