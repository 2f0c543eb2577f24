"""`pagemill server`: the gateway, by hand."""

import json
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pagemill.errors import ServerError, UsageError

from .options import JsonOption, ProjectOption, open_project, out, take_project

if TYPE_CHECKING:
    from pagemill.gateway.engines.settings import Server
    from pagemill.project.model import Project

app = typer.Typer()
_commands = typer.Typer(
    no_args_is_help=True, callback=take_project, help="Start, stop or inspect the model servers by hand."
)
app.add_typer(_commands, name="server")

_Name = Annotated[str | None, typer.Argument(help="An entry of `servers`. The default is all of them.")]


def _chosen(project: "Project", name: str | None) -> list["Server"]:
    return [project.server(each) for each in ([name] if name else project.settings.servers)]


def describe(status: dict[str, Any]) -> str:
    words = f"{status['name']}: {status['state']}" + (f" at {status['url']}" if status["url"] else "")
    if status["running"]:
        up = sum(replica["state"] == "up" for replica in status["replicas"])
        words += (
            f", {up} of {len(status['replicas'])} replicas up, {status['in_flight']} of {status['slots']} slots in use"
            f", {status['queued']} queued, {status['answers_per_s']:g} answers/s, {status['busy_share']:.0%} busy"
        )
    if status["gpu_waiting_for"]:
        words += f"; waiting for the GPU, which {', '.join(status['gpu_waiting_for'])} holds"
    if status["gpu_waiters"]:
        words += f"; waiting for its GPU: {', '.join(status['gpu_waiters'])}"
    return words + (f". {status['error']}" if status["error"] else "")


def _show(servers: list["Server"], as_json: bool) -> None:
    from pagemill.gateway.lease import gateway_status

    statuses = {server.name: gateway_status(server) for server in servers}
    if as_json:
        print(json.dumps(statuses, indent=2), flush=True)
    else:
        out.print("\n".join(map(describe, statuses.values())) or "The project has no `servers`.")


def _run_in_foreground(servers: list["Server"], host: str | None, port: int | None, as_json: bool) -> None:
    import signal
    import sys
    import time

    from pagemill.gateway.lease import start_gateway, stop_gateway
    from pagemill.gateway.state import GatewayFolder

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    folders = [GatewayFolder(server.state_dir, server.name) for server in servers]
    try:
        for server in servers:
            start_gateway(server, host, port)
        _show(servers, as_json)
        shown = dict.fromkeys(folders, 0)
        while not (ended := [folder for folder in folders if folder.has_ended()]):
            for folder in folders:
                news, shown[folder] = folder.log_since(shown[folder])
                sys.stderr.write(news)
            time.sleep(0.3)
        if ended[0].record():  # `pagemill server stop` would have removed it.
            raise ServerError(f"The gateway of `{ended[0].name}` died; see {ended[0].log}.")
    except KeyboardInterrupt:
        pass
    finally:
        for server in servers:
            stop_gateway(server)


@_commands.command()
def start(
    name: _Name = None,
    host: Annotated[
        str | None, typer.Option(help="Where to listen. Any but the default, 127.0.0.1, needs an `api_key`.")
    ] = None,
    port: Annotated[int | None, typer.Option(min=0, max=65535, help="The default is any free port.")] = None,
    foreground: Annotated[
        bool, typer.Option("--foreground", help="Show its log, and stop it on Ctrl-C or SIGTERM.")
    ] = False,
    as_json: JsonOption = False,
    project: ProjectOption = None,
) -> None:
    """Start a server and wait until it answers. It stays until it is stopped."""
    from pagemill.gateway.lease import start_gateway

    servers = [server for server in _chosen(open_project(project), name) if name or not server.settings.gateway]
    if not servers:
        raise UsageError("The project has no server that runs on this machine; add one to `servers`.")
    if port and len(servers) > 1:
        raise UsageError("One --port cannot serve several servers; name the one to start.")
    if foreground:
        _run_in_foreground(servers, host, port, as_json)
        return
    for server in servers:
        start_gateway(server, host, port)
    _show(servers, as_json)


@_commands.command()
def stop(name: _Name = None, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Stop a server and free its GPU. A run that uses it stops too, and can be resumed."""
    from pagemill.gateway.lease import stop_in
    from pagemill.gateway.state import GatewayFolder

    loaded = open_project(project)
    # A gateway may outlive its entry in the project file.
    folders = [folder for folder in GatewayFolder.all(loaded.state_dir) if name in (None, folder.name)]
    servers = [] if folders and name and name not in loaded.settings.servers else _chosen(loaded, name)
    stopped = [folder.name for folder in folders if stop_in(folder)]
    if as_json:
        _show(servers, as_json)
    else:
        out.print(f"Stopped {', '.join(stopped)}." if stopped else "No server was running on this machine.")


@_commands.command()
def status(name: _Name = None, as_json: JsonOption = False, project: ProjectOption = None) -> None:
    """Show each server's state, URL and load. It starts nothing."""
    from pagemill.gateway.lease import sweep_orphans

    loaded = open_project(project)
    sweep_orphans(loaded.state_dir)
    _show(_chosen(loaded, name), as_json)
