"""The asset of the captures table."""

import dagster as dg

from .tables import Partition


def captures(partition: Partition) -> dg.MaterializeResult:
    """The ledger: one row for every item found in the source, usable or not."""
    return partition.materialize("captures")
