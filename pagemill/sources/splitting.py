"""Cutting a file into spans that can be read by themselves."""

from collections.abc import Iterator
from pathlib import Path

from pagemill.errors import ItemError
from pagemill.sources.archives import split_archive, split_zip
from pagemill.sources.asking import split_document
from pagemill.sources.media import Container, container_of, named_container, named_type
from pagemill.sources.model import SourceFile, Span
from pagemill.sources.questions import split_questions
from pagemill.sources.rows import split_table
from pagemill.sources.settings import ReadSettings, Wanted
from pagemill.sources.source import Source
from pagemill.sources.storage import local_failures

_LARGEST_UNNAMED_PAGE = 1 << 20


def _passes_for_one_item(source: Source) -> bool:
    """Opening each remote page to plan it would fetch it twice, one request after another."""
    name = source.file.name
    if not source.remote or named_container(name):
        return False
    return named_type(name) is not None or (source.is_small_object and source.file.size <= _LARGEST_UNNAMED_PAGE)


def split_container(source: Source, container: Container, size: int, after: Span | None = None) -> Iterator[Span]:
    if container == Container.TABLE:
        return (split_questions if source.settings.wanted is Wanted.QUESTIONS else split_table)(source, size, after)
    return (split_zip if container == Container.ZIP else split_archive)(source, size, after)


def _split(source: Source, size: int, after: Span | None) -> Iterator[Span]:
    asking = source.settings.wanted is Wanted.QUESTIONS
    if _passes_for_one_item(source):
        return iter([Span(source.file, max(1, len(source.settings.questions)) if asking else 1)])
    source.fetch()
    codec, head = source.whole.head()
    if container := container_of(source.file.name, head, codec is not None):
        return split_container(source, container, size, after)
    return iter([split_document(source, codec, head) if asking else Span(source.file)])


def split(
    file: SourceFile, root: Path | str, settings: ReadSettings, size: int, state_dir: Path, after: Span | None = None
) -> Iterator[Span]:
    """Spans of about `size` items, behind `after` if it is given. Every file gets one at least."""
    if after and after.last:
        return
    source = Source(file, root, settings, state_dir)
    begun = after is not None
    with local_failures(source.location):
        try:
            for span in _split(source, size, after):
                begun = True
                yield span
        except ItemError as error:
            # Reading a whole file meets the same error, and gives it a row.
            yield Span(file, detail={"error": str(error)} if begun else {})
