"""The report of a dataset, and the checks on all of it."""

import logging

import dagster as dg
import pyarrow as pa

from pagemill.report.checks import check_names, judge
from pagemill.stages.definition import current_definition, pinned
from pagemill.store.display import markdown_preview

from .links import link
from .names import Names, prefixed
from .step import Step, resource_keys

_COLUMNS = dg.TableSchema([dg.TableColumn("status", "string"), dg.TableColumn("items", "int64")])


def report_asset(names: Names) -> dg.AssetsDefinition:
    project, name = names.project, names.dataset
    key, dataset = names.asset("report"), project.dataset(name)

    @dg.asset(
        key=key,
        description="Rates, causes, accuracy and provenance, over the partitions that are there so far.",
        deps=[names.asset(table) for table in (dataset.chain[-1], "review")],
        group_name=names.group,
        required_resource_keys=resource_keys(names, "store"),
        kinds={"json"},
        metadata={"dagster/column_schema": _COLUMNS, **link(names, "report")},
        check_specs=[
            dg.AssetCheckSpec(prefixed(names.prefix, check), asset=key, description="Judged over the whole dataset.")
            for check in check_names(dataset)
        ],
    )
    def report(context: dg.AssetExecutionContext) -> dg.MaterializeResult:
        from pagemill.report.build import build_report, report_url

        step = Step(context, names)
        with step.plain_failures():
            found = build_report(pinned(step.project, name, current_definition(step.project, name)), name)
        for note in found["notes"]:
            logging.getLogger("pagemill").warning("%s: %s", name, note)
        checks = [
            dg.AssetCheckResult(
                check_name=prefixed(names.prefix, one.name),
                passed=one.passed,
                description=one.message,
                metadata={"value": one.value},
            )
            for one in judge(dataset, found)
        ]
        metadata = link(step.names, "report") | _metadata(report_url(project, name), found)
        return dg.MaterializeResult(metadata=metadata, check_results=checks)

    return report


def _metadata(page: str, report: dict) -> dict:
    statuses = pa.table({"status": list(report["statuses"]), "items": list(report["statuses"].values())})
    return {
        "dagster/uri": page,
        "dagster/row_count": report["items"],
        "valid_share": report["valid_share"],
        "valid_per_s": report["valid_per_s"],
        "preview": dg.MetadataValue.md(markdown_preview(statuses, limit=len(statuses))),
    }
