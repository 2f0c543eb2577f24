"""A gateway's own routes, from code that has no event loop."""

import http.client
import json
import logging
from contextlib import closing
from typing import Any
from urllib.parse import urlsplit

from pagemill.errors import ServerError
from pagemill.gateway.engines.settings import Server

LOST = (OSError, http.client.HTTPException, ValueError)

_log = logging.getLogger("pagemill")
_SILENCE_S = 60  # A gateway that is not ready says so every few seconds.


def _open(url: str, key: str | None, method: str, route: str, timeout_s: float) -> http.client.HTTPResponse:
    """The response owns the connection."""
    parts = urlsplit(url)
    kind = http.client.HTTPSConnection if parts.scheme == "https" else http.client.HTTPConnection
    connection = kind(parts.netloc, timeout=timeout_s)
    headers = {"Connection": "close"} | ({"Authorization": f"Bearer {key}"} if key else {})
    try:
        connection.request(method, f"{parts.path.removesuffix('/v1')}/pagemill/{route}", headers=headers)
        response = connection.getresponse()
    except BaseException:
        connection.close()
        raise
    if response.status == 200:
        return response
    response.close()
    if response.status == 401:
        raise ServerError(f"The gateway at {url} refused the API key; give the server the gateway's `api_key`.")
    raise ConnectionError(f"HTTP {response.status}")


def ask(url: str, key: str | None, method: str, route: str, timeout_s: float = _SILENCE_S) -> dict[str, Any]:
    with closing(_open(url, key, method, route, timeout_s)) as response:
        return json.load(response)


def hold(server: Server, url: str, key: str | None) -> tuple[http.client.HTTPResponse, dict[str, Any]]:
    """Takes a lease, and waits until the model answers."""
    response = _open(url, key, "GET", "lease", _SILENCE_S)
    try:
        shown = None
        while (news := json.loads(response.readline()))["state"] != "ready":
            if news["state"] == "failed":
                raise ServerError(news["error"])
            if news["notice"] and news["notice"] != shown:
                _log.info("The server `%s` %s.", server.name, shown := news["notice"])
    except BaseException:
        response.close()
        raise
    return response, news
