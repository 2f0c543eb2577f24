"""Runs the service until it is told to stop."""

import logging
import os
import signal
import socket

import uvicorn

from pagemill.convert.ocr.registry import check_ocr
from pagemill.errors import UsageError
from pagemill.gateway.spawn import is_loopback
from pagemill.project.model import Project
from pagemill.web.service.app import create_app
from pagemill.web.service.catalog import Catalog
from pagemill.web.service.settings import ServiceSettings

_log = logging.getLogger("pagemill")
_BACKLOG = 4096


def _listen(host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = os.strerror(error.errno) if (error.errno or 0) > 0 and error.errno else str(error)
        raise UsageError(
            f"The service cannot listen on {host}:{port} ({cause}); give another --host or --port."
        ) from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Else a reply's body waits 40 ms behind its head.
    return listener


def _warn_if_no_ocr(project: Project) -> None:
    """Web pages and PDFs with text are served without it."""
    try:
        check_ocr(Catalog(project).for_ocr())
    except UsageError as error:
        _log.warning("Scans will be refused. %s", error)


def serve(project: Project, settings: ServiceSettings) -> None:
    """Returns after SIGTERM or SIGINT, once the requests in progress have finished or `drain_s` has passed."""
    if not (settings.api_key or is_loopback(settings.host)):
        raise UsageError(f"Other machines can reach {settings.host}, so set PAGEMILL_API_KEY or --api-key first.")
    config = uvicorn.Config(
        create_app(project, settings),
        log_level="warning",
        access_log=False,  # A query can hold a user's question.
        ws="none",
        lifespan="on",
        server_header=False,
        proxy_headers=False,
        backlog=_BACKLOG,
        timeout_keep_alive=75,  # longer than clients keep an idle connection, so that they never reuse a closed one
        timeout_graceful_shutdown=settings.drain_s,
    )
    server = uvicorn.Server(config)
    for stop in (signal.SIGTERM, signal.SIGINT):  # uvicorn raises the signal again after a drain, which is a success.
        signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
    with _listen(settings.host, settings.port) as listener:
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        _log.info("Serving %s at http://%s:%d", project.file, host, listener.getsockname()[1])
        _warn_if_no_ocr(project)
        server.run([listener])
