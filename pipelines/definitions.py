"""The Dagster definitions of a project, all from its project file."""

import re
from pathlib import Path

import dagster as dg

from pagemill.errors import UsageError
from pagemill.project.loader import load_project
from pagemill.project.model import Project

from ..assets.names import Names, prefixed
from ..assets.registry import TABLE_ASSETS
from ..assets.report import report_asset
from ..assets.tables import table_asset
from ..resources.store import StoreResource
from ..resources.vllm import VllmResource
from .jobs import pipeline_job, plan_job, report_job
from .schedules import schedule
from .sensors import capture_sensor, report_sensor


def build_defs(project: Project | Path | str | None = None, prefix: str | None = None) -> dg.Definitions:
    """The assets, checks, jobs, schedules, sensors and resources of a project. Merge them with your own.

    With a `prefix` such as "pm", asset keys begin with `pm` and every other name with `pm_`, and no executor is set.
    """
    project = project if isinstance(project, Project) else load_project(project)
    if prefix and not re.fullmatch(r"[A-Za-z]\w*", prefix, re.ASCII):
        raise UsageError(f"The prefix {prefix!r} cannot begin a name in Dagster; use letters, digits and underscores.")
    file = str(project.file)
    shared = dg.Definitions(
        resources={
            prefixed(prefix, "store"): StoreResource(project_file=file),
            prefixed(prefix, "vllm"): VllmResource(project_file=file),
        },
        # One process for a partition's whole chain: a process for each step costs six times the CPU.
        executor=None if prefix else dg.in_process_executor,
    )
    everyone = [Names(project, name, prefix) for name in project.settings.datasets]
    plan_jobs = {names.dataset: plan_job(names) for names in everyone if names.origin.dataset == names.dataset}
    return dg.Definitions.merge(
        shared,
        dg.Definitions(jobs=list(plan_jobs.values())),
        *(_dataset_defs(names, plan_jobs[names.origin.dataset]) for names in everyone),
    )


def _dataset_defs(names: Names, plan: dg.JobDefinition) -> dg.Definitions:
    pipeline = pipeline_job(names)
    return dg.Definitions(
        assets=[*(table_asset(names, TABLE_ASSETS[table]) for table in names.own_tables), report_asset(names)],
        jobs=[pipeline, report_job(names)],
        schedules=[schedule(names)] if names.project.dataset(names.dataset).schedule else [],
        sensors=[capture_sensor(names, [pipeline, plan]), report_sensor(names)],
    )


@dg.definitions
def defs() -> dg.Definitions:
    """The project in PAGEMILL_PROJECT or the current folder."""
    return build_defs()
