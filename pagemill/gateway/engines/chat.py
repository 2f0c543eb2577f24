"""The part of the OpenAI chat protocol that the embedded engine understands."""

import base64
import re
from dataclasses import dataclass
from typing import Any, Literal

from pydantic import BaseModel, Field, PositiveInt

from pagemill.settings import Strings


class RequestError(Exception):
    """A request that can never be served, with what vLLM would say of it."""

    def __init__(self, message: str, param: str | None = None, status: int = 400) -> None:
        super().__init__(message)
        self.param = param
        self.status = status


class _ImageUrl(BaseModel):
    url: str

    def data(self) -> bytes:
        header, _, encoded = self.url.partition(",")
        if not (header.startswith("data:") and header.endswith(";base64")):
            raise RequestError("The embedded engine fetches nothing; send the image as a base64 data URL.", "image_url")
        try:
            return base64.b64decode(encoded)
        except ValueError as error:
            raise RequestError(f"Failed to load image: {error}", "image_url") from error


class _Part(BaseModel):
    type: Literal["text", "image_url"]
    text: str = ""
    image_url: _ImageUrl = _ImageUrl(url="")


class Message(BaseModel):
    role: str
    content: str | list[_Part] | None = None

    @property
    def parts(self) -> list[_Part]:
        return self.content if isinstance(self.content, list) else [_Part(type="text", text=self.content or "")]


class _JsonSchema(BaseModel):
    definition: dict[str, Any] = Field(alias="schema")


class _ResponseFormat(BaseModel):
    type: Literal["text", "json_object", "json_schema"]
    json_schema: _JsonSchema | None = None


class TokenizeRequest(BaseModel):
    model: str | None = None
    prompt: str = ""
    messages: list[Message] = []
    add_generation_prompt: bool = True
    chat_template_kwargs: dict[str, Any] | None = None

    def images(self) -> list[bytes]:
        return [part.image_url.data() for message in self.messages for part in message.parts if part.type != "text"]


class ChatRequest(TokenizeRequest):
    messages: list[Message] = Field(default=[], min_length=1, validate_default=True)
    max_tokens: PositiveInt | None = None
    max_completion_tokens: PositiveInt | None = None
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, gt=0, le=1)
    repetition_penalty: float | None = Field(default=None, gt=0)
    seed: int | None = Field(default=None, ge=-(2**63), lt=2**63)
    n: Literal[1] | None = None
    stop: Strings | None = None
    response_format: _ResponseFormat | None = None
    logprobs: bool | None = None
    top_logprobs: int | None = Field(default=None, ge=0, le=20)
    stream: bool | None = None
    stream_options: dict[str, Any] | None = None

    def reply_schema(self) -> dict[str, Any] | None:
        wanted = self.response_format
        if wanted is None or wanted.type == "text":
            return None
        if wanted.type == "json_object":
            return {"type": "object", "additionalProperties": True}
        if wanted.json_schema is None:
            raise RequestError("`response_format` of type json_schema needs `json_schema`.", "response_format")
        return wanted.json_schema.definition


@dataclass(frozen=True)
class Step:
    """One generated token. Its text can come late: half a character, or the start of a stop string, is held back."""

    text: str
    logprob: dict[str, Any]
    finish_reason: str | None


class ReplyText:
    """Turns the text decoded so far into what is safe to send, and ends it before a stop string."""

    def __init__(self, stops: list[str]) -> None:
        self._stops = [stop for stop in stops if stop]
        self._sent = 0
        self.stopped = False

    def advance(self, text: str, last: bool) -> str:
        end = len(text)
        if found := [at for stop in self._stops if (at := text.find(stop)) >= 0]:
            end, self.stopped = min(found), True
        elif not last:
            end = len(text.rstrip("\ufffd")) - max(map(len, self._stops), default=1) + 1
        start, self._sent = self._sent, max(self._sent, end)
        return text[start : self._sent]


def number_runs_on(reply: str) -> bool:
    """Whether this JSON ends in a number with as many digits as a float can use. A small model may never stop."""
    return (
        bool(re.search(r"\d(\.\d{18,}|[eE][+-]?\d{3})\Z", reply[-60:]))
        and re.sub(r"\\.", "", reply).count('"') % 2 == 0
    )
