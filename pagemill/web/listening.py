"""Runs an app on a socket until it is told to stop."""

import os
import signal
import socket
from typing import Any

import uvicorn

from pagemill.errors import UsageError
from pagemill.gateway.spawn import is_loopback

_BACKLOG = 4096


def require_key(host: str, api_key: str | None) -> None:
    if not (api_key or is_loopback(host)):
        raise UsageError(f"Other machines can reach {host}, so set PAGEMILL_API_KEY or --api-key first.")


def listen(what: str, host: str, port: int) -> socket.socket:
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family, backlog=_BACKLOG)
    except OSError as error:
        cause = os.strerror(error.errno) if (error.errno or 0) > 0 and error.errno else str(error)
        raise UsageError(f"{what} cannot listen on {host}:{port} ({cause}); give another --host or --port.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # Else a reply's body waits 40 ms behind its head.
    return listener


def address_of(host: str, listener: socket.socket) -> str:
    return f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}"


def server_for(app: Any, drain_s: int) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="warning",
        access_log=False,  # A query can hold a user's question.
        ws="none",
        lifespan="on",
        server_header=False,
        proxy_headers=False,
        backlog=_BACKLOG,
        timeout_keep_alive=75,  # longer than clients keep an idle connection, so that they never reuse a closed one
        timeout_graceful_shutdown=drain_s,
    )
    return uvicorn.Server(config)


def stop_on_signals(server: uvicorn.Server) -> None:
    for stop in (signal.SIGTERM, signal.SIGINT):  # uvicorn raises the signal again after a drain, which is a success.
        signal.signal(stop, lambda *_: setattr(server, "should_exit", True))
