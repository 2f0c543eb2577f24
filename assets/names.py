"""What Dagster calls a dataset's parts."""

import dagster as dg

from pagemill.project.model import Project
from pagemill.store.dataset import CONVERSION


def dagster_name(dataset: str) -> str:
    return dataset.replace("-", "_")


def asset_key(project: Project, name: str, table: str) -> dg.AssetKey:
    return dg.AssetKey([project.origin(name) if table in CONVERSION else name, table])


def partitions(project: Project, name: str) -> dg.DynamicPartitionsDefinition:
    return dg.DynamicPartitionsDefinition(name=project.origin(name))
