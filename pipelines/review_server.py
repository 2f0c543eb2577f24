"""The reports and review pages beside Dagster's UI, in a process that ends with it."""

import os
import signal
import socket
import subprocess
import sys
import threading
from contextlib import suppress

from pagemill.errors import UsageError
from pagemill.project.loader import load_project
from pagemill.project.model import Project
from pagemill.web.listening import listen, server_for

_HOST = "127.0.0.1"
_DRAIN_S = 5


def listen_for_review(port: int | None, last_port: int) -> socket.socket:
    """Without a `port` it keeps the last one if that is free, so that links stay good."""
    if port is None:
        with suppress(UsageError):
            return listen("The review pages", _HOST, last_port)
    try:
        return listen("The review pages", _HOST, port or 0)
    except UsageError as error:
        raise UsageError(str(error).replace("--host or --port", "--review-port")) from None


def start_review_server(project: Project, listener: socket.socket) -> None:
    """It reads a pipe that this process holds open, also after an exec, until it ends in any way."""
    theirs, ours = os.pipe()
    os.set_inheritable(ours, True)
    command = [sys.executable, "-m", __name__, str(project.file), str(listener.fileno())]
    subprocess.Popen(command, stdin=theirs, pass_fds=[listener.fileno()])
    os.close(theirs)


def _serve(project_file: str, descriptor: str) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    from pagemill.web.review.app import create_app

    api_key = os.environ.get("PAGEMILL_API_KEY", "").strip() or None
    server = server_for(create_app(load_project(project_file), api_key), _DRAIN_S)

    def leave_with_parent() -> None:
        os.read(sys.stdin.fileno(), 1)
        server.should_exit = True

    threading.Thread(target=leave_with_parent, daemon=True).start()
    server.run([socket.socket(fileno=int(descriptor))])


if __name__ == "__main__":
    _serve(*sys.argv[1:])
