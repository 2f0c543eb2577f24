"""`pagemill status`."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pagemill.status import RETRYABLE
from pagemill.text import counted, duration, skipped_files, tally

from .options import JsonOption, ProjectOption, open_project, out

if TYPE_CHECKING:
    from pagemill.project.model import Project

app = typer.Typer()
_STAGES = {"captures": "reading the source", "markdown": "conversion", "extractions": "the model", "records": "writing"}


def summary_lines(project: "Project", totals: dict[str, Any]) -> list[str]:
    from pagemill.store.dataset import DatasetStore

    name = totals["dataset"]
    if not totals["items"]:
        made = [(table, part["statuses"]) for table, part in totals["tables"].items() if part.get("statuses")]
        skipped = [f"  {skipped_files(totals['skipped_files'])}"] if totals["skipped_files"] else []
        return [f"{name}: {made[-1][0]} has {tally(made[-1][1])}." if made else f"{name}: no rows yet.", *skipped]
    facts = [f"valid share {totals['valid_share']:.1%}"] if totals["valid_share"] is not None else []
    facts += [skipped_files(totals["skipped_files"])] if totals["skipped_files"] else []
    facts += [f"{totals['valid_per_s']:.2f} valid a second"] if totals["valid_per_s"] else []
    facts += [f"the limit is {_STAGES[totals['limiting_stage']]}"] if totals["limiting_stage"] else []
    facts += [f"{counted(doubts, 'value')} to review"] if (doubts := totals["tables"]["review"]["rows"]) else []
    store = DatasetStore(project, name)
    retryable = sum(totals["statuses"].get(status, 0) for status in RETRYABLE)
    return [
        f"{name}: {counted(totals['items'], 'item')}: {tally(totals['statuses'])}",
        *([f"  {', '.join(facts)}"] if facts else []),
        *([f"  `pagemill run --retry-failed` asks again for {counted(retryable, 'item')}"] if retryable else []),
        *([f"  report: {store.files.url(store.report_file())}"] if store.has_report() else []),
    ]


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
    """Show where each dataset and server stands."""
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
