"""What the inference loop runs: the requests that it takes to get one result."""

from dataclasses import dataclass
from typing import Any, Protocol, TypeVar

from pagemill.gateway.types import Reply, ServerInfo

R = TypeVar("R", covariant=True)
T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Request:
    body: dict[str, Any]
    fresh: bool = False  # whether it passes the stored replies by
    affinity: str | None = None  # requests that share one go to one replica


class Exchange(Protocol[R]):
    async def request(self) -> Request:
        """The next one to send."""
        ...

    async def take(self, reply: Reply) -> R | None:
        """The result, or None to be asked for another request."""
        ...

    def blank_messages(self) -> list[dict[str, Any]]:
        """Messages with no page in them, by which a server that rejects everything is known."""
        ...


class Model(Protocol):
    """The inference loop, as the code below it sees it."""

    @property
    def info(self) -> ServerInfo: ...

    async def run(self, exchange: Exchange[T]) -> T: ...
