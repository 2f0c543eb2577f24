"""How a pipeline reaches the project's servers."""

from collections.abc import Awaitable, Callable
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

from pagemill.blocking import entered
from pagemill.gateway.client import GatewayClient
from pagemill.gateway.types import Endpoint, ServerInfo

R = TypeVar("R")
Use = Callable[[GatewayClient], Awaitable[R]]


class Servers(Protocol):
    async def call(self, server: str, use: Use[R]) -> R: ...


class LeasedServers:
    """A lease is held only while there is something to ask, so that models can take turns on a GPU."""

    def __init__(self, lease: Callable[[str], AbstractContextManager[Endpoint]]) -> None:
        self._lease = lease
        self.used: dict[str, ServerInfo] = {}

    async def call(self, server: str, use: Use[R]) -> R:
        async with entered(self._lease(server)) as endpoint, GatewayClient(endpoint) as client:
            self.used[server] = client.info
            return await use(client)


class OneClient:
    """Every server is this one, which is already open."""

    def __init__(self, client: GatewayClient) -> None:
        self._client = client

    async def call(self, server: str, use: Use[R]) -> R:
        return await use(self._client)
