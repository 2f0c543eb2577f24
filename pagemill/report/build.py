"""Builds a dataset's report.json and report.html."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pagemill.project.model import Project
from pagemill.quality.calibration import Calibration
from pagemill.report.checks import judge
from pagemill.report.cost import estimate
from pagemill.report.page import render
from pagemill.report.provenance import provenance_of
from pagemill.report.quality import Quality
from pagemill.report.scan import CHANGES, MOST_GROUPS, Scan
from pagemill.report.speed import speed_of
from pagemill.report.templates import templates_of
from pagemill.report.totals import Totals
from pagemill.stages.labels import Labels
from pagemill.stages.scanning import modest_connection
from pagemill.stages.trust import settle
from pagemill.stages.work import Work
from pagemill.status import Status
from pagemill.store.dataset import DatasetStore
from pagemill.store.definition import stored_definition
from pagemill.store.files import write_whole
from pagemill.text import lost_to_a_step, skipped_files

Report = dict[str, Any]

_FORMAT_VERSION = 1


def report_url(project: Project, name: str) -> str:
    """The path or URL of a dataset's report."""
    store = DatasetStore(project, name)
    return store.files.url(store.report_file())


def local_page(project: Project, name: str) -> Path:
    """The HTML report on this machine, copied from the store where that is a bucket."""
    store = DatasetStore(project, name)
    page = store.report_file()
    if store.files.is_local:
        return Path(store.files.path(page))
    write_whole(project.state_dir / "reports" / f"{name}.html", store.files.read(page))
    return project.state_dir / "reports" / f"{name}.html"


def build_report(project: Project, name: str) -> Report:
    """Reports on whatever partitions are finished. Writes both files, and returns the JSON.

    Only here are all the labels seen together, so `evidence` and `review` are first brought up to date with them.
    """
    work = Work(project, name) if stored_definition(DatasetStore(project, name)) else None
    project = work.project if work else project
    labels = Labels(project, name)
    calibration = settle(work, labels) if work else Calibration(project.dataset(name).target_accuracy)
    totals = Totals(project, name)
    provenance, quality = provenance_of(totals), Quality(totals, labels, calibration)
    report = {"format_version": _FORMAT_VERSION, "created_at": datetime.now(UTC).isoformat(timespec="seconds")}
    report |= totals.as_dict() | {"funnel": _funnel(totals), "failures": _failures(totals), "provenance": provenance}
    report |= {count: totals.outcome.get(count, 0) for count in ("input_truncated", "escalated", "replayed")}
    with modest_connection(project, name) as connection:
        scan = Scan(connection, project, name)
        report |= speed_of(totals, scan, provenance["server"] or {})
        report |= _breakdowns(totals, scan, quality)
        report["review"] = {"rows": 0, "items": 0, "reasons": {}} | totals.summaries["review"]
        report["review"]["examples"] = scan.doubts()
    report |= quality.keys()
    if kinds := report["skipped_files"]:
        report["notes"].append(f"{skipped_files(kinds)}, and not in the valid share. `captures` has each one's cause.")
    if failures := report["step_failures"]:
        report["notes"].append(f"{lost_to_a_step(failures)}.")
    report["cost"] = _cost(project, report)
    report |= {"templates": templates_of(project, totals)} if totals.dataset.templates else {}
    report["min_valid_share"] = totals.dataset.min_valid_share
    report["checks"] = [vars(verdict) for verdict in judge(totals.dataset, report)]
    store = totals.store
    store.files.write(store.report_file("json"), json.dumps(report, indent=2, allow_nan=False).encode())
    store.files.write(store.report_file(), render(report).encode(errors="replace"))
    return report


def _funnel(totals: Totals) -> list[dict[str, Any]]:
    def count(table: str, *statuses: str) -> int:
        summary = totals.summaries[table]
        return (
            sum(summary.get("statuses", {}).get(status, 0) for status in statuses)
            if statuses
            else summary.get("rows", 0)
        )

    chain = totals.dataset.chain
    steps = {"captures": count("captures"), "usable": count("captures", Status.OK)}
    if "markdown" in chain:
        steps["pages with text"] = count("markdown", Status.OK)
    if "extractions" in chain:
        steps |= {"valid replies": totals.good(totals.outcome), "records": count("records")}
    return [{"step": step, "count": number} for step, number in steps.items()]


def _failures(totals: Totals) -> list[dict[str, Any]]:
    """The causes in the last table that has rows, as each table repeats those of the one before."""
    summaries = [totals.summaries[table] for table in reversed(totals.dataset.chain)]
    summary = next((one for one in summaries if one.get("statuses")), {})
    causes = [
        {"status": status, "count": summary["statuses"][status], "examples": examples}
        for status, examples in summary.get("examples", {}).items()
        if status not in totals.task.good
    ]
    return sorted(causes, key=lambda cause: (cause["status"] == Status.SKIPPED, -cause["count"], cause["status"]))


def _breakdowns(totals: Totals, scan: Scan, quality: Quality) -> Report:
    report: Report = {f"{key}s": scan.count_of(key) for key in MOST_GROUPS}
    for key in MOST_GROUPS:
        labelled = quality.by(key)
        groups = report[f"by_{key}"] = scan.breakdown(key, labelled)
        for name in labelled.keys() & groups.keys():
            groups[name]["quality"] = labelled[name]
            groups[name]["health"] *= _share_right(labelled[name])
    report["by_site"] = dict(sorted(report["by_site"].items(), key=lambda pair: pair[1]["health"]))
    if totals.dataset.json_schema is not None:
        changes = scan.changes_by_day()
        report["fill_rate"] = scan.fill_rate()
        report["pages"] = {change: sum(day[change] for day in changes.values()) for change in CHANGES}
        for day, group in report["by_day"].items():
            group["pages"] = changes.get(day, dict.fromkeys(CHANGES, 0))
    return report


def _share_right(figures: Report) -> float:
    return max(1 - figures["cer"], 0) if "cer" in figures else figures.get("accuracy", figures.get("anls", 1))


def _cost(project: Project, report: Report) -> dict[str, Any] | None:
    """Only where the project describes its machine: a price for guessed hardware would mislead."""
    figures = project.settings.cost
    rate = report.get("valid_per_s")
    if not (figures.model_fields_set and rate):
        return None
    estimated = estimate(figures.model_copy(update={"items_per_hour": 3600 * rate}))
    return {key: estimated[key] for key in ("usd_per_1000", "usd_per_hour", "demand", "assumed")}
