"""`pagemill correct`."""

from collections import Counter
from typing import Annotated

import typer

from pagemill.text import counted

from .options import ProjectOption, err, open_project, out

app = typer.Typer()


@app.command()
def correct(
    dataset: Annotated[str, typer.Argument(help="The dataset whose records to correct.")],
    file: Annotated[str, typer.Argument(help="CSV, XLSX or JSON Lines with id, field, value and optionally index.")],
    project: ProjectOption = None,
) -> None:
    """Take corrections from a spreadsheet.

    If any row is wrong, none is applied. The tables are brought up to date, and no model is asked.
    """
    loaded = open_project(project)
    loaded.dataset(dataset)

    from pagemill.quality.corrections.log import Kind, judged_partitions
    from pagemill.report.build import build_report
    from pagemill.stages.corrections import catch_up, take_file
    from pagemill.stages.work import Work

    work = Work(loaded, dataset)
    sheet = take_file(work, file)
    kinds = Counter(verdict.kind for verdict in sheet.verdicts)
    taken_back = sum(verdict.kind is Kind.ACCEPT and bool(verdict.replaces) for verdict in sheet.verdicts)
    outcomes = {
        "corrected": kinds[Kind.CORRECT],
        "marked absent": kinds[Kind.ABSENT],
        "accepted as the model gave it": kinds[Kind.ACCEPT] - taken_back,
        "put back to the model's value, in place of an earlier verdict": taken_back,
        "with nothing new": sheet.rows - len(sheet.verdicts),
    }
    told = ", ".join(f"{count:,} {outcome}" for outcome, count in outcomes.items() if count)
    out.print(f"{dataset}: {counted(sheet.rows, 'row')}{told and f': {told}'}.")
    if waiting := catch_up(work, judged_partitions(work.store)):
        err.print(
            f"{dataset}: a run is unfinished in {counted(len(waiting), 'partition')}, "
            "so the corrections there reach the tables with the next `pagemill run`."
        )
    if sheet.verdicts and work.store.has_report():
        build_report(work.project, dataset)
