"""What passes between the gateway and the code that uses it."""

from dataclasses import dataclass, field
from typing import Any

from pagemill.errors import ServerError
from pagemill.status import Status


@dataclass(frozen=True)
class Endpoint:
    url: str  # the gateway's OpenAI base URL, ending in /v1
    api_key: str | None = field(default=None, repr=False)
    extra_body: dict[str, Any] = field(default_factory=dict)  # from this project, for a gateway that another one owns
    patience_s: float = 0  # how long a backfill waits for a gateway that has gone to come back


class QueueFullError(ServerError):
    """Too many online requests are waiting. The same one may succeed after `retry_after_s`."""

    retry_after_s = 1


@dataclass(frozen=True)
class ServerInfo:
    model: str  # the name to send, and to write in `_model`
    context_tokens: int
    slots: int  # over all replicas
    replicas: int
    structured_output: str
    # Safe to publish: model, revision, engine, flags, version, gpu, max_in_flight, replicas, simulated.
    manifest: dict[str, Any]


@dataclass(slots=True)
class Reply:
    failure: Status | None = None  # rejected, server_error, timeout or crashed_server
    error: str | None = None
    too_long: bool = False  # rejected because the prompt does not fit the context
    context_tokens: int | None = None  # with `too_long`, where the context has proved shorter than was known
    content: str | None = None
    thought_in: str | None = None  # the reasoning field that has the model's words, where `content` has none
    finish_reason: str | None = None
    logprobs: list[float] | None = None  # of each token; under a schema, among the tokens that its grammar allows
    # For each of those, the offset in `content` just past the last character that it has a part in. A token that
    # only finishes a character, or lies outside the content, ends where the one before it did.
    tokens: list[int] | None = None
    prompt_tokens: int = 0
    completion_tokens: int = 0
    started_at: float = 0.0  # when a slot was bound, in seconds since the epoch
    latency_s: float = 0.0  # time in that slot
    attempts: int = 0
    replica: int | None = None
    replayed: bool = False  # from the stored replies, or merged with an identical request in flight
