"""The asset of the review table."""

import dagster as dg

from .tables import Partition


def review(partition: Partition) -> dg.MaterializeResult:
    """The values and pages that a person should look at, each with the reason."""
    return partition.materialize("review")
