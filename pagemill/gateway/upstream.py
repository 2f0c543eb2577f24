"""HTTP to one replica, and what its answers mean."""

import asyncio
import re
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any, Protocol

import aiohttp
from yarl import URL

from pagemill.gateway import wire
from pagemill.gateway.connections import open_session, proxy_for
from pagemill.gateway.engines.settings import ServerSettings
from pagemill.gateway.wire import Completion

# A dying vLLM says this to every request in flight, and has no code for it.
_ENGINE_DEAD = "EngineCore encountered an issue"
# As vLLM, SGLang, llama.cpp, Ollama, TGI and the hosted APIs put it.
_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|max(imum)? (model|prompt|(allowed )?input|allowed) length"
    r"|(prompt|input) is too (long|large)|(prompt|input) token count|too many (input )?tokens|model token limit"
    r"|input tokens exceed|reduce the length of the messages|range of input length|`inputs` tokens",
    re.IGNORECASE,
)
_IDLE_S = 3  # vLLM closes a connection that has been idle for 5 s, and would race a request on it.
_NO_QUOTA = {"insufficient_quota", "billing_hard_limit_reached", "quota_exceeded", "insufficient_credits"}
_MESSAGE_CHARS = 500


class Sink(Protocol):
    """Takes a streamed reply."""

    begun: bool

    async def __call__(self, chunk: bytes) -> None: ...


class Kind(Enum):
    ANSWERED = auto()
    REJECTED = auto()  # for good, and this request is to blame
    REFUSED = auto()  # as every request will be
    DENIED = auto()  # one of those two
    THROTTLED = auto()
    FAILED = auto()  # a 5xx, 408 or 409, a dropped connection, or no chat completion
    TIMED_OUT = auto()
    LOST = auto()  # The replica went down with it.
    UNREACHED = auto()


@dataclass(slots=True)
class Outcome:
    kind: Kind
    status: int = 502
    message: str = ""
    data: bytes = b""
    completion: Completion | None = None
    too_long: bool = False
    context_tokens: int | None = None  # with `too_long`, where it is known
    parameter: str = ""  # that a refusal names
    notice: str | None = None  # for the user
    retry_after_s: float | None = None


def _retry_after_s(headers: Mapping[str, str]) -> float | None:
    value = headers.get("Retry-After", "")
    with suppress(KeyError, ValueError):
        return max(0, float(headers["retry-after-ms"]) / 1000)
    with suppress(ValueError):
        return max(0, float(value))
    with suppress(ValueError):
        return max(0, parsedate_to_datetime(value).timestamp() - time.time())
    return None


def _error_in(data: bytes) -> dict[str, str]:
    """Servers put an error's fields at the top or under `error`, or send bare text."""
    try:
        error = wire.loads(data)
    except ValueError:
        error = None
    if isinstance(error, list) and error:
        error = error[0]
    if isinstance(error, dict):
        error = error.get("error") or error.get("detail") or error
    fields = {name: str(value) for name, value in error.items() if value} if isinstance(error, dict) else {}
    return {"message": error if isinstance(error, str) else data.decode(errors="replace")} | fields


class Sessions:
    def __init__(self, settings: ServerSettings) -> None:
        headers = {"authorization": f"Bearer {settings.key}"} if settings.key else {}
        headers |= {name.lower(): value.get_secret_value() for name, value in settings.headers.items()}
        self.pooled, self.fresh = (open_session(headers, idle_s=idle_s, connect_s=15) for idle_s in (_IDLE_S, 0))

    async def close(self) -> None:
        await asyncio.gather(self.pooled.close(), self.fresh.close())


def _unreached(error: Exception) -> str:
    """A proxy's URL, which aiohttp would quote, may hold a password."""
    return f"the proxy gives HTTP {error.status}" if isinstance(error, aiohttp.ClientHttpProxyError) else str(error)


def without_secrets(text: str, settings: ServerSettings) -> str:
    values = [value.get_secret_value() for value in settings.headers.values()]
    # A header's credential comes after its scheme. A short value is more likely a version than a secret.
    secrets = [word for value in values for word in (value, value.rpartition(" ")[2]) if len(word) >= 8]
    for secret in secrets:
        text = text.replace(secret, "***")
    if key := settings.key:  # A short one, such as Ollama's stand-in, can be part of an ordinary word.
        text = re.sub(re.escape(key) if len(key) >= 8 else rf"(?<!\w){re.escape(key)}(?!\w)", "***", text)
    return text


