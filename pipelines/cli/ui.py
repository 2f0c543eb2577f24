"""`pagemill ui`."""

import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from .options import ProjectOption, is_verbose, open_project, out

if TYPE_CHECKING:
    from pagemill.project.model import Project

app = typer.Typer()
_WORKSPACE = b"load_from: [{python_module: {module_name: pagemill.pipelines.definitions, location_name: pagemill}}]\n"


@app.command()
def ui(
    project: ProjectOption = None,
    port: Annotated[int, typer.Option(min=1, max=65535, help="For Dagster's UI.")] = 3000,
    host: Annotated[
        str, typer.Option(help="Where to listen. The UI has no login, so keep it on a trusted network.")
    ] = "127.0.0.1",
    review_port: Annotated[
        int | None, typer.Option(min=1, max=65535, help="For the reports and review pages: 3100, or else a free one.")
    ] = None,
) -> None:
    """Start Dagster's UI and daemon.

    Schedules and sensors run while it does. It also serves the reports and the review pages.
    """
    loaded = open_project(project)
    from pagemill.store.files import write_whole
    from pagemill.web.listening import listen

    from ...assets.links import last_port, port_file, review_url
    from ..review_server import listen_for_review, start_review_server

    with listen("The UI", host, port), listen_for_review(review_port, last_port(loaded)) as listener:
        _prepare(loaded)
        write_whole(port_file(loaded), str(listener.getsockname()[1]).encode())
        start_review_server(loaded, listener)
    workspace = loaded.state_dir / "workspace.yaml"
    write_whole(workspace, _WORKSPACE)
    out.print(f"Starting the Dagster UI on http://{host}:{port}. Ctrl-C stops it.")
    out.print(f"The reports and review pages are at {review_url(loaded)}.")
    level = "info" if is_verbose() else "warning"
    options = {"workspace": workspace, "host": host, "port": port, "log-level": level, "code-server-log-level": level}
    flags = [f"--{name}={value}" for name, value in options.items()]
    os.chdir(loaded.state_dir)  # Dagster would read a dagster.yaml or .env in the current folder.
    os.execv(sys.executable, [sys.executable, "-W", "ignore", "-m", "dagster", "dev", *flags])


def _prepare(project: "Project") -> None:
    """A fault shows now, and the UI's first page has the partitions as they are."""
    from pagemill.gateway.lease import sweep_orphans
    from pagemill.stages.preflight import preflight

    from ...assets.freshness import show_freshness
    from ...assets.names import Names
    from ..definitions import build_defs
    from ..home import open_instance
    from ..partitions import sync_partitions
    from ..planning import PlanRun, plan_briefly
    from ..recovery import busy_partitions, fail_abandoned_runs
    from ..sensors import CHECKING_S

    for name in project.settings.datasets:
        preflight(project, name)
    build_defs(project)
    sweep_orphans(project.state_dir)
    with open_instance(project) as instance:
        for name in dict.fromkeys(map(project.origin, project.settings.datasets)):
            names = Names(project, name)
            fail_abandoned_runs(instance, names)
            if PlanRun.newest(instance, names).takes_over or not plan_briefly(names, settle_s=0):
                out.print(f"{name} is large, so its planning goes on in the background.")
        for name in project.settings.datasets:
            names = Names(project, name)
            entries = sync_partitions(instance, names)
            show_freshness(instance, names, entries, CHECKING_S, busy_partitions(instance, names))
