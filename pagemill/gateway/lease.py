"""Starts, attaches to and stops gateways. It runs for every partition, so it imports little."""

import http.client
import itertools
import json
import logging
import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any
from urllib.parse import urlsplit

from pagemill import __version__
from pagemill.errors import ServerError, UsageError
from pagemill.gateway.engines.settings import Server
from pagemill.gateway.processes import send_signal, wait_for_exit
from pagemill.gateway.replies import prune
from pagemill.gateway.spawn import Placement, check_placement, plan, settings_digest, spawn
from pagemill.gateway.state import GatewayFolder, Record, sweep_orphans
from pagemill.gateway.types import Endpoint

__all__ = ["gateway_status", "lease", "prune_replies", "start_gateway", "stop_gateway", "sweep_orphans"]

_log = logging.getLogger("pagemill")
_SILENCE_S = 60  # A gateway that is not ready says so every few seconds.
_STOP_S = 30
_LOST = (OSError, http.client.HTTPException, ValueError)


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


def _ask(url: str, key: str | None, method: str, route: str, timeout_s: float = _SILENCE_S) -> dict[str, Any]:
    with closing(_open(url, key, method, route, timeout_s)) as response:
        return json.load(response)


def _hold(server: Server, url: str, key: str | None) -> tuple[http.client.HTTPResponse, dict[str, Any]]:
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


def _end(folder: GatewayFolder, record: Record) -> None:
    send_signal([record.stamp], signal.SIGTERM)
    send_signal([record.stamp], signal.SIGCONT)
    if not wait_for_exit([record.stamp], _STOP_S):
        send_signal([record.stamp], signal.SIGKILL)
        wait_for_exit([record.stamp], _STOP_S)
    deadline = time.monotonic() + 2  # Its last thread can hold the lock a moment longer.
    while folder.is_alive():
        if time.monotonic() > deadline:
            raise ServerError(f"The gateway of `{folder.name}` cannot be stopped from here; stop it where it runs.")
        time.sleep(0.01)
    folder.sweep()


def _retire(folder: GatewayFolder, record: Record) -> bool:
    """Stops the gateway unless it is in use. The gateway decides, so that no lease can slip in between."""
    for _ in range(5):  # A lease that has just ended may not have been seen to end.
        with suppress(*_LOST):
            if not _ask(record.url, record.token, "POST", "retire")["retired"]:
                time.sleep(0.1)
                continue
        _end(folder, record)
        return True
    return False


def _fits(server: Server, record: Record) -> bool:
    return record.settings == settings_digest(server, record.token)


def _is_sound(record: Record) -> bool:
    try:
        status = _ask(record.url, record.token, "GET", "status")
    except _LOST:
        return False
    return status["state"] != "stopping" and (status["state"] != "failed" or status["leases"] > 0)


def _ensure(server: Server, items: int | None, fresh: bool, wanted: Placement | None = None) -> Record:
    """A gateway with these settings: the running one, or a new one in its place."""
    folder = GatewayFolder(server.state_dir, server.name)
    with folder.locked():
        old = folder.live_record()
        moved = old and wanted and (wanted.host != old.host or wanted.port not in (0, old.port))
        if old and not (fresh or moved) and _fits(server, old) and _is_sound(old):
            return old
        placement = wanted or (Placement(old.host, old.port, True) if old and old.by_hand else Placement())
        check_placement(server, placement)
        if old and not _retire(folder, old):
            reason = "this needs it alone" if fresh else "it has other settings or another version of Pagemill"
            raise ServerError(
                f"The server `{server.name}` is in use, and {reason}; "
                f"wait for its run to end, or stop it with `pagemill server stop {server.name}`."
            )
        folder.sweep()
        return spawn(server, folder, plan(server, items), placement)


def _attach(
    server: Server, items: int | None, fresh: bool, wanted: Placement | None = None
) -> tuple[http.client.HTTPResponse, Record]:
    folder = GatewayFolder(server.state_dir, server.name)
    for _ in range(3):  # One that is stopping at this moment hangs up.
        record = _ensure(server, items, fresh, wanted)
        if record.fell_back:
            from pagemill.gateway.engines.launch import MAX_FALLBACK_ITEMS, preview_launch

            if (items or 0) > MAX_FALLBACK_ITEMS:  # A gateway left by a small job is no way round the refusal.
                preview_launch(server, items)
        with suppress(*_LOST):
            return _hold(server, record.url, record.token)[0], record
        if folder.read("stopped") == record.owner:
            raise ServerError(f"The server `{server.name}` was stopped before it was ready; run the command again.")
    last_words = (folder.log_since(0)[0].strip().splitlines() or ["it left no message"])[-1]
    raise ServerError(f"The gateway of `{server.name}` ended as it started ({last_words}); see {folder.log}.")


