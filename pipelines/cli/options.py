"""What every command shares. Command modules import heavy libraries inside their functions, to keep start-up quick."""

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
