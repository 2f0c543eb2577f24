"""The JSON and the headers that pass between the client, the gateway and the replicas."""

import json
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import orjson

from pagemill.gateway.tokens import logprobs_of, token_ends

# On a request, percent-encoded: the arguments of `GatewayClient.chat`.
PARTITION = "X-Pagemill-Partition"
AFFINITY = "X-Pagemill-Affinity"
STORE = "X-Pagemill-Store"  # use, replace or skip
BRIEF = "X-Pagemill-Brief"  # The caller reads what `Completion.render(brief=True)` writes.
# On a response: [started_at, latency_s, attempts, replica, replayed].
TRACE = "X-Pagemill-Trace"

# An error's `type` is a failed page's status, or one of these.
UNAVAILABLE = "server_unavailable"
QUEUE_FULL = "queue_full"
TOO_LONG = "context_length_exceeded"  # an error's `code`
STOPPING = "stopping"  # another: the gateway may come back

LIMIT_FIELDS = ("max_tokens", "max_completion_tokens")
_BRIEF = "pagemill_tokens"
_REASONING_FIELDS = ("reasoning_content", "reasoning")


def loads(data: bytes) -> Any:
    try:
        return orjson.loads(data)
    except orjson.JSONDecodeError:  # Python's parser also takes half a surrogate pair and -Infinity.
        try:
            return json.loads(data.decode(errors="replace"))
        except RecursionError as error:
            raise ValueError("nested too deeply") from error


def dumps(value: Any) -> bytes:
    try:
        return orjson.dumps(value)
    except TypeError:  # half a surrogate pair, or an integer beyond 64 bits
        return json.dumps(value, separators=(",", ":"), default=str).encode()


def overlay(base: dict[str, Any], wins: dict[str, Any]) -> dict[str, Any]:
    """Merges two request bodies, nested objects too."""
    merged = base | wins
    for key, value in wins.items():
        if isinstance(value, dict) and isinstance(base.get(key), dict):
            merged[key] = overlay(base[key], value)
    return merged


def _answer_in(message: dict[str, Any]) -> tuple[str | None, str | None]:
    """The content, and the field that has the model's words where the content has none."""
    content = message.get("content")
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part.get("type") == "text")
    content = content if isinstance(content, str) else None
    for field in () if content and content.strip() else _REASONING_FIELDS:
        if isinstance(thought := message.get(field), str) and thought.strip():
            with suppress(ValueError):  # A grammar leaves no way to end the thinking, so the record lands there.
                if isinstance(loads(thought.encode(errors="replace")), dict | list):
                    return thought, None
            return content, field
    return content, None


@dataclass(slots=True)
class Completion:
    """The part of a chat completion that Pagemill uses and stores."""

    content: str | None
    finish_reason: str | None
    logprobs: list[float] | None
    prompt_tokens: int
    completion_tokens: int
    tokens: list[int] | None = None  # as in `Reply`
    thought_in: str | None = None  # as in `Reply`
    unlisted_tokens: int = 0  # of reasoning that is billed, and left out of `completion_tokens`; not stored

    @classmethod
    def parse(cls, data: bytes) -> "Completion":
        try:
            body = loads(data)
            choice, usage = body["choices"][0], body.get("usage") or {}
            content, thought_in = _answer_in(choice["message"])
            if _BRIEF in body:
                logprobs, tokens, thought_in = body[_BRIEF]
            else:
                steps = (choice.get("logprobs") or {}).get("content") or []
                logprobs = logprobs_of(steps)
                tokens = token_ends(steps, content) if logprobs and content else None
            read, written = int(usage.get("prompt_tokens") or 0), int(usage.get("completion_tokens") or 0)
            reasoned = int((usage.get("completion_tokens_details") or {}).get("reasoning_tokens") or 0)
            unlisted = max(int(usage.get("total_tokens") or 0) - read - written, reasoned * (reasoned > written))
            return cls(content, choice.get("finish_reason"), logprobs, read, written, tokens, thought_in, unlisted)
        except (LookupError, TypeError, AttributeError) as error:
            raise ValueError("not a chat completion") from error

    def render(self, brief: bool) -> bytes:
        """`brief` gives the tokens as two lists, which cost the pipeline a tenth as much to read."""
        steps = [] if brief else [{"logprob": value} for value in self.logprobs or ()]
        choice = {
            "index": 0,
            "message": {"role": "assistant", "content": self.content},
            "finish_reason": self.finish_reason,
            "logprobs": {"content": steps} if steps else None,
        }
        usage = {"prompt_tokens": self.prompt_tokens, "completion_tokens": self.completion_tokens}
        body = {"object": "chat.completion", "choices": [choice], "usage": usage}
        return dumps(body | ({_BRIEF: [self.logprobs, self.tokens, self.thought_in]} if brief else {}))
