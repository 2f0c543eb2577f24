"""`pagemill ui`."""

import os
import socket
import sys
from typing import Annotated

import typer

from pagemill.errors import UsageError

from .options import ProjectOption, is_verbose, open_project, out

app = typer.Typer()
_WORKSPACE = b"load_from: [{python_module: {module_name: pagemill.pipelines.definitions, location_name: pagemill}}]\n"


@app.command()
def ui(
    project: ProjectOption = None,
    port: Annotated[int, typer.Option(min=1, max=65535)] = 3000,
    host: Annotated[
        str, typer.Option(help="Dagster's UI has no login, so keep it on a trusted network.")
    ] = "127.0.0.1",
) -> None:
    """Start the Dagster UI and daemon on this project."""
    loaded = open_project(project)
    from pagemill.gateway.lease import sweep_orphans
    from pagemill.stages.preflight import preflight
    from pagemill.store.files import write_whole

    from ...assets.freshness import show_freshness
    from ...assets.names import Names
    from ..definitions import build_defs
    from ..home import open_instance
    from ..partitions import sync_partitions
    from ..planning import PlanRun, plan_briefly
    from ..recovery import busy_partitions, fail_abandoned_runs
    from ..sensors import CHECKING_S

    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise UsageError(
            f"The UI cannot listen on {host}:{port} ({os.strerror(error.errno or 0)}); choose another --port."
        ) from error
    for name in loaded.settings.datasets:
        preflight(loaded, name)
    build_defs(loaded)
    sweep_orphans(loaded.state_dir)
    with open_instance(loaded) as instance:
        for name in sorted(loaded.settings.datasets, key=lambda name: loaded.origin(name) != name):
            names = Names(loaded, name)
            fail_abandoned_runs(instance, names)
            if loaded.origin(name) == name and (
                PlanRun.newest(instance, names).takes_over or not plan_briefly(names, 0)
            ):
                out.print(f"{name} is large, so its planning goes on in the background.")
            show_freshness(
                instance, names, sync_partitions(instance, names), CHECKING_S, busy_partitions(instance, names)
            )
    workspace = loaded.state_dir / "workspace.yaml"
    write_whole(workspace, _WORKSPACE)
    out.print(f"Starting the Dagster UI on http://{host}:{port}. Ctrl-C stops it.")
    level = "info" if is_verbose() else "warning"
    options = [
        "--workspace",
        str(workspace),
        "--host",
        host,
        "--port",
        str(port),
        "--log-level",
        level,
        "--code-server-log-level",
        level,
    ]
    os.chdir(loaded.state_dir)  # Dagster would read a dagster.yaml or .env in the current folder.
    os.execv(sys.executable, [sys.executable, "-W", "ignore", "-m", "dagster", "dev", *options])
