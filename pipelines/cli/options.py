"""What every command shares. Command modules import heavy libraries inside their functions, to keep start-up quick."""

import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from rich.console import Console

if TYPE_CHECKING:
    from pagemill.project.model import Project

ProjectOption = Annotated[
    Path | None,
    typer.Option("--project", envvar="PAGEMILL_PROJECT", help="The project file, or its folder.", show_default=False),
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]

# Markup and emoji codes are off because users' text stays text.
out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)


def open_project(path: Path | None) -> "Project":
    from pagemill.project.loader import load_project

    return load_project(path)


def is_verbose() -> bool:
    return bool(os.environ.get("PAGEMILL_VERBOSE"))


class _Notices(logging.Handler):
    def __init__(self, console: Console) -> None:
        super().__init__()
        self._console = console

    def emit(self, record: logging.LogRecord) -> None:
        self._console.print(record.getMessage())


def show_notices(console: Console = err) -> None:
    """Prints what the library has to say, such as which engine it chose."""
    logger = logging.getLogger("pagemill")
    logger.handlers, logger.propagate = [_Notices(console)], False
    logger.setLevel(logging.INFO)
