"""`pagemill doctor`."""

import json
import os
from dataclasses import asdict
from pathlib import Path

import typer

from pagemill.errors import UsageError

from .options import JsonOption, ProjectOption, open_project, out

app = typer.Typer()


def _has_project(path: Path | None) -> bool:
    from pagemill.project.loader import find_project

    try:
        return bool(path or os.environ.get("PAGEMILL_PROJECT") or find_project())
    except UsageError:
        return False


@app.command()
def doctor(project: ProjectOption = None, as_json: JsonOption = False) -> None:
    """Say what this machine can run, and what it lacks.

    It lists the GPUs, vLLM and its needs, the extras, Tesseract and the free disk. In a project it also checks
    each server, the store and the local sources. It installs and starts nothing, and exits with 1 on a `problem`.
    """
    from pagemill.doctor import examine

    findings = examine(open_project(project) if _has_project(project) else None)
    if as_json:
        print(json.dumps([asdict(finding) for finding in findings], indent=2))
    else:
        width = max(len(finding.subject) for finding in findings)
        for finding in findings:
            out.print(f"{finding.state:<7}  {finding.subject:<{width}}  {finding.detail}")
    if any(finding.state == "problem" for finding in findings):
        raise typer.Exit(1)
