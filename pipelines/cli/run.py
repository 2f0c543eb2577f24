"""`pagemill run`."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import StrEnum
from typing import TYPE_CHECKING, Annotated

import typer

from pagemill.errors import UsageError
from pagemill.status import RETRYABLE, Status
from pagemill.text import counted

from ..backfill.forks import start_fork_server
from .options import ProjectOption, err, open_project, out, show_notices

if TYPE_CHECKING:
    from pagemill.project.model import Project
    from pagemill.stages.phases import Phase
    from pagemill.stages.request import RunRequest

    from ..backfill.phase import Standing

app = typer.Typer()
_LINE_EVERY_S = 30


class Table(StrEnum):
    CAPTURES = "captures"
    MARKDOWN = "markdown"
    EXTRACTIONS = "extractions"
    RECORDS = "records"


@app.command()
def run(
    datasets: Annotated[list[str] | None, typer.Argument(help="All of them, if none is named.")] = None,
    project: ProjectOption = None,
    until: Annotated[Table | None, typer.Option(help="Stop after this table.")] = None,
    partition: Annotated[
        str,
        typer.Option(
            "--partition", "--day", metavar="START", help="Only the partitions whose keys begin so, such as 2026-03-14."
        ),
    ] = "",
    retry_failed: Annotated[
        bool, typer.Option("--retry-failed", help="Ask again for timeouts and server errors.")
    ] = False,
    redo: Annotated[
        list[str] | None,
        typer.Option(metavar="STATUS", help="Ask again for the rows with this status, such as off_schema."),
    ] = None,
    where: Annotated[
        str | None, typer.Option(metavar="SQL", help="Ask again for the rows that meet this, such as 'price IS NULL'.")
    ] = None,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Redo what another version of Pagemill, or of a converter, made.")
    ] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only say what would be done, and change nothing.")
    ] = False,
) -> None:
    """Make the tables, or bring them up to date.

    It does only what is missing or has changed, so you can stop it and run it again. It needs no daemon.
    """
    loaded = open_project(project)
    if not dry_run:
        start_fork_server()  # It has Dagster to import, on a core that would be idle.
    from pagemill.stages.preflight import preflight
    from pagemill.stages.request import RunRequest

    statuses = [*_statuses(redo or []), *(RETRYABLE if retry_failed else ())]
    request = RunRequest(datasets or [], until and until.value, partition, statuses, where, refresh)
    if not dry_run:
        raise typer.Exit(0 if run_and_summarize(loaded, request) else 1)
    for name in request.names(loaded):
        preflight(loaded, name)
    show_notices(out.print)
    out.print("\n".join(request.describe(loaded)))
    for name in request.names(loaded):
        if loaded.dataset(name).templates:
            from pagemill.capacity.savings import savings_in_words

            out.print(f"{name}: {savings_in_words(loaded, name)}")


def _statuses(words: list[str]) -> list[Status]:
    from pagemill.project.model import suggestion

    names = [name.strip().lower() for word in words for name in word.split(",")]
    for name in set(names) - set(Status):
        raise UsageError(f"`{name}` is not a status; {suggestion(name, Status)}")
    return list(map(Status, names))


def run_and_summarize(project: "Project", request: "RunRequest") -> bool:
    """Whether every check passed."""
    start_fork_server()
    from pagemill.report.templates import templates_in_brief, templates_of
    from pagemill.report.totals import Totals, dataset_totals

    from ..backfill.launch import run as run_request
    from .status import summary_lines

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        failed_checks = run_request(project, request, _bar)
    except KeyboardInterrupt:
        err.print("Stopped. `pagemill run` goes on from here.")
        raise typer.Exit(130) from None
    for name, failures in failed_checks.items():
        out.print("\n".join(summary_lines(project, dataset_totals(project, name))))
        if project.dataset(name).templates:
            for line in templates_in_brief(templates_of(project, Totals(project, name))):
                out.print(f"  {line}")
        for failure in failures:
            err.print(f"{name}: a check failed. {failure}")
    return not any(failed_checks.values())


@contextmanager
def _bar(phase: "Phase") -> Iterator[Callable[["Standing", int], None]]:
    """A bar on a terminal, and a line now and then in a log."""
    from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeElapsedColumn, TimeRemainingColumn

    columns = ("{task.description}", BarColumn(), MofNCompleteColumn(), TimeElapsedColumn(), TimeRemainingColumn())
    last_line = time.monotonic()
    with Progress(*columns, console=err, disable=not err.is_terminal, refresh_per_second=2, transient=True) as bar:
        task = bar.add_task(phase.dataset, total=None)

        def show(standing: "Standing", answers: int) -> None:
            nonlocal last_line
            done = min(standing.done + answers, standing.items)
            bar.update(task, completed=done, total=standing.items or None)
            if not err.is_terminal and time.monotonic() - last_line > _LINE_EVERY_S:
                last_line = time.monotonic()
                err.print(
                    f"{phase.dataset}: {done:,} of {counted(standing.items, 'item')}{' so far' * standing.planning}"
                )

        yield show
