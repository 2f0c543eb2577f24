"""The one inference loop: every request goes through it, and the server is never left waiting."""

import asyncio
import re
from typing import TypeVar

from pagemill.errors import ServerError
from pagemill.gateway.client import GatewayClient
from pagemill.gateway.exchange import Exchange, Request
from pagemill.gateway.types import Reply, ServerInfo
from pagemill.status import Status

R = TypeVar("R")
_REJECTIONS_TO_DOUBT = 20  # in a row
# These only bring the test forward. A page is never judged by them.
_NAMES_A_SETTING = re.compile(r"\bmodel|response_format|schema|parameter|unsupported|not supported|api.key", re.I)


class InferenceLoop:
    """`partition` marks a backfill and is its place in the queue. Without it a request is online, and never stored."""

    def __init__(
        self, client: GatewayClient, partition: str | None = None, store: bool = True, fresh: bool = False
    ) -> None:
        """With `fresh`, every request passes the stored replies by."""
        self.client, self._partition, self._store, self._fresh = client, partition, store, fresh
        self.width = 2 * client.info.slots  # The gateway fills the slots, and this keeps its queue from running dry.
        self._outstanding = asyncio.Semaphore(self.width)
        self._rejections, self._is_accepted, self._doubting = 0, False, asyncio.Lock()

    @property
    def info(self) -> ServerInfo:
        return self.client.info

    async def run(self, exchange: Exchange[R]) -> R:
        """The gateway retries a failed request. The exchange says whether a reply is worth another."""
        while True:
            request = await exchange.request()
            async with self._outstanding:
                reply = await self.client.chat(
                    request.body,
                    partition=self._partition,
                    fresh=self._fresh or request.fresh,
                    store=self._store,
                    affinity=request.affinity,
                )
            await self._stop_if_all_are_rejected(exchange, request, reply)
            if (result := await exchange.take(reply)) is not None:
                return result

    async def _stop_if_all_are_rejected(self, exchange: Exchange[R], request: Request, reply: Reply) -> None:
        """Many APIs answer a wrong model name or setting with a plain 400. A request with no page in it tells."""
        if not (reply.failure or reply.replayed):
            self._rejections, self._is_accepted = 0, True
        if reply.failure != Status.REJECTED or reply.too_long or self._partition is None:
            return
        self._rejections += 1
        async with self._doubting:
            blames_setting = not self._is_accepted and _NAMES_A_SETTING.search(reply.error or "")
            if self._rejections < _REJECTIONS_TO_DOUBT and not blames_setting:
                return
            body = request.body | {"messages": exchange.blank_messages()}
            blank = await self.client.chat(body, partition=self._partition, fresh=False, store=False)
            if blank.failure == Status.REJECTED:
                cause = (blank.error or "").rstrip(".")
                raise ServerError(
                    f"The server of {self.info.model} rejects every request ({cause}); "
                    "check `model`, `structured_output` and `extra_body`, then run the command again."
                )
            self._rejections, self._is_accepted = 0, True