def _remote_url(server: Server) -> str:
    return f"{server.settings.gateway}".removesuffix("/v1") + "/v1"


def _hold_remote(server: Server, is_job: bool) -> tuple[http.client.HTTPResponse, dict[str, Any]]:
    """A job waits for a gateway that this project has reached before, as that one may be restarting."""
    url, folder = _remote_url(server), GatewayFolder(server.state_dir, server.name)
    is_known = folder.read("reached") == url
    deadline = time.monotonic() + (server.settings.down_timeout_s if is_job and is_known else 0)
    for tries in itertools.count():
        try:
            held = _hold(server, url, server.settings.key)
            break
        except _LOST:
            if time.monotonic() >= deadline:
                raise
        if not tries:
            _log.info("The server `%s` waits for its gateway at %s.", server.name, server.settings.gateway)
        time.sleep(0.25)
    if not is_known:
        with suppress(OSError), folder.locked():
            folder.write("reached", url)
    return held


def _attach_remote(server: Server, is_job: bool) -> http.client.HTTPResponse:
    settings = server.settings
    try:
        connection, news = _hold_remote(server, is_job)
    except _LOST as error:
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


@contextmanager
def lease(server: Server, *, items: int | None = None, exclusive: bool = False) -> Iterator[Endpoint]:
    """Keeps the model up for the block. `items` is the size of the job; `exclusive` asks for fresh replicas."""
    settings = server.settings
    if settings.gateway:
        with closing(_attach_remote(server, is_job=items is not None)):
            yield Endpoint(_remote_url(server), settings.key, settings.extra_body, settings.down_timeout_s)
        return
    fresh = exclusive and not settings.url
    connection, record = _attach(server, items, fresh)
    try:
        with closing(connection):
            yield Endpoint(record.url, settings.key)
    finally:
        if fresh and not record.by_hand:
            folder = GatewayFolder(server.state_dir, server.name)
            with folder.locked():
                if (now := folder.live_record()) and now.owner == record.owner:
                    _retire(folder, record)


def start_gateway(server: Server, host: str | None = None, port: int | None = None) -> Endpoint:
    """Returns when the model answers. The gateway then stays until it is stopped."""
    if server.settings.gateway:
        raise UsageError(f"The server `{server.name}` names a `gateway` on another machine; start it there.")
    folder = GatewayFolder(server.state_dir, server.name)
    running = folder.live_record()
    wanted = Placement(host or (running.host if running else Placement.host), port or 0, by_hand=True)
    if running and running.by_hand and port is None:
        wanted = replace(wanted, port=running.port)
    connection, record = _attach(server, None, False, wanted)
    with closing(connection), folder.locked():
        _ask(record.url, record.token, "POST", "keep")
        folder.save_record(replace(record, by_hand=True))
    return Endpoint(record.url, server.settings.key)


def stop_gateway(server: Server) -> bool:
    """Stops it with all its children, leased or not. Returns whether it was running."""
    return stop_in(GatewayFolder(server.state_dir, server.name))


def stop_in(folder: GatewayFolder) -> bool:
    if not folder.path.exists():
        return False
    with folder.locked():
        if record := folder.live_record():
            with suppress(OSError):  # A full disk must not keep it running.
                folder.write("stopped", record.owner)
            _end(folder, record)
        folder.sweep()
    return record is not None


def gateway_status(server: Server) -> dict[str, Any]:
    """Never starts one."""
    status: dict[str, Any] = {"name": server.name, "model": server.settings.model, "running": False}
    status |= {"url": None, "state": "stopped", "error": None, "replicas": [], "slots": 0, "leases": 0}
    status |= {"in_flight": 0, "queued": 0, "answers_per_s": 0.0, "busy_share": 0.0}
    status |= {"gpu_waiting_for": [], "gpu_waiters": []}
    if server.settings.gateway:
        url, key = _remote_url(server), server.settings.key
    elif record := GatewayFolder(server.state_dir, server.name).live_record():
        url, key = record.url, record.token
    else:
        return status
    try:
        return status | _ask(url, key, "GET", "status", timeout_s=10) | {"running": True, "url": url}
    except (*_LOST, ServerError) as error:
        return status | {"url": url, "state": "unreachable", "error": str(error)}


def prune_replies(server: Server, older_than_s: float) -> int:
    """Deletes the stored replies that have not been used for so long, and returns how many. The gateway may be up."""
    if server.settings.gateway:
        raise UsageError(f"The replies of `{server.name}` are stored at {server.settings.gateway}; prune them there.")
    return prune(GatewayFolder(server.state_dir, server.name).replies, time.time() - older_than_s)
