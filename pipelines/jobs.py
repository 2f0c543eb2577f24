"""Two jobs for each dataset: one takes a partition through its chain, and one writes the report."""

import dagster as dg

from pagemill.project.model import Project
from pagemill.stages.registry import stages_of

from ..assets.names import asset_key, dagster_name


def pipeline_job_name(name: str) -> str:
    return f"{dagster_name(name)}_pipeline"


def report_job_name(name: str) -> str:
    return f"{dagster_name(name)}_report"


def jobs(project: Project, name: str) -> list:
    chain = [asset_key(project, name, table) for table in stages_of(project.dataset(name))]
    return [
        dg.define_asset_job(
            pipeline_job_name(name),
            dg.AssetSelection.assets(*chain),
            description=f"Takes one partition of {name} through all its tables.",
            executor_def=dg.in_process_executor,
        ),
        dg.define_asset_job(
            report_job_name(name),
            dg.AssetSelection.assets(asset_key(project, name, "report")),
            description=f"Writes the report of {name}.",
            executor_def=dg.in_process_executor,
            run_tags={"dagster/priority": "10"},  # or it would wait behind a whole backfill
        ),
    ]
