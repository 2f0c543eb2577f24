"""The gateway process. `spawn` starts it; its one argument only names it in a list of processes."""

import asyncio
import gc
import logging
import pickle
import signal
import socket
import sys
from typing import TYPE_CHECKING

import uvloop
from aiohttp import web

from pagemill.gateway.connections import allow_many_connections
from pagemill.gateway.core import Gateway
from pagemill.gateway.engines.settings import Server
from pagemill.gateway.routes import Routes
from pagemill.gateway.state import Record

if TYPE_CHECKING:
    from pagemill.gateway.engines.plan import Launch

_DRAIN_S = 2  # Replies that are nearly done still get stored.


async def _serve(server: Server, launch: "Launch | None", record: Record, listener: socket.socket) -> None:
    gateway = Gateway(server, launch, record)
    for number in (signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
        asyncio.get_running_loop().add_signal_handler(number, gateway.stopping.set)
    # aiohttp's own error log would quote a malformed request, and with it a key.
    logging.getLogger("aiohttp.server").addFilter(lambda entry: "http_exceptions" not in repr(entry.exc_info))
    http = web.Server(Routes(gateway).handle, handler_cancellation=True, access_log=None, keepalive_timeout=3600)
    runner = web.ServerRunner(http, shutdown_timeout=_DRAIN_S / 2)
    await runner.setup()
    await web.SockSite(runner, listener, backlog=4096).start()
    gc.freeze()
    try:
        await gateway.live()
    finally:
        gateway.fleet.fail(f"The server `{server.name}` was stopped; run the command again to resume.")
        await runner.cleanup()
        await gateway.close()


def _main() -> None:
    server, launch, record, descriptor = pickle.load(sys.stdin.buffer)
    logging.basicConfig(level=logging.INFO, format="%(asctime)s %(message)s")
    allow_many_connections()
    uvloop.run(_serve(server, launch, record, socket.socket(fileno=descriptor)))


if __name__ == "__main__":
    _main()
