"""The asset of the evidence table."""

import dagster as dg

from .tables import Partition


def evidence(partition: Partition) -> dg.MaterializeResult:
    """Each value of each record, with its place in the page and its confidence."""
    return partition.materialize("evidence")
