"""`pagemill serve`: the online HTTP service."""

from typing import Annotated

import typer

from pagemill.web.service.settings import ServiceSettings as Defaults

from .options import ProjectOption, open_project

app = typer.Typer()


@app.command()
def serve(
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = Defaults.port,
    host: Annotated[
        str, typer.Option(help="Where to listen. Any address but loopback needs an API key.")
    ] = Defaults.host,
    api_key: Annotated[
        str | None,
        typer.Option(envvar="PAGEMILL_API_KEY", help="Asked of every caller. The variable keeps it from other users."),
    ] = None,
    max_body_mb: Annotated[float, typer.Option(min=0, help="The largest body, as sent.")] = Defaults.max_body_mb,
    max_unpacked_mb: Annotated[
        float, typer.Option(min=0, help="The largest body, unpacked.")
    ] = Defaults.max_unpacked_mb,
    max_buffered_mb: Annotated[
        float, typer.Option(min=0, help="For all bodies in progress.")
    ] = Defaults.max_buffered_mb,
    max_pixels: Annotated[int, typer.Option(min=1, help="The most in one image.")] = Defaults.max_pixels,
    max_pages: Annotated[int, typer.Option(min=1, help="The most in one PDF or TIFF.")] = Defaults.max_pages,
    max_batch: Annotated[int, typer.Option(min=1, help="The most items in one request.")] = Defaults.max_batch,
    max_queue: Annotated[int, typer.Option(min=1, help="Requests that may wait for a slot.")] = Defaults.max_queue,
    upload_timeout_s: Annotated[
        float, typer.Option(min=0, help="Seconds for a body to arrive.")
    ] = Defaults.upload_timeout_s,
    drain_s: Annotated[int, typer.Option(min=0, help="Seconds to finish after SIGTERM.")] = Defaults.drain_s,
    project: ProjectOption = None,
) -> None:
    """Serve extraction, OCR, questions and chat over HTTP."""
    from pagemill.web.service.run import serve as run

    settings = Defaults(
        host=host,
        port=port,
        api_key=(api_key or "").strip() or None,
        max_body_mb=max_body_mb,
        max_unpacked_mb=max_unpacked_mb,
        max_buffered_mb=max_buffered_mb,
        max_pixels=max_pixels,
        max_pages=max_pages,
        max_batch=max_batch,
        max_queue=max_queue,
        upload_timeout_s=upload_timeout_s,
        drain_s=drain_s,
    )
    run(open_project(project), settings)
