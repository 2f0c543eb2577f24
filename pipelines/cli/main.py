"""The `pagemill` command."""

import atexit
import gc
import os
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer

from pagemill import __version__
from pagemill.errors import PagemillError

from .options import ProjectOption, err, is_verbose, show_notices, take_project

COMMAND_MODULES = (
    "start",
    "doctor",
    "preview",
    "run",
    "ui",
    "status",
    "report",
    "review",
    "correct",
    "sql",
    "export",
    "templates",
    "oneliners",
    "ocr",
    "serve",
    "server",
    "evaluate",
    "capacity",
    "cost",
    "lora",
    "upkeep",
    "worker",
)

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
for _name in COMMAND_MODULES:
    app.add_typer(import_module(f".{_name}", __package__).app)


def _show_version(asked: bool) -> None:
    if asked:
        print(f"pagemill {__version__}")
        raise typer.Exit


@app.callback()
def _common(
    project: ProjectOption = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Show tracebacks and Dagster's log.")] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Turn captured web pages, scans and documents into validated, typed Parquet.

    To see it work, run `pagemill demo`. To start a project, run `pagemill init`, then `preview`, `run` and `sql`.
    """
    take_project(project)


def main() -> None:
    gc.set_threshold(20_000)  # Importing Dagster makes many objects and no garbage.
    atexit.register(gc.freeze)  # To collect them at the exit would take a second.
    # A shell starts a background job with SIGINT ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    if "--verbose" in sys.argv:  # It is taken before or after the command.
        os.environ["PAGEMILL_VERBOSE"] = "1"
    show_notices()
    try:
        app([argument for argument in sys.argv[1:] if argument != "--verbose"], prog_name="pagemill")
    except Exception as error:
        if is_verbose():
            err.print_exception()
        if isinstance(error, PagemillError):
            err.print(str(error))
            sys.exit(error.exit_status)
        cause = str(error).strip().partition("\n")[0]
        err.print(f"Pagemill stopped on {type(error).__name__}: {cause} (--verbose shows where).")
        sys.exit(1)


if __name__ == "__main__":
    main()
