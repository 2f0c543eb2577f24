"""Cutting a file into spans that can be read by themselves."""

from collections.abc import Iterator
from dataclasses import asdict, replace
from itertools import chain, dropwhile, islice, pairwise
from pathlib import Path

from pagemill.errors import ItemError
from pagemill.sources.archives import split_archive, split_zipped_archives
from pagemill.sources.asking import split_document
from pagemill.sources.media import MAIL, Container, container_of, named_container, named_type
from pagemill.sources.members import members_of
from pagemill.sources.model import SourceFile, Span
from pagemill.sources.questions import split_questions
from pagemill.sources.rows import split_table
from pagemill.sources.settings import ReadSettings, Wanted
from pagemill.sources.source import Source
from pagemill.sources.storage import local_failures
from pagemill.sources.zips import is_package
from pagemill.status import Status

_LARGEST_UNNAMED_PAGE = 1 << 20


def _passes_for_one_item(source: Source) -> bool:
    """Opening each remote page to plan it would fetch it twice, one request after another."""
    if not source.remote or named_container(source.own_name):
        return False
    small = source.is_small_object and source.file.size <= _LARGEST_UNNAMED_PAGE
    return named_type(source.own_name) not in (None, MAIL) or small


def container_in(source: Source, codec: str | None, head: bytes) -> Container | None:
    container = container_of(source.own_name, head, codec is not None)
    return None if container == Container.ZIP and is_package(source.unpacked()) else container


def _member_spans(source: Source, container: Container, size: int, first: int) -> Iterator[Span]:
    """A span's start and end count members. A member that needs several spans has each of them as an `inner`."""
    detail = {"reader": container.value}
    with members_of(source, container) as members:
        if refusal := members.refusal():
            yield Span(source.file, detail=detail | {"error": refusal})
            return
        own = {"own": True} if container == Container.MAIL and first == 0 else {}  # a mail's text is its first item
        start, count = first, len(own)
        for number in range(first, len(members)):
            spans = _spans(members[number], size, None)
            opening = list(islice(spans, 2))
            if count >= size or (count and len(opening) > 1):
                yield Span(source.file, count, start, number, False, detail | own)
                start, count, own = number, 0, {}
            if len(opening) == 1:
                count += opening[0].items
                continue
            for span in chain(opening, spans):
                inner = {name: value for name, value in asdict(span).items() if name != "file"}
                yield Span(source.file, span.items, number, number + 1, False, detail | {"inner": inner})
            start = number + 1
        if count or start < len(members):
            yield Span(source.file, count, start, len(members), False, detail | own)


def _split_members(source: Source, container: Container, size: int, after: Span | None) -> Iterator[Span]:
    if after and after.detail.get("reader") == container.value:
        again = _member_spans(source, container, size, after.start)
        spans = islice(dropwhile(lambda span: span != after, again), 1, None)
    else:
        archives = split_zipped_archives(source, size, after) if container == Container.ZIP else ()
        spans = chain(archives, _member_spans(source, container, size, 0))
    span = None
    for span, following in pairwise(chain(spans, [None])):
        assert span
        yield replace(span, last=following is None)
    if span is None:
        raise ItemError("the zip holds no files", Status.EMPTY)


def split_container(source: Source, container: Container, size: int, after: Span | None = None) -> Iterator[Span]:
    if container == Container.TABLE:
        return (split_questions if source.settings.wanted is Wanted.QUESTIONS else split_table)(source, size, after)
    if container == Container.ARCHIVE:
        return split_archive(source, size, after)
    return _split_members(source, container, size, after)


def _split(source: Source, size: int, after: Span | None) -> Iterator[Span]:
    asking = source.settings.wanted is Wanted.QUESTIONS
    if _passes_for_one_item(source):
        return iter([Span(source.file, max(1, len(source.settings.questions)) if asking else 1)])
    source.fetch()
    codec, head = source.head()
    if container := container_in(source, codec, head):
        return split_container(source, container, size, after)
    return iter([split_document(source, codec, head) if asking else Span(source.file)])


def _spans(source: Source, size: int, after: Span | None) -> Iterator[Span]:
    begun = after is not None
    try:
        for span in _split(source, size, after):
            begun = True
            yield span
    except ItemError as error:
        # Reading a whole file meets the same error, and gives it a row.
        yield Span(source.file, detail={"error": str(error)} if begun else {})


def split(
    file: SourceFile, root: Path | str, settings: ReadSettings, size: int, state_dir: Path, after: Span | None = None
) -> Iterator[Span]:
    """Spans of about `size` items, behind `after` if it is given. Every file gets one at least."""
    if not (after and after.last):
        source = Source(file, root, settings, state_dir)
        with local_failures(source.location):
            yield from _spans(source, size, after)
