"""Links from Dagster's UI to a dataset's report and review pages. A browser opens no file:// link from there."""

from contextlib import suppress
from pathlib import Path
from typing import Literal

import dagster as dg

from pagemill.project.model import Project

from .names import Names

_USUAL_PORT = 3100  # that of `pagemill review`
_PATHS = {"report": "reports", "review": "review"}


def port_file(project: Project) -> Path:
    return project.state_dir / "review-port"


def last_port(project: Project) -> int:
    """Where `pagemill ui` served the pages last."""
    with suppress(OSError, ValueError):
        return int(port_file(project).read_text())
    return _USUAL_PORT


def review_url(project: Project) -> str:
    return (project.settings.review_url or f"http://127.0.0.1:{last_port(project)}").rstrip("/")


def link(names: Names, page: Literal["report", "review"]) -> dict[str, dg.MetadataValue]:
    return {page: dg.MetadataValue.url(f"{review_url(names.project)}/{_PATHS[page]}/{names.dataset}")}
