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
_TICK_LIMIT_S = "3600"  # A schedule lists the whole source, which Dagster's usual minute would cut short.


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

    from ..definitions import build_defs
    from ..home import open_instance
    from ..partitions import plan_partitions
    from ..recovery import fail_abandoned_runs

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
        fail_abandoned_runs(instance)
        for name in dict.fromkeys(map(loaded.origin, loaded.settings.datasets)):
            if not plan_partitions(instance, loaded, name):
                out.print(f"{name} is large, so its planning goes on in the background.")
    workspace = loaded.state_dir / "workspace.yaml"
    write_whole(workspace, _WORKSPACE)
    for kind in ("SENSOR", "SCHEDULE"):
        os.environ.setdefault(f"DAGSTER_{kind}_GRPC_TIMEOUT_SECONDS", _TICK_LIMIT_S)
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
