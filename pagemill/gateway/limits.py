"""A hosted API's limits: its rates, the pauses that it asks for, and the user's budget."""

import asyncio
import time

from pagemill.errors import ServerError
from pagemill.gateway.engines.settings import ServerSettings
from pagemill.gateway.replies import Spend
from pagemill.gateway.upstream import Kind, Outcome

_MARGIN = 1.03  # The server's clock sees requests a little closer together than ours.
_LONGEST_PAUSE_S = 900
_PAUSES_IN_VAIN = 6
_RESTART_GAP_S = 0.02  # After a pause, requests trickle out, so that the next 429 stops most of them.


class Limits:
    def __init__(self, name: str, settings: ServerSettings, spend: Spend) -> None:
        self._name, self._settings = name, settings
        self.spend = spend
        self.throttled = 0
        self._in_flight = 0
        self._request_at = self._tokens_at = self._paused_until = 0.0
        self._pauses, self._paused_since = 0, 0.0  # since the last answer
        self._lines = {True: asyncio.Lock(), False: asyncio.Lock()}  # Online requests pass a waiting backfill.
        self._steady = bool(settings.requests_per_minute or settings.tokens_per_minute or settings.max_usd)

    def _price(self, prompt_tokens: int, completion_tokens: int) -> float:
        settings = self._settings
        prompt = prompt_tokens * (settings.usd_per_million_input_tokens or 0)
        return (prompt + completion_tokens * (settings.usd_per_million_output_tokens or 0)) / 1e6

    def _token_time_s(self, tokens: int) -> float:
        return tokens * 60 * _MARGIN / self._settings.tokens_per_minute if self._settings.tokens_per_minute else 0

    def _affordable(self) -> bool:
        """Each request in flight is taken to cost as much as the dearest so far. The first one goes alone."""
        budget = self._settings.max_usd
        if not budget:
            return True
        expected = self.spend.usd + (self._in_flight + 1) * (self.spend.dearest_usd or 0)
        if self._in_flight:
            return self.spend.dearest_usd is not None and expected <= budget
        if expected > budget * (1 + 1e-9) or self.spend.usd >= budget:
            raise ServerError(
                f"The server `{self._name}` has spent ${self.spend.usd:.4g} of its `max_usd` of ${budget:g}; "
                "raise `max_usd`, then run the command again to resume."
            )
        return True

    async def admit(self, tokens: int, online: bool) -> None:
        """Waits until a request of about this size may go. `settle` must follow."""
        if self._steady or time.monotonic() < self._paused_until + 1:
            async with self._lines[online]:
                while True:  # Short sleeps, as a reply can move these times.
                    wait_s = max(self._request_at, self._tokens_at, self._paused_until) - time.monotonic()
                    if self._affordable() and wait_s <= 0:
                        break
                    await asyncio.sleep(min(wait_s, 0.25) if wait_s > 0 else 0.01)
                now, rate = time.monotonic(), self._settings.requests_per_minute
                gap_s = _RESTART_GAP_S if now < self._paused_until + 1 else 0
                self._request_at = now + max(gap_s, 60 * _MARGIN / rate if rate else 0)
                self._tokens_at = now + self._token_time_s(tokens)
        self._in_flight += 1

    def settle(self, guess: tuple[int, int], outcome: Outcome | None) -> float:
        """Puts the true prompt and completion tokens in place of the guess, and returns their price."""
        self._in_flight -= 1
        if outcome and outcome.kind not in (Kind.ANSWERED, Kind.TIMED_OUT):
            return 0
        # What was abandoned or streamed is billed too, and reports no usage.
        done = outcome and outcome.completion
        used = (
            (done.prompt_tokens, done.completion_tokens + done.unlisted_tokens)
            if done and done.prompt_tokens
            else guess
        )
        self._tokens_at += self._token_time_s(sum(used) - sum(guess))
        price = self._price(*used)
        self.spend.usd += price
        if outcome and outcome.kind is Kind.ANSWERED:
            self._pauses, self.spend.dearest_usd = 0, max(price, self.spend.dearest_usd or 0)
        return price

    def pause(self, outcome: Outcome) -> None:
        """Holds every request back after a 429. Raises where waiting has not helped, or would take too long."""
        now = time.monotonic()
        self.throttled += 1
        if now >= self._paused_until:  # The other requests in flight report the same pause.
            self._pauses += 1
            if self._pauses == 1:
                self._paused_since = now
        wait_s = min(2 ** (self._pauses - 1), 30) if outcome.retry_after_s is None else max(outcome.retry_after_s, 0.1)
        waited_s = now - self._paused_since
        if wait_s > _LONGEST_PAUSE_S:
            what = f"asks for a pause of {wait_s / 60:.0f} minutes"
        elif self._pauses > _PAUSES_IN_VAIN and waited_s > self._settings.down_timeout_s:
            what, self._pauses = f"has refused every request for {waited_s:.0f} s", 0
        else:
            self._paused_until = max(self._paused_until, now + wait_s)
            return
        raise ServerError(
            f"The server `{self._name}` {what} ({outcome.message.rstrip('.')}); "
            "check its rate limit and quota, then run the command again to resume."
        )
