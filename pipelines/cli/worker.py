"""`pagemill worker` and `pagemill exec`: the processes of a deployment on many machines."""

import os
import shutil
import sys
from typing import Annotated

import typer

from pagemill.errors import UsageError

from .options import ProjectOption, is_verbose, open_project

app = typer.Typer()


@app.command()
def worker(
    project: ProjectOption = None,
    runs: Annotated[int, typer.Option(min=1, help="How many partitions it works on at a time.")] = 3,
) -> None:
    """Work on the runs of another machine's UI.

    It takes them from `celery_broker_url`. SIGTERM lets it finish those that it has.
    """
    loaded = open_project(project)
    from ..home import open_instance

    if not loaded.settings.celery_broker_url:
        raise UsageError(f"A worker takes its runs from a broker, so add `celery_broker_url` to {loaded.file.name}.")
    with open_instance(loaded) as instance:
        from ..celery_worker import serve

        raise typer.Exit(serve(loaded, instance, runs, is_verbose()))


@app.command("exec", context_settings={"allow_interspersed_args": False})
def execute(
    command: Annotated[list[str], typer.Argument(help="Such as: dagster-daemon run -w workspace.yaml")],
    project: ProjectOption = None,
) -> None:
    """Run one of Dagster's own programs.

    The program gets this project's Dagster instance: `pagemill exec dagster instance migrate`.
    """
    loaded = open_project(project)
    program = shutil.which(command[0], path=os.pathsep.join([os.path.dirname(sys.executable), *os.get_exec_path()]))
    if program is None:
        raise UsageError(f"There is no program `{command[0]}`; name one such as dagster-daemon or dagster-webserver.")
    from ..home import open_instance

    open_instance(loaded).dispose()
    os.execv(program, command)
