"""The partitioned assets. Each builds one file, and the library knows how."""

import dagster as dg

from pagemill.project.model import Project
from pagemill.stages.build import build

from ..resources.store import StoreResource
from ..resources.vllm import VllmResource
from .checks import partition_check_specs, partition_checks
from .tables import materialize, plain_failures, table_asset

_DESCRIPTIONS = {
    "captures": "The ledger: one row for every item found in the source, usable or not.",
    "markdown": "The text of each capture, or of each page of a PDF or TIFF, with the converter that made it.",
    "extractions": "One row for each item, with the model's reply and its status.",
    "records": "The valid replies as typed rows. Doubtful values go to the review table beside it.",
}


def chain_asset(project: Project, name: str, table: str) -> dg.AssetsDefinition:
    @table_asset(project, name, table, _DESCRIPTIONS[table], partition_check_specs(project, name, table))
    def body(context: dg.AssetExecutionContext, store: StoreResource, vllm: VllmResource) -> dg.MaterializeResult:
        with plain_failures(context):
            work, key = store.work(context, name, vllm), context.partition_key
            metadata = materialize(work, table, key)
            if table == work.dataset.chain[-1]:
                metadata["to_review"] = build(work, "review", key).footer.rows
            return dg.MaterializeResult(metadata=metadata, check_results=partition_checks(work, table, key))

    return body
