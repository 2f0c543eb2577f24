"""The asset of the records table."""

import dagster as dg

from .tables import Partition


def records(partition: Partition) -> dg.MaterializeResult:
    """The valid replies as typed rows."""
    return partition.materialize("records")
