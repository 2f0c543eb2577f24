"""`pagemill review`."""

from typing import Annotated

import typer

from .options import ProjectOption, open_project, out

app = typer.Typer()
_DRAIN_S = 10


@app.command()
def review(
    dataset: Annotated[str | None, typer.Argument(help="The dataset to open first.")] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 3100,
    host: Annotated[
        str, typer.Option(help="Where to listen. Any address but loopback needs an API key.")
    ] = "127.0.0.1",
    api_key: Annotated[
        str | None,
        typer.Option(envvar="PAGEMILL_API_KEY", help="Asked of every visitor. The variable keeps it from other users."),
    ] = None,
    show: Annotated[bool, typer.Option("--open", help="Open the pages in a browser.")] = False,
    project: ProjectOption = None,
) -> None:
    """Check, correct and audit values in a browser."""
    loaded, api_key = open_project(project), (api_key or "").strip() or None
    if dataset:
        loaded.dataset(dataset)

    from pagemill.web.listening import address_of, listen, require_key, server_for, stop_on_signals
    from pagemill.web.review.app import create_app

    require_key(host, api_key)
    server = server_for(create_app(loaded, api_key, dataset), _DRAIN_S)
    stop_on_signals(server)
    with listen("The review pages", host, port) as listener:
        address = address_of(host, listener)
        out.print(f"Serving the review pages at {address} (Ctrl-C stops them).")
        if show:
            import webbrowser

            webbrowser.open(address)
        server.run([listener])
