"""The stages, and which of them a dataset has."""

import pyarrow as pa

from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import Project
from pagemill.stages.base import Stage
from pagemill.stages.captures import Captures
from pagemill.stages.evidence import Evidence
from pagemill.stages.extractions import Extractions
from pagemill.stages.markdown import Markdown
from pagemill.stages.records import Records
from pagemill.stages.review import Review

# Each fingerprint takes in those before it here, so a new stage goes at the end.
STAGES: dict[str, Stage] = {
    stage.name: stage for stage in (Captures(), Markdown(), Extractions(), Records(), Review(), Evidence())
}


def stages_of(dataset: DatasetSettings) -> dict[str, Stage]:
    """Each comes after the one that it is made from."""
    ordered: dict[str, Stage] = {}

    def add(stage: Stage) -> None:
        if upstream := stage.upstream(dataset):
            add(STAGES[upstream])
        ordered.setdefault(stage.name, stage)

    for stage in STAGES.values():
        if stage.belongs_to(dataset):
            add(stage)
    return ordered


def schemas_of(project: Project, name: str) -> dict[str, pa.Schema]:
    return {table: stage.schema(project, name) for table, stage in stages_of(project.dataset(name)).items()}


def reaches(until: str | None, table: str) -> bool:
    """Whether work that stops after `until` gets as far as this table."""
    return until is None or [*STAGES].index(table) <= [*STAGES].index(until)
