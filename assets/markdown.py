"""The asset of the markdown table."""

import dagster as dg

from .tables import Partition


def markdown(partition: Partition) -> dg.MaterializeResult:
    """The text of each capture, or of each page of a PDF or TIFF, with the converter that made it."""
    return partition.materialize("markdown")
