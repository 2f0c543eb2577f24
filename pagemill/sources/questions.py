"""Splitting and reading a table of questions. Those on one image share a span, and the largest images go first."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import replace
from functools import partial
from pathlib import Path

from pagemill.convert.kinds import Kind
from pagemill.digest import digest
from pagemill.errors import ItemError
from pagemill.sources import items, loose
from pagemill.sources.columns import Columns
from pagemill.sources.model import Capture, Question, SourceFile, Span
from pagemill.sources.question_index import Asked, Group, find_image, index_folder, load_groups
from pagemill.sources.source import Source

QUESTIONS = "questions"
_IMAGES_AT_ONCE = 16


def split_questions(source: Source, size: int, after: Span | None) -> Iterator[Span]:
    def seen(span: Span) -> Span:
        return with_versions(span, image_files(source, span))

    order = sorted((-group.weight, number, group.items) for number, group in load_groups(index_folder(source)))
    start = after.end or 0 if after else 0
    members, count = [], 0
    for rank, (_, number, questions) in enumerate(order[start:], start):
        if count >= size:
            yield seen(Span(source.file, count, start, rank, False, {"reader": QUESTIONS, "images": members}))
            start, members, count = rank, [], 0
        members.append(number)
        count += questions
    yield seen(Span(source.file, count, start, len(order), True, {"reader": QUESTIONS, "images": members}))


def image_files(source: Source, span: Span) -> list[SourceFile | None]:
    """Those that the span's rows name. One that cannot be found is None."""

    def find(reference: str) -> SourceFile | None:
        with suppress(ItemError):
            return find_image(source, reference)
        return None

    groups = load_groups(index_folder(source), span.detail["images"])
    with ThreadPoolExecutor(_IMAGES_AT_ONCE) as pool:
        return list(pool.map(find, [group.reference for _, group in groups if group.reference and not group.embedded]))


def with_versions(span: Span, images: list[SourceFile | None]) -> Span:
    """An image may change under an unchanged table, so the plan keeps a digest of their versions."""
    versions = digest([file and (file.size, file.version) for file in images])
    return replace(span, detail=span.detail | {"versions": versions}) if images else span


def _load_image(source: Source, folder: Path, group: Group) -> Capture | ItemError:
    """What all the questions on an image have in common."""
    try:
        if group.embedded:
            image = source.capture(kind=Kind.IMAGE, fetched_at=source.modified_at)
            items.fill(image, (folder / group.embedded).read_bytes(), source.settings)
            return image
        owner = Source(find_image(source, group.reference or ""), source.root, source.settings, source.state_dir)
    except ItemError as error:
        return error
    image = loose.blank_capture(owner)
    try:
        owner.fetch()
        loose.load(owner, image, *owner.head())
    except ItemError as error:
        return ItemError(f"the image {group.reference} cannot be used: {error}")
    return image


def _captures(
    source: Source, columns: Columns, group: Group, row: Asked, image: Capture | ItemError
) -> Iterator[Capture]:
    for number, fields in enumerate(row.questions or [None]):
        capture = source.capture(row.number, number, fetched_at=source.modified_at)
        if isinstance(image, Capture):
            capture = replace(image, id=capture.id)
        capture.offset, capture.question = row.line, Question(**fields) if fields else None
        columns.describe(capture, row.values)
        try:
            items.check_filters(source.settings, capture.url or group.reference or source.file.name)
            if row.error or isinstance(image, ItemError):
                raise ItemError(row.error or str(image))
        except ItemError as error:
            source.fail(capture, error, row.where)
        yield capture


def read_questions(source: Source, span: Span) -> Iterator[Capture]:
    folder, columns, numbers = index_folder(source), Columns(source.settings), span.detail["images"]
    groups = dict(load_groups(folder, numbers))
    with ThreadPoolExecutor(_IMAGES_AT_ONCE) as pool:
        for first in range(0, len(numbers), _IMAGES_AT_ONCE):
            batch = [groups[number] for number in numbers[first : first + _IMAGES_AT_ONCE]]
            for group, image in zip(batch, pool.map(partial(_load_image, source, folder), batch), strict=True):
                for row in group.rows:
                    yield from _captures(source, columns, group, row, image)