class Upstream:
    def __init__(self, sessions: Sessions, settings: ServerSettings, url: str) -> None:
        self._sessions, self._settings, self._proxy = sessions, settings, proxy_for(url)
        self._given = URL(url)
        path = self._given.path.rstrip("/") or "/v1"
        self.url = str(self._given.with_path(path))
        self._base, self._root = path, path.removesuffix("/v1")
        self._chat_url = self._at(f"{path}/chat/completions")
        # A URL with no path most often means /v1, but some APIs serve from their root.
        self._spare_url = None if self._given.path.rstrip("/") else self._at("/chat/completions")

    def _at(self, path: str) -> URL:
        return self._given.with_path(path).with_query(self._given.query)

    async def fetch(self, route: str, body: Any = None, timeout_s: float = 10) -> tuple[int, bytes]:
        """A route beside chat. The status is 0 where nothing listens, and -1 where no answer came."""
        url = self._at((self._base if route == "/models" else self._root) + route)
        method, data = ("GET", None) if body is None else ("POST", wire.dumps(body))
        try:
            async with (
                asyncio.timeout(timeout_s),
                self._sessions.pooled.request(
                    method, url, data=data, allow_redirects=False, proxy=self._proxy
                ) as response,
            ):
                return response.status, await response.read()
        except (aiohttp.ClientConnectorError, aiohttp.ClientHttpProxyError) as error:
            return 0, _unreached(error).encode()
        except (aiohttp.ClientError, OSError) as error:
            return -1, type(error).__name__.encode()

    async def chat(self, payload: bytes, sink: Sink | None = None, fresh_connection: bool = False) -> Outcome:
        """With a `sink`, a good reply goes there as it arrives."""
        session = self._sessions.fresh if fresh_connection else self._sessions.pooled
        outcome = await self._post(session, self._chat_url, payload, sink)
        if outcome.status == 404 and outcome.kind is Kind.DENIED and self._spare_url:
            second = await self._post(session, self._spare_url, payload, sink)
            if second.status != 404:
                self._chat_url = self._spare_url if second.kind is Kind.ANSWERED else self._chat_url
                return second
        return outcome

    async def _post(self, session: aiohttp.ClientSession, url: URL, payload: bytes, sink: Sink | None) -> Outcome:
        try:
            async with session.post(url, data=payload, allow_redirects=False, proxy=self._proxy) as response:
                if sink and response.status == 200:
                    async for chunk in response.content.iter_any():
                        await sink(chunk)
                    return Outcome(Kind.ANSWERED, 200)
                data = await response.read()
        except (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError) as error:
            return Outcome(Kind.UNREACHED, message=_unreached(error))
        except (aiohttp.ClientError, OSError) as error:
            return Outcome(Kind.FAILED, message=f"the server dropped the connection ({type(error).__name__})")
        if response.status != 200:
            return self.judge(response.status, data, response.headers)
        try:
            completion = Completion.parse(data)
        except ValueError:
            return Outcome(Kind.FAILED, message=f"the reply is not a chat completion: {self._quote(_error_in(data))}")
        if completion.finish_reason in ("abort", "error"):
            return Outcome(Kind.FAILED, message=f"the server gave up on the request ({completion.finish_reason})")
        return Outcome(Kind.ANSWERED, 200, data=data, completion=completion)

    def _quote(self, error: dict[str, str]) -> str:
        text = " ".join(without_secrets(error["message"], self._settings).split())[:_MESSAGE_CHARS]
        return text.encode(errors="replace").decode()

    def judge(self, status: int, data: bytes, headers: Mapping[str, str]) -> Outcome:
        error = _error_in(data)
        said, codes = f"HTTP {status}: {self._quote(error)}", {error.get("code"), error.get("type")}

        def refusal(what: str, advice: str, kind: Kind = Kind.REFUSED) -> Outcome:
            return Outcome(kind, status, f"The server at {self.url} {what} ({said.rstrip('.: ')}); {advice}.")

        if status == 402 or codes & _NO_QUOTA:
            return refusal("says that its quota is used up", "add credit, then run the command again to resume")
        if status == 401 or "invalid_api_key" in codes:
            return refusal("refused the API key", "correct `api_key`")
        if status == 407:
            return refusal("is behind a proxy that wants a login", "correct HTTP_PROXY or NO_PROXY")
        if status == 403:
            return refusal("denied access", "check `api_key` and `headers`", Kind.DENIED)
        if "model_not_found" in codes or (status == 404 and error.get("param") == "model"):
            return refusal(f"does not have the model {self._settings.model}", "correct `model`")
        if status in (404, 405) or status < 400:
            return refusal(f"does not serve {self._settings.model} there", "correct `model` or `url`", Kind.DENIED)
        if status == 429:
            return Outcome(Kind.THROTTLED, status, said, retry_after_s=_retry_after_s(headers))
        if status >= 500 or status in (408, 409):
            kind = Kind.LOST if error["message"].startswith(_ENGINE_DEAD) else Kind.FAILED
            return Outcome(kind, status, said, retry_after_s=_retry_after_s(headers))
        too_long = error.get("param") in ("input_tokens", "input_text") or wire.TOO_LONG in codes or status == 413
        too_long = too_long or bool(_TOO_LONG.search(error["message"]))
        context = int(error["n_ctx"]) if too_long and error.get("n_ctx", "").isdecimal() else None  # llama.cpp
        parameter = error.get("param", "")
        return Outcome(Kind.REJECTED, status, said, too_long=too_long, context_tokens=context, parameter=parameter)
