"""Builds a dataset's report.json and report.html."""

import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from pagemill.project.model import Project
from pagemill.quality import accuracy
from pagemill.quality.gold import load_gold
from pagemill.quality.matching import match_labels
from pagemill.report.checks import judge
from pagemill.report.cost import estimate
from pagemill.report.page import render
from pagemill.report.provenance import provenance_of
from pagemill.report.scan import CHANGES, MOST_GROUPS, Scan, open_scan
from pagemill.report.speed import speed_of
from pagemill.report.totals import Totals
from pagemill.status import Status
from pagemill.store.dataset import DatasetStore
from pagemill.store.files import write_whole
from pagemill.tasks.scoring import Label
from pagemill.tasks.values.labels import alternatives
from pagemill.text import skipped_files

Report = dict[str, Any]

_FORMAT_VERSION = 1
_NAMED_ROWS = 20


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
    """Reports on whatever partitions are finished. Writes both files, and returns the JSON."""
    totals = Totals(project, name)
    provenance = provenance_of(totals)
    report = {"format_version": _FORMAT_VERSION, "created_at": datetime.now(UTC).isoformat(timespec="seconds")}
    report |= totals.as_dict() | {"funnel": _funnel(totals), "failures": _failures(totals), "provenance": provenance}
    report |= {count: totals.outcome.get(count, 0) for count in ("input_truncated", "escalated", "replayed")}
    with open_scan(project, name) as scan:
        report |= speed_of(totals, scan, provenance["server"] or {})
        report |= _breakdowns(totals, scan)
        report["review"] = {"rows": 0, "items": 0, "reasons": {}} | totals.summaries["review"]
        report["review"]["examples"] = scan.doubts()
        _add_quality(report, project, totals, scan)
    if kinds := report["skipped_files"]:
        report["notes"].append(f"{skipped_files(kinds)}, and not in the valid share. `captures` has each one's cause.")
    report["cost"] = _cost(project, report)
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


def _breakdowns(totals: Totals, scan: Scan) -> Report:
    groups = {key: scan.breakdown(key) for key in MOST_GROUPS}
    report: Report = {f"{key}s": scan.count_of(key) for key in groups}
    if totals.dataset.json_schema is not None:
        rates, changes = scan.fill_rates(), scan.changes_by_day()
        report["fill_rate"] = rates["all"].get("all", {})
        report["pages"] = {change: sum(day[change] for day in changes.values()) for change in CHANGES}
        for key, named in groups.items():
            for name, group in named.items():
                group["fill_rate"] = rates[key].get(name, {})
        for day, group in groups["day"].items():
            group["pages"] = changes.get(day, dict.fromkeys(CHANGES, 0))
    return report | {f"by_{key}": named for key, named in groups.items()}


def _add_quality(report: Report, project: Project, totals: Totals, scan: Scan) -> None:
    scorer, gold = totals.task.scorer, load_gold(project, totals.store.name)
    matches, report["notes"] = [], []
    if gold:
        matches, unmatched = match_labels(gold.labels, scan.labelled_items(gold.labels))
        report["gold"] = {
            "rows": len(gold.labels),
            "unmatched": len(unmatched),
            "unmatched_rows": unmatched[:_NAMED_ROWS],
        }
        report["notes"] += gold.notes
        if unmatched and report["items"]:
            report["notes"].append(
                f"{gold.name}: {len(unmatched):,} of {len(gold.labels):,} rows match no item and are not scored, "
                f"such as {'; '.join(unmatched[:3])}."
            )
    if "answers" in scorer.capture_columns:
        in_gold = {items[0]["id"] for _, items in matches}
        own = ((alternatives(item["answers"]), item) for item in scan.labelled_items(None) if item["id"] not in in_gold)
        matches += [(Label({"answer": answers}), [item]) for answers, item in own if answers]
    if scores := scorer.score(matches):
        report["quality"] = accuracy.quality_of(scorer, scores)
        for key in MOST_GROUPS:
            for name, figures in accuracy.headlines_by(key, scorer, scores).items():
                if name in report[f"by_{key}"]:
                    report[f"by_{key}"][name]["quality"] = figures


def _cost(project: Project, report: Report) -> dict[str, Any] | None:
    """Only where the project describes its machine: a price for guessed hardware would mislead."""
    figures = project.settings.cost
    rate = report.get("valid_per_s")
    if not (figures.model_fields_set and rate):
        return None
    estimated = estimate(figures.model_copy(update={"items_per_hour": 3600 * rate}))
    return {key: estimated[key] for key in ("usd_per_1000", "usd_per_hour", "demand", "assumed")}
