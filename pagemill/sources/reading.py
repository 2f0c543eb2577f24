"""Reading planned spans as captures. Bad input gives a row; only a failure to reach the storage raises."""

from collections import deque
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from pagemill.errors import ItemError
from pagemill.sources import loose
from pagemill.sources.archives import read_archive
from pagemill.sources.asking import ask_about
from pagemill.sources.media import MAIL, Container, named_type
from pagemill.sources.members import members_of
from pagemill.sources.model import Capture, Span
from pagemill.sources.questions import QUESTIONS, read_questions
from pagemill.sources.rows import read_table
from pagemill.sources.settings import ReadSettings
from pagemill.sources.source import Source
from pagemill.sources.splitting import container_in, split_container
from pagemill.sources.storage import CONNECTIONS, local_failures

_AHEAD_BYTES = 1 << 26
_AHEAD_SPANS = 4 * CONNECTIONS


def _check_name(source: Source) -> None:
    """A page that a filter leaves out is never fetched."""
    if named_type(source.own_name) not in (None, MAIL):
        loose.check_name(source)


def _read_file(source: Source) -> Iterator[Capture]:
    _check_name(source)
    codec, head = source.head()
    if container := container_in(source, codec, head):
        for span in split_container(source, container, 1000):
            yield from read_span(source, span)
    else:
        yield from ask_about(loose.read_loose(source, codec, head), source)


def _read_members(source: Source, span: Span) -> Iterator[Capture]:
    if "own" in span.detail:
        yield from ask_about(loose.read_loose(source, *source.head()), source)
    with members_of(source, Container(span.detail["reader"])) as members:
        if refusal := members.refusal():
            raise ItemError(refusal)
        for number in range(len(members))[span.start : span.end]:
            inner = members[number]
            yield from read_span(inner, Span(inner.file, **span.detail.get("inner", {})))


_READERS = {
    Container.ARCHIVE.value: read_archive,
    Container.TABLE.value: read_table,
    Container.ZIP.value: _read_members,
    Container.MAIL.value: _read_members,
    QUESTIONS: read_questions,
}


def read_span(source: Source, span: Span) -> Iterator[Capture]:
    detail = span.detail
    try:
        if "error" in detail:
            raise ItemError(detail["error"])
        yield from _READERS[detail["reader"]](source, span) if detail else _read_file(source)
    except ItemError as error:
        if detail:
            capture = source.capture("span", detail.get("member"), span.start, fetched_at=source.modified_at)
            yield source.fail(capture, error)
        else:
            yield from ask_about(source.fail(loose.blank_capture(source), error), source)


def _fetch(source: Source) -> None:
    with suppress(ItemError):  # met again, and given its row, when the span is read
        _check_name(source)
        source.fetch()


def read_spans(spans: Sequence[Span], root: Path | str, settings: ReadSettings, state_dir: Path) -> Iterator[Capture]:
    """The captures in order. Small remote files are fetched ahead, many at a time."""
    ahead: deque[tuple[Source, Span, Future[None] | None]] = deque()
    held = 0

    def read_oldest() -> Iterator[Capture]:
        nonlocal held
        source, span, fetching = ahead.popleft()
        if fetching:
            fetching.result()
            held -= span.file.size
        with local_failures(source.location):
            yield from read_span(source, span)

    pool = ThreadPoolExecutor(CONNECTIONS, "pagemill-fetch")
    try:
        for span in spans:
            source = Source(span.file, root, settings, state_dir)
            fetch = source.is_small_object and span.start == 0 and span.last
            ahead.append((source, span, pool.submit(_fetch, source) if fetch else None))
            held += span.file.size if fetch else 0
            while held > _AHEAD_BYTES or len(ahead) > _AHEAD_SPANS:
                yield from read_oldest()
        while ahead:
            yield from read_oldest()
    finally:
        pool.shutdown(wait=False, cancel_futures=True)
