"""Starts a gateway process. The caller holds its folder's lock."""

import ipaddress
import os
import pickle
import secrets
import socket
import subprocess
import sys
import threading
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from pagemill import __version__
from pagemill.digest import digest
from pagemill.errors import UsageError
from pagemill.gateway.engines.settings import Server
from pagemill.gateway.identity import declared_identity
from pagemill.gateway.processes import stamp_of
from pagemill.gateway.state import GatewayFolder, Record

if TYPE_CHECKING:
    from pagemill.gateway.engines.plan import Launch


@dataclass(frozen=True)
class Placement:
    host: str = "127.0.0.1"
    port: int = 0  # any free one
    by_hand: bool = False  # It stays until it is stopped.


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def settings_digest(server: Server, salt: str) -> str:
    settings = server.settings
    secret = [settings.key, {name: value.get_secret_value() for name, value in settings.headers.items()}]
    profile = None if settings.url else server.default_profile
    return digest(salt, __version__, settings.model_dump(), secret, profile, declared_identity(server))


def plan(server: Server, items: int | None) -> "Launch | None":
    if server.settings.url:
        return None
    from pagemill.gateway.engines.launch import plan_launch

    gpu_is_ours = any(folder.read("turn") and folder.is_alive() for folder in GatewayFolder.all(server.state_dir))
    return plan_launch(server, items, gpu_is_ours)


def check_placement(server: Server, placement: Placement) -> None:
    if not is_loopback(placement.host) and not server.settings.key:
        raise UsageError(
            f"Other machines can reach {placement.host}, so give the server `{server.name}` an `api_key` first."
        )


def _listen(placement: Placement) -> socket.socket:
    family = socket.AF_INET6 if ":" in placement.host else socket.AF_INET
    try:
        return socket.create_server((placement.host, placement.port), family=family, backlog=4096)
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        raise UsageError(
            f"The gateway cannot listen on {placement.host}:{placement.port} ({cause}); change --host or --port."
        ) from error


def spawn(server: Server, folder: GatewayFolder, launch: "Launch | None", placement: Placement) -> Record:
    """Returns at once: connections wait in the socket's backlog until the gateway has started."""
    folder.sweep()
    with _listen(placement) as listener, folder.claim_life() as life, open(folder.log, "wb") as log:
        process = subprocess.Popen(
            [sys.executable, "-P", "-m", "pagemill.gateway.gateway", str(folder.path)],
            stdin=subprocess.PIPE,
            stdout=log,
            stderr=log,
            pass_fds=(listener.fileno(), life.fileno()),
            cwd=server.root,
            start_new_session=True,
        )
        threading.Thread(target=process.wait, daemon=True).start()  # so that it never lingers as a zombie
        token = secrets.token_hex(16)
        record = Record(
            stamp=stamp_of(process.pid),
            host=placement.host,
            port=listener.getsockname()[1],
            token=token,
            owner=secrets.token_hex(8),
            settings=settings_digest(server, token),
            by_hand=placement.by_hand,
            fell_back=bool(launch and launch.engine == "embedded" and server.settings.engine != "embedded"),
        )
        folder.save_record(record)
        # The settings hold keys, so they go through a pipe, and not through a file or the command line.
        assert process.stdin
        with suppress(BrokenPipeError), process.stdin:
            process.stdin.write(pickle.dumps((server, launch, record, listener.fileno())))
    return record
