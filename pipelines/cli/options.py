"""What every command shares. Command modules import heavy libraries inside their functions, to keep start-up quick."""

import logging
import os
import sys
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

from pagemill.text import printable

if TYPE_CHECKING:
    from pagemill.project.model import Project

ProjectOption = Annotated[
    Path | None,
    typer.Option(
        "--project",
        envvar="PAGEMILL_PROJECT",
        help="The project file, or its folder. Default the current folder.",
        show_default=False,
    ),
]
DatasetArgument = Annotated[str, typer.Argument(help="A dataset of the project.")]
JsonOption = Annotated[bool, typer.Option("--json", help="Print JSON.")]


class _Terminal(Console):
    """Users' text stays text: no markup, emoji codes or control characters."""

    def __init__(self, stderr: bool = False) -> None:
        super().__init__(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=stderr)

    def render_str(self, text: str, **options: Any) -> Text:  # pyright: ignore[reportIncompatibleMethodOverride]
        return super().render_str(printable(text), **options)


out, err = _Terminal(), _Terminal(stderr=True)


def write_exactly(text: str) -> None:
    """Unchanged for a file or a pipe, and harmless for a terminal."""
    sys.stdout.write(printable(text) if sys.stdout.isatty() else text)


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
