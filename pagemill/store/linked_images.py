"""A table of questions names its images, which can change while the table does not."""

from collections.abc import Iterator

from pagemill.project.model import Project
from pagemill.sources.describing import describe
from pagemill.sources.model import SourceFile, Span
from pagemill.sources.questions import QUESTIONS, image_files, with_versions
from pagemill.sources.settings import Wanted
from pagemill.sources.source import Source
from pagemill.store.dataset import DatasetStore
from pagemill.store.plan import Entry, Plan


def revise_for_images(project: Project, name: str, write: bool) -> Iterator[Entry]:
    """The caller holds the plan's lock."""
    dataset, store = project.dataset(name), DatasetStore(project, name)
    plan = Plan(store)

    def now(key: str, span: Span) -> Span:
        is_table = span.detail.get("reader") == QUESTIONS and span.detail.keys() <= {"reader", "images", "versions"}
        if not is_table or describe(span.file.name, project.root, dataset.source, one_of_many=True) != span.file:
            return span
        images = image_files(Source(span.file, project.root, dataset, project.state_dir), span)
        if "versions" not in span.detail and _as_captured(store, key, images):  # Format version 1 kept none.
            return span
        return with_versions(span, images)

    for entry in plan.entries().values() if dataset.wanted is Wanted.QUESTIONS else ():
        spans = plan.spans(entry)
        if (revised := [now(entry.key, span) for span in spans]) != spans:
            yield plan.append(entry.key, entry.revision + 1, revised, write)


def _as_captured(store: DatasetStore, key: str, images: list[SourceFile | None]) -> bool:
    rows = (
        store.read("captures", key, ["size_bytes", "fetched_at"]).to_pylist() if store.footer("captures", key) else []
    )
    captured = {(row["size_bytes"], round(row["fetched_at"].timestamp(), 3)) for row in rows if row["fetched_at"]}
    return all(file and (file.size, round(file.modified_at, 3)) in captured for file in images)
