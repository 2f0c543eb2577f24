"""A backfill never asks twice: it replays stored replies, and merges identical requests in flight."""

import asyncio
import logging
import sqlite3
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from pagemill.gateway.dispatch import Result
from pagemill.gateway.replies import ReplyStore, Spend
from pagemill.gateway.request import ChatRequest
from pagemill.gateway.upstream import Kind, Outcome

_log = logging.getLogger("pagemill")
# Long enough for the freed slot's next request to go out first, and for a burst of replies to share one commit.
_COMMIT_AFTER_S = 0.002


def _open(path: Path) -> ReplyStore:
    try:
        return ReplyStore(path)
    except sqlite3.OperationalError:
        raise
    except sqlite3.DatabaseError:
        _log.warning("%s is damaged, so it is set aside and its replies will be asked for again.", path)
        path.replace(path.with_suffix(".damaged"))
        return ReplyStore(path)


class Reuse:
    def __init__(self, path: Path) -> None:
        self._store = _open(path)
        self._in_flight: dict[tuple[bytes, int | None, bool], asyncio.Future[Result | None]] = {}
        self._commit: asyncio.TimerHandle | None = None
        self._dirty = False
        self._complained_at = 0.0

    @contextmanager
    def _tolerant(self) -> Iterator[None]:
        """A full disk must not cost a reply that the caller can still use."""
        try:
            yield
        except sqlite3.Error as error:
            if time.time() - self._complained_at > 60:
                self._complained_at = time.time()
                _log.error("Replies are not being stored in %s: %s.", self._store.path, error)

    def _commit_soon(self) -> None:
        if self._commit is None:
            self._commit = asyncio.get_running_loop().call_later(_COMMIT_AFTER_S, self._commit_now)

    def _commit_now(self) -> None:
        self._commit, self._dirty = None, True
        with self._tolerant():
            self._store.commit()

    def spend(self) -> Spend:
        return self._store.spend()

    def save_spend(self, spend: Spend) -> None:
        with self._tolerant():
            self._store.save_spend(spend)
        self._commit_soon()

    def _stored(self, request: ChatRequest) -> Result | None:
        with self._tolerant():
            for key in request.keys:
                if done := self._store.get(key, request.limit):
                    self._commit_soon()
                    return Result(Outcome(Kind.ANSWERED, 200, completion=done), attempts=1, replayed=True)
        return None

    async def answer(self, request: ChatRequest, fresh: bool, ask: Callable[[], Awaitable[Result]]) -> Result:
        flight = (request.keys[-1], request.limit, fresh)
        while leader := self._in_flight.get(flight):
            if result := await asyncio.shield(leader):
                return replace(result, replayed=True)
        if not fresh and (result := self._stored(request)):
            return result
        shared = self._in_flight[flight] = asyncio.get_running_loop().create_future()
        result = None
        try:
            result = await ask()
            if done := result.outcome.completion:
                with self._tolerant():
                    for key in request.keys if fresh else ():
                        self._store.drop_finished(key)
                    self._store.put(request.keys[0], request.limit, done)
                self._commit_soon()
            return result
        finally:
            del self._in_flight[flight]
            shared.set_result(result)  # With None, as when its client hung up, a follower takes over.

    async def checkpoint(self) -> None:
        if self._dirty:
            self._dirty = False
            with self._tolerant():
                await asyncio.to_thread(self._store.checkpoint)

    def close(self) -> None:
        if self._commit:
            self._commit.cancel()
        with self._tolerant():
            self._store.close()
