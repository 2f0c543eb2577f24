"""`pagemill report`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from .options import JsonOption, ProjectOption, err, open_project, out
from .status import quality_lines

app = typer.Typer()


@app.command()
def report(
    dataset: Annotated[str, typer.Argument(help="The dataset to report on.")],
    as_json: JsonOption = False,
    show: Annotated[bool, typer.Option("--open", help="Open the report in a browser.")] = False,
    project: ProjectOption = None,
) -> None:
    """Build a dataset's HTML report, and print its path.

    It reads the finished partitions and the labels, and asks no model.
    """
    loaded = open_project(project)
    loaded.dataset(dataset)

    from pagemill.quality.gold import check_gold
    from pagemill.report.build import build_report, local_page, report_url

    check_gold(loaded, dataset)
    built = build_report(loaded, dataset)
    failed = [check["message"] for check in built["checks"] if not check["passed"]]
    accuracy = () if as_json else quality_lines(built.get("quality", {}))
    for line in (*accuracy, *built["notes"], *failed):
        err.print(line)
    out.print(json.dumps(built, indent=2) if as_json else report_url(loaded, dataset))
    if show:
        _open(local_page(loaded, dataset))


def _open(page: Path) -> None:
    import webbrowser

    if not webbrowser.open(page.as_uri()):
        err.print(f"No browser was found; open {page} in one.")
