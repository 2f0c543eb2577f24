"""A lease on a gateway on another machine."""

import http.client
import logging
import time
from contextlib import suppress
from typing import Any

from pagemill import __version__
from pagemill.errors import ServerError
from pagemill.gateway.control import LOST, hold
from pagemill.gateway.engines.settings import Server
from pagemill.gateway.state import GatewayFolder

_log = logging.getLogger("pagemill")


def remote_url(server: Server) -> str:
    return f"{server.settings.gateway}".removesuffix("/v1") + "/v1"


def _hold_remote(server: Server, is_job: bool, patient: bool) -> tuple[http.client.HTTPResponse, dict[str, Any]]:
    """A job waits for a gateway that this project has reached before, as that one may be restarting."""
    url, folder = remote_url(server), GatewayFolder(server.state_dir, server.name)
    is_known = folder.read("reached") == url
    patience_s = server.settings.down_timeout_s if patient or (is_job and is_known) else 0
    deadline = None
    while True:
        try:
            held = hold(server, url, server.settings.key)
            break
        except LOST:
            if patience_s and not deadline:
                _log.info("The server `%s` waits for its gateway at %s.", server.name, server.settings.gateway)
            deadline = deadline or time.monotonic() + patience_s
            if time.monotonic() >= deadline:
                raise
        time.sleep(0.25)
    if not is_known:
        with suppress(OSError), folder.locked():
            folder.write("reached", url)
    return held


def attach_remote(server: Server, is_job: bool, patient: bool) -> http.client.HTTPResponse:
    settings = server.settings
    try:
        connection, news = _hold_remote(server, is_job, patient)
    except LOST as error:
        raise ServerError(
            f"No gateway answers at {settings.gateway} ({error}); "
            "start it there with `pagemill server start`, or correct `gateway`."
        ) from error
    if news["version"] != __version__:
        problem = f"runs Pagemill {news['version']} and this is {__version__}; install the same version on both"
    elif settings.model not in news["names"]:
        problem = f"serves {news['names'][0]} and not {settings.model}; correct `model`"
    else:
        return connection
    connection.close()
    raise ServerError(f"The gateway at {settings.gateway} {problem}.")
