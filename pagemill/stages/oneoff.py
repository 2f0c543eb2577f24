"""The pipeline on a few files, with no project file, no Dagster and nothing left behind."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from pagemill.errors import UsageError
from pagemill.gateway.lease import stop_gateway
from pagemill.project.model import Project, ProjectSettings
from pagemill.rows import CaptureRow, ExtractionRow
from pagemill.stages.preflight import preflight
from pagemill.stages.work import Work
from pagemill.store.planner import extend_plan
from pagemill.tasks.schema.check import check_schema

_NAME = "files"


def run_once(dataset: dict[str, Any], server: dict[str, Any]) -> Iterator[tuple[ExtractionRow, CaptureRow]]:
    """Each row of extractions with its capture. Both arguments hold the keys of the project file."""
    if "schema" in dataset:
        check_schema(dataset["schema"])
    with tempfile.TemporaryDirectory(prefix="pagemill-") as folder:
        written = {
            "store": f"{folder}/store",
            "servers": {"model": server},
            "datasets": {_NAME: dataset | {"server": "model"}},
        }
        try:
            settings = ProjectSettings.model_validate(written)
        except ValidationError as error:
            detail = error.errors()[0]
            raise UsageError(f"Check --{detail['loc'][2] if detail['loc'][2:] else 'help'}: {detail['msg']}.") from None
        project = Project(settings, Path(folder, "pagemill.yaml"), Path.cwd(), Path(folder, "state"))
        preflight(project, _NAME)
        work = Work(project, _NAME)
        try:
            for entry in list(extend_plan(project, _NAME)):
                work.build("extractions", entry.key)
                captures = {row.id: row for row in work.rows("captures", entry.key)}
                yield from ((row, captures[row.capture_id]) for row in work.rows("extractions", entry.key))
        finally:
            stop_gateway(project.server("model"))
