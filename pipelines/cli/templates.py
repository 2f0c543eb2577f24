"""`pagemill templates`."""

import json
from typing import Any

import typer

from pagemill.text import counted

from .options import DatasetArgument, JsonOption, ProjectOption, open_project, out

app = typer.Typer()


@app.command()
def templates(dataset: DatasetArgument, project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Show the templates that a dataset has learned."""
    loaded = open_project(project)
    is_on = loaded.dataset(dataset).templates
    from pagemill.report.templates import templates_in_brief, templates_of
    from pagemill.report.totals import Totals

    found = templates_of(loaded, Totals(loaded, dataset))
    if as_json:
        return print(json.dumps(found, indent=2))
    for template in found["templates"]:
        out.print("\n".join(_lines(template)) + "\n")
    if not (is_on or found["templates"]):
        return out.print(f"{dataset} has no templates. Give it `templates: true`, and the next run learns them.")
    out.print("\n".join(templates_in_brief(found, most_sites=None)))
    if found["asked_because"]:
        out.print("Beside the audits, it was asked for these reasons:")
    for reason, count in found["asked_because"].items():
        out.print(f"  {counted(count, 'page')}: {reason}")


def _lines(template: dict[str, Any]) -> list[str]:
    audit, holds = template["audit"], template["holds"] or {}
    limits = " ".join(f"{end} {time}" for end, time in holds.items() if time)
    return [
        f"{template['site']}: {template['model']}, {template['state']}",
        f"  It was learned from {counted(template['learned_from'], 'answer')} and has "
        f"{counted(template['items'], 'item')}. The model disagreed in {audit['disagreed']:,} of "
        f"{counted(audit['pages'], 'audit')}.",
        *([f"  It was withdrawn because {cause}."] if (cause := template["withdrawn_because"]) else []),
        *([f"  It holds for pages captured {limits}."] if limits else []),
        *(f"  {name}: {words}" for name, words in template["rules"].items()),
    ]
