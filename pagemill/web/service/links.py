"""The service's hold on each model server: a lease and a client, taken again when a gateway goes."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, field
from typing import TypeVar

import aiohttp

from pagemill.blocking import entered
from pagemill.errors import ServerError
from pagemill.gateway.client import GatewayClient
from pagemill.gateway.engines.settings import Server
from pagemill.gateway.lease import lease
from pagemill.gateway.types import Endpoint, QueueFullError
from pagemill.web.service.refusal import Refusal

R = TypeVar("R")
_log = logging.getLogger("pagemill")
_LOAD_WAIT_S = 60  # that a request waits for a model to load
_RETRY_AFTER_S = 5  # before a server that failed to start is tried again
_PROBE_S = 5
_GONE = ("unreachable", "stopping")


@dataclass
class Connection:
    endpoint: Endpoint
    client: GatewayClient
    session: aiohttp.ClientSession  # for what is passed through as it is
    lease: AsyncExitStack
    closer: AsyncExitStack = field(repr=False)
    users: int = 0

    async def state(self) -> str:
        try:
            async with asyncio.timeout(_PROBE_S), self.session.get(f"{self.endpoint.url}/health") as response:
                return (await response.json())["state"]
        except TimeoutError:
            return "unresponsive"
        except (aiohttp.ClientError, OSError, ValueError, LookupError):
            return "unreachable"


class Link:
    def __init__(self, server: Server) -> None:
        self.server = server
        self._connection: Connection | None = None
        self._connecting: asyncio.Task[None] | None = None
        self._failure: tuple[float, str] | None = None

    def connect(self) -> None:
        """Begins to, unless there is no need or it has just failed."""
        cooling = self._failure and time.monotonic() - self._failure[0] < _RETRY_AFTER_S
        if not (self._connection or self._connecting or cooling):
            self._connecting = asyncio.create_task(self._connect())

    async def state(self) -> str:
        if self._connection:
            async with self._using(self._connection) as connection:
                if (state := await self._check(connection)) not in _GONE:
                    return state
        self.connect()
        return "failed" if self._failure else "loading"

    async def call(self, work: Callable[[Connection], Awaitable[R]]) -> R:
        async with self.holding(work) as result:
            return result

    @asynccontextmanager
    async def holding(self, work: Callable[[Connection], Awaitable[R]]) -> AsyncIterator[R]:
        """The work's result, while its connection stays open. It is done once more if the gateway had gone."""
        for is_last in (False, True):
            async with self._using(await self._ready()) as connection:
                try:
                    result = await work(connection)
                except QueueFullError as error:
                    raise Refusal(str(error), 429) from None
                except ServerError:
                    if await self._check(connection) not in _GONE or is_last:
                        raise
                    continue
                yield result
                return

    async def close(self) -> None:
        if self._connecting:
            self._connecting.cancel()
        if connection := self._connection:
            async with self._using(connection):
                await self._drop(connection)

    async def _ready(self) -> Connection:
        self.connect()
        if self._connecting:
            await asyncio.wait([self._connecting], timeout=_LOAD_WAIT_S)
        if self._connection:
            return self._connection
        if self._failure and not self._connecting:
            raise ServerError(self._failure[1])
        raise ServerError(f"The server `{self.server.name}` is still loading; try again shortly.")

    async def _check(self, connection: Connection) -> str:
        state = await connection.state()
        if state in (*_GONE, "failed"):  # A failed gateway is replaced only once it has no lease.
            await self._drop(connection)
        return state

    async def _drop(self, connection: Connection) -> None:
        if self._connection is connection:
            self._connection = None
        await connection.lease.aclose()

    @asynccontextmanager
    async def _using(self, connection: Connection) -> AsyncIterator[Connection]:
        connection.users += 1
        try:
            yield connection
        finally:
            connection.users -= 1
            if not connection.users and connection is not self._connection:
                await connection.closer.aclose()

    async def _connect(self) -> None:
        try:
            async with AsyncExitStack() as closer:
                held = await closer.enter_async_context(AsyncExitStack())
                endpoint = await held.enter_async_context(entered(lease(self.server)))
                client = await closer.enter_async_context(GatewayClient(endpoint))
                session = await closer.enter_async_context(_session(endpoint))
                self._connection, self._failure = Connection(endpoint, client, session, held, closer.pop_all()), None
            _log.info("The server `%s` is ready.", self.server.name)
        except Exception as error:  # Nobody awaits this task, so every cause must reach the requests that wait.
            if not self._failure or self._failure[1] != str(error):
                _log.warning("%s", error)
            self._failure = time.monotonic(), str(error)
        finally:
            self._connecting = None


def _session(endpoint: Endpoint) -> aiohttp.ClientSession:
    return aiohttp.ClientSession(
        connector=aiohttp.TCPConnector(limit=0),
        timeout=aiohttp.ClientTimeout(sock_connect=_PROBE_S),
        headers={"Authorization": f"Bearer {endpoint.api_key}"} if endpoint.api_key else None,
    )
