"""Starts, attaches to and stops gateways. It runs for every partition, so it imports little."""

import http.client
import signal
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import replace
from typing import Any

from pagemill.errors import ServerError, UsageError
from pagemill.gateway.control import LOST, ask, hold
from pagemill.gateway.engines.settings import Server
from pagemill.gateway.processes import send_signal, wait_for_exit
from pagemill.gateway.remote import attach_remote, remote_url
from pagemill.gateway.replies import prune
from pagemill.gateway.spawn import Placement, check_placement, plan, settings_digest, spawn
from pagemill.gateway.state import GatewayFolder, Record, sweep_orphans
from pagemill.gateway.types import Endpoint

__all__ = ["gateway_status", "lease", "prune_replies", "start_gateway", "stop_gateway", "sweep_orphans"]

_STOP_S = 30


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
        with suppress(*LOST):
            if not ask(record.url, record.token, "POST", "retire")["retired"]:
                time.sleep(0.1)
                continue
        _end(folder, record)
        return True
    return False


def _fits(server: Server, record: Record) -> bool:
    return record.settings == settings_digest(server, record.token)


def _is_sound(record: Record) -> bool:
    try:
        status = ask(record.url, record.token, "GET", "status")
    except LOST:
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
        with suppress(*LOST):
            return hold(server, record.url, record.token)[0], record
        if folder.read("stopped") == record.owner:
            raise ServerError(f"The server `{server.name}` was stopped before it was ready; run the command again.")
    last_words = (folder.log_since(0)[0].strip().splitlines() or ["it left no message"])[-1]
    raise ServerError(f"The gateway of `{server.name}` ended as it started ({last_words}); see {folder.log}.")


@contextmanager
def lease(
    server: Server, *, items: int | None = None, exclusive: bool = False, patient: bool = False
) -> Iterator[Endpoint]:
    """Keeps the model up for the block. `items` is the size of the job; `exclusive` asks for fresh replicas.

    `patient` waits for a remote gateway although this machine has never reached it, as a new pod has not.
    """
    settings = server.settings
    if settings.gateway:
        with closing(attach_remote(server, is_job=items is not None, patient=patient)):
            yield Endpoint(remote_url(server), settings.key, settings.extra_body, settings.down_timeout_s)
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
        ask(record.url, record.token, "POST", "keep")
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
        url, key = remote_url(server), server.settings.key
    elif record := GatewayFolder(server.state_dir, server.name).live_record():
        url, key = record.url, record.token
    else:
        return status
    try:
        return status | ask(url, key, "GET", "status", timeout_s=10) | {"running": True, "url": url}
    except (*LOST, ServerError) as error:
        return status | {"url": url, "state": "unreachable", "error": str(error)}


def prune_replies(server: Server, older_than_s: float) -> int:
    """Deletes the stored replies that have not been used for so long, and returns how many. The gateway may be up."""
    if server.settings.gateway:
        raise UsageError(f"The replies of `{server.name}` are stored at {server.settings.gateway}; prune them there.")
    return prune(GatewayFolder(server.state_dir, server.name).replies, time.time() - older_than_s)
