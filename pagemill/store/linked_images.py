"""A table of questions names its images, which can change while the table does not."""

from collections.abc import Iterator

from pagemill.project.model import Project
from pagemill.sources.describing import describe
from pagemill.sources.model import Span
from pagemill.sources.questions import QUESTIONS, as_now
from pagemill.sources.settings import Wanted
from pagemill.sources.source import Source
from pagemill.store.dataset import DatasetStore
from pagemill.store.plan import Entry, Plan


def revise_for_images(project: Project, name: str, write: bool) -> Iterator[Entry]:
    """The caller holds the plan's lock."""
    dataset, plan = project.dataset(name), Plan(DatasetStore(project, name))

    def now(span: Span) -> Span:
        is_table = span.detail.get("reader") == QUESTIONS and span.detail.keys() <= {"reader", "images", "versions"}
        if not is_table or describe(span.file.name, project.root, dataset.source, one_of_many=True) != span.file:
            return span
        return as_now(Source(span.file, project.root, dataset, project.state_dir), span)

    for entry in plan.entries().values() if dataset.wanted is Wanted.QUESTIONS else ():
        spans = plan.spans(entry)
        if (revised := list(map(now, spans))) != spans:
            yield plan.append(entry.key, entry.revision + 1, revised, write)
