"""What every command shares. Command modules import heavy libraries inside their functions, to keep start-up quick."""

import logging
import os
from collections import deque
from collections.abc import Callable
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


def take_project(project: ProjectOption = None) -> None:
    """For a --project that comes before the command."""
    if project:
        os.environ["PAGEMILL_PROJECT"] = str(project)


def is_verbose() -> bool:
    return bool(os.environ.get("PAGEMILL_VERBOSE"))


class _Notices(logging.Handler):
    """Says each thing once, though several workers have it to say."""

    def __init__(self, say: Callable[[str], None]) -> None:
        super().__init__()
        self._say, self._recent = say, deque[str](maxlen=4)

    def emit(self, record: logging.LogRecord) -> None:
        if (message := record.getMessage()) not in self._recent:
            self._recent.append(message)
            self._say(message)


def show_notices(say: Callable[[str], None] = err.print) -> None:
    """Passes on what the library has to say, such as which engine it chose."""
    logger = logging.getLogger("pagemill")
    logger.handlers, logger.propagate = [_Notices(say)], False
    logger.setLevel(logging.INFO)
