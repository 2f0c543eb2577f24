"""The Dagster definitions of a project, all from its project file."""

from pathlib import Path

import dagster as dg
from dagster._utils.schedules import is_valid_cron_schedule

from pagemill.errors import UsageError
from pagemill.project.loader import load_project
from pagemill.project.model import Project
from pagemill.stages.registry import stages_of

from ..assets.names import asset_key
from ..assets.registry import TABLE_ASSETS
from ..assets.report import report_asset
from ..assets.tables import table_asset
from ..resources.store import StoreResource
from ..resources.vllm import VllmResource
from .automation import capture_sensor, report_sensor, schedule
from .jobs import jobs


def build_defs(project: Project | Path | str | None = None) -> dg.Definitions:
    """The assets, checks, jobs, schedules, sensors and resources of a project. Merge them with your own."""
    project = project if isinstance(project, Project) else load_project(project)
    datasets = project.settings.datasets
    for name, dataset in datasets.items():
        if dataset.schedule and not is_valid_cron_schedule(dataset.schedule):
            raise UsageError(f'The schedule of `{name}` is not a cron line; write one such as "0 3 * * *".')
    tables = [
        table_asset(project, name, TABLE_ASSETS[table])
        for name, dataset in datasets.items()
        for table in stages_of(dataset)
        if asset_key(project, name, table).path[0] == name
    ]
    return dg.Definitions(
        assets=[*tables, *(report_asset(project, name) for name in datasets)],
        jobs=[job for name in datasets for job in jobs(project, name)],
        schedules=[schedule(project, name) for name, dataset in datasets.items() if dataset.schedule],
        sensors=[sensor(project, name) for name in datasets for sensor in (capture_sensor, report_sensor)],
        resources={
            "store": StoreResource(project_file=str(project.file)),
            "vllm": VllmResource(project_file=str(project.file)),
        },
        # One process for a partition's whole chain: a process for each step costs six times the CPU.
        executor=dg.in_process_executor,
    )


@dg.definitions
def defs() -> dg.Definitions:
    """What workspace.yaml loads: the project in PAGEMILL_PROJECT or the current folder."""
    return build_defs()
