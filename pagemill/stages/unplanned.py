"""A source for those who read it with no plan: a sample, an evaluation, or a call from Python."""

from itertools import filterfalse

from pagemill.project.model import Project
from pagemill.sources.listing import looks_unfinished
from pagemill.sources.model import Span
from pagemill.sources.splitting import split
from pagemill.store.planner import source_files

_SPAN_ITEMS = 50  # small, so that one item of a large archive is reached by reading little of it


def spans_of(project: Project, name: str) -> list[Span]:
    dataset, files = project.dataset(name), filterfalse(looks_unfinished, source_files(project, name))
    return [span for file in files for span in split(file, project.root, dataset, _SPAN_ITEMS, project.state_dir)]
