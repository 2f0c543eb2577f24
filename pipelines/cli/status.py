"""`pagemill status`."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pagemill.status import RETRYABLE
from pagemill.text import counted, duration, lost_to_a_step, skipped_files, tally

from .options import JsonOption, ProjectOption, open_project, out

if TYPE_CHECKING:
    from pagemill.project.model import Project

app = typer.Typer()
_NAMED_FIELDS = 8


def summary_lines(project: "Project", totals: dict[str, Any]) -> list[str]:
    from pagemill.report.standing import reported_quality
    from pagemill.report.totals import STAGE_WORDS
    from pagemill.store.dataset import DatasetStore

    name = totals["dataset"]
    if not totals["items"]:
        made = [(table, part["statuses"]) for table, part in totals["tables"].items() if part.get("statuses")]
        skipped = [f"  {skipped_files(totals['skipped_files'])}"] if totals["skipped_files"] else []
        return [f"{name}: {made[-1][0]} has {tally(made[-1][1])}." if made else f"{name}: no rows yet.", *skipped]
    facts = [f"valid share {totals['valid_share']:.1%}"] if totals["valid_share"] is not None else []
    facts += [skipped_files(totals["skipped_files"])] if totals["skipped_files"] else []
    facts += [f"{totals['valid_per_s']:.2f} valid a second"] if totals["valid_per_s"] else []
    facts += [f"the limit is {STAGE_WORDS[totals['limiting_stage']]}"] if totals["limiting_stage"] else []
    facts += [f"{counted(doubts, 'value')} to review"] if (doubts := totals["tables"]["review"]["rows"]) else []
    store = DatasetStore(project, name)
    retryable = sum(totals["statuses"].get(status, 0) for status in RETRYABLE)
    return [
        f"{name}: {counted(totals['items'], 'item')}: {tally(totals['statuses'])}",
        *([f"  {', '.join(facts)}"] if facts else []),
        *([f"  {lost_to_a_step(failures)}"] if (failures := totals["step_failures"]) else []),
        *(f"  {line}" for line in quality_lines(reported_quality(store))),
        *([f"  `pagemill run --retry-failed` asks again for {counted(retryable, 'item')}"] if retryable else []),
        *([f"  report: {store.files.url(store.report_file())}"] if store.has_report() else []),
    ]


def quality_lines(quality: dict[str, Any]) -> Iterator[str]:
    labels = counted(quality.get("labels", 0), "label")
    if "accuracy" in quality:
        worst_first = sorted(quality.get("fields", {}).items(), key=lambda pair: pair[1])
        fields = _listed([f"{name} {share:.1%}" for name, share in worst_first])
        yield f"accuracy {quality['accuracy']:.1%} on {labels}{fields and f': {fields}'}"
    if "anls" in quality:
        yield f"accuracy on {labels}: ANLS {quality['anls']:.4f}, exact match {quality['exact_match']:.1%}"
    if "cer" in quality:
        yield f"accuracy on {labels}: CER {quality['cer']:.4f}"
    if audited := [f"{name} {one['right']:,} of {one['labels']:,}" for name, one in quality.get("audited", {}).items()]:
        yield f"right in random audits: {_listed(audited)}"
    accepted = quality.get("accepted", {}).items()
    if shown := [f"{name} {one['share']:.1%} at {one['at_least']:g}" for name, one in accepted if one["at_least"]]:
        yield f"accepted without review: {_listed(shown)}"
    if short := [f"{name} {one['labels_needed']:,}" for name, one in accepted if one["labels_needed"]]:
        yield f"more labels needed to show `target_accuracy`: {_listed(short)}"


def _listed(parts: list[str]) -> str:
    rest = len(parts) - _NAMED_FIELDS
    return ", ".join(parts[:_NAMED_FIELDS]) + (f" and {rest:,} more" if rest > 0 else "")


def _progress_lines(found: dict[str, Any]) -> list[str]:
    if not found["planned_partitions"]:
        return ["  nothing is planned; `pagemill run` starts it"]
    left = f", {counted(found['items_left'], 'item')} to go" if found["items_left"] else ""
    left += f", about {duration(found['seconds_left'])} left" if found["seconds_left"] else ""
    days = " to ".join(dict.fromkeys([found["days"][0], found["days"][-1]]))
    changed = [f"  {', '.join(found['changed'])} changed; `pagemill run --dry-run` says what that redoes"]
    return [
        f"  {found['partitions']:,} of {counted(found['planned_partitions'], 'partition')} done (planned {days}){left}",
        *(changed if found["changed"] else []),
    ]


@app.command()
def status(
    datasets: Annotated[list[str] | None, typer.Argument(help="All of them, if none is named.")] = None,
    project: ProjectOption = None,
    as_json: JsonOption = False,
) -> None:
    """Show where each dataset and server stands.

    It gives progress, valid items a second, the time left, the stage that limits the rate, and the accuracy.
    """
    from pagemill.gateway.lease import gateway_status
    from pagemill.report.standing import standing

    from .server import describe

    loaded = open_project(project)
    found = {name: standing(loaded, name) for name in datasets or loaded.settings.datasets}
    servers = {name: gateway_status(loaded.server(name)) for name in loaded.settings.servers}
    if as_json:
        return print(json.dumps({"datasets": found, "servers": servers}, indent=2))
    for one in found.values():
        out.print("\n".join([*summary_lines(loaded, one), *_progress_lines(one)]))
    for server in servers.values():
        out.print(f"server {describe(server)}")
