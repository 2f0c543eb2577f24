"""The asset of the extractions table."""

import dagster as dg

from .tables import Partition


def extractions(partition: Partition) -> dg.MaterializeResult:
    """One row for each item, with the model's reply and its status."""
    return partition.materialize("extractions")
