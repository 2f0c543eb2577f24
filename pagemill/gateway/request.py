"""Checks a chat request, and turns it into the bytes for a replica and the key of its stored reply."""

import hashlib
import re
from dataclasses import dataclass
from typing import Any

from pagemill.gateway import wire

# Other servers refuse these as unknown.
_VLLM_ONLY = frozenset({"chat_template_kwargs", "structured_outputs", "priority", "cache_salt", "skip_special_tokens"})
# These can make vLLM open a file, reach another host or run the caller's code.
_FORBIDDEN = ("chat_template", "kv_transfer_params", "logits_processors", "media_io_kwargs", "guided_json")
_PLAIN_PARTS = ("text", "refusal", "thinking")
_MEDIA_PARTS = ("image_url", "audio_url", "video_url")
_OUTSIDE_REF = re.compile(rb'"\$(?:dynamicRef|ref)":"(?!#)')
_SCHEMA_FIELDS = ("response_format", "structured_outputs", "tools")
_IMAGE_TOKENS = 1500  # a guess, for rate limits
_OUTPUT_TOKENS = 1024


class BadRequestError(Exception):
    def __init__(self, message: str, status: int = 400) -> None:
        super().__init__(message)
        self.status = status


@dataclass(slots=True)
class ChatRequest:
    payload: bytes
    keys: list[bytes]  # of its stored reply, if one is wanted. A new reply goes under the first.
    limit: int | None
    stream: bool
    token_guess: tuple[int, int]  # prompt and completion
    characters: int = 0  # of a prompt that is all text
    no_thinking: bool = False  # was asked for in vLLM's way, which this server was not sent


def parse_body(data: bytes) -> dict[str, Any]:
    try:
        body = wire.loads(data)
    except ValueError:
        body = None
    if not isinstance(body, dict):
        raise BadRequestError("The body must be a JSON object.")
    return body


def _part_tokens(part: Any) -> int:
    if isinstance(part, str):
        return len(part) // 4
    kind = part.get("type") if isinstance(part, dict) else None
    if kind not in (*_PLAIN_PARTS, *_MEDIA_PARTS, "input_audio"):
        raise BadRequestError("A content part must have the type text, image_url, audio_url, video_url or input_audio.")
    for field, value in part.items():  # vLLM goes by a part's fields where its type does not suit it.
        if field.endswith("_url"):
            url = value.get("url") if isinstance(value, dict) else value
            if not (isinstance(url, str) and url.startswith("data:")):
                raise BadRequestError("The gateway fetches nothing, so send each image or other file as a data: URL.")
    return len(str(part.get(kind))) // 4 if kind in _PLAIN_PARTS else _IMAGE_TOKENS


def check_body(body: dict[str, Any]) -> int:
    """Refuses what could make a server fetch a URL or read a path. Returns a guess at the prompt's tokens."""
    messages, template = body.get("messages"), body.get("chat_template_kwargs")
    if not (isinstance(messages, list) and messages and all(isinstance(message, dict) for message in messages)):
        raise BadRequestError("`messages` must be a list of one or more objects.")
    for field in _FORBIDDEN:
        if field in body or (isinstance(template, dict) and field in template):
            raise BadRequestError(f"The gateway does not pass on `{field}`; leave it out.")
    schemas = [body[field] for field in _SCHEMA_FIELDS if field in body]
    if isinstance(outputs := body.get("structured_outputs"), dict) and isinstance(outputs.get("json"), str):
        schemas.append(parse_body(outputs["json"].encode(errors="replace")))
    if schemas and _OUTSIDE_REF.search(wire.dumps(schemas)):
        raise BadRequestError("A schema's $ref must point inside it, and so begin with #.")
    tokens = 0
    for message in messages:
        content = message.get("content") or ""
        tokens += sum(map(_part_tokens, content if isinstance(content, list) else [content]))
    return tokens


@dataclass(frozen=True)
class Dialect:
    """How requests are written for one server."""

    model: str
    names: list[str]  # that a request may call it by
    identity: str
    extra_body: dict[str, Any]

    def prepare(self, data: bytes, *, is_vllm: bool, from_pipeline: bool, keyed: bool) -> ChatRequest:
        """The server's `extra_body` overrides the pipeline's defaults, and gives way to an outside caller."""
        body = parse_body(data)
        if (asked := body.pop("model", None)) and asked not in self.names:
            raise BadRequestError(f"The model `{str(asked)[:200]}` does not exist; use {self.names[0]}.", 404)
        prompt_tokens = check_body(body)
        texts = [message.get("content") for message in body["messages"]]
        characters = sum(map(len, texts)) if all(isinstance(text, str) for text in texts) else 0
        no_thinking = False
        if not is_vllm and from_pipeline:
            template = body.get("chat_template_kwargs")
            no_thinking = isinstance(template, dict) and template.get("enable_thinking") is False
            body = {field: value for field, value in body.items() if field not in _VLLM_ONLY}
        limits = {field: value for field in wire.LIMIT_FIELDS if (value := body.pop(field, None)) is not None}
        if self.extra_body:
            body = wire.overlay(body, self.extra_body) if from_pipeline else wire.overlay(self.extra_body, body)
            limits = self._own_limits(body, limits)
            body = {field: value for field, value in body.items() if value is not None and field != "model"}
        if not all(type(value) is int and 0 < value < 2**31 for value in limits.values()):
            raise BadRequestError("`max_tokens` must be a whole number above 0.")
        limit = limits.get("max_completion_tokens") or limits.get("max_tokens")
        rest = wire.dumps(body)
        keys = [self._key(rest)] if keyed else []
        if keyed and "logprobs" in body:  # It changes no answer. The first release had it in the key all the same.
            keys.insert(0, self._key(wire.dumps({field: body[field] for field in body if field != "logprobs"})))
        payload = b"".join([wire.dumps({"model": self.model} | limits)[:-1], b",", memoryview(rest)[1:]])
        guess = prompt_tokens, limit or _OUTPUT_TOKENS
        return ChatRequest(payload, keys, limit, bool(body.get("stream")), guess, characters, no_thinking)

    def _key(self, body: bytes) -> bytes:
        hasher = hashlib.sha256(self.identity.encode())
        hasher.update(body)
        return hasher.digest()[:16]

    @staticmethod
    def _own_limits(body: dict[str, Any], asked: dict[str, Any]) -> dict[str, Any]:
        """`extra_body` picks the limit's name, as some APIs take only one of them. The request picks its value."""
        named = {field: value for field in wire.LIMIT_FIELDS if (value := body.pop(field, None)) is not None}
        return {field: next(iter(asked.values()), value) for field, value in named.items()} or asked
