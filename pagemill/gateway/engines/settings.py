"""An entry of `servers`."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import parse_qsl, urlsplit

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    SecretStr,
    field_validator,
    model_validator,
)

from pagemill.settings import Settings, Share, Strings

# The keys that can change what the model answers. A running backfill keeps them as they were at its start.
IDENTITY_KEYS = ("model", "model_version", "revision", "tokenizer", "profile", "args", "extra_body")
IDENTITY_KEYS += ("tokenizer_revision",)

_SECRET_FLAG = re.compile(r"--(api[-_]key|hf[-_]token)(?![\w-])")
_SECRET_PARAMETER = re.compile(r"key|token|secret|password|^sig|^code$", re.IGNORECASE)
_URL_WITH_LOGIN = re.compile(r"://[^/\s]*:[^/\s]*@")
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def _base_url(url: str) -> str:
    parts = urlsplit(url.strip())
    if parts.username or parts.password or any(_SECRET_PARAMETER.search(name) for name, _ in parse_qsl(parts.query)):
        raise ValueError("a URL must hold no credentials, so move them to `api_key` or `headers`")
    if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0:
        raise ValueError("write a whole URL, such as http://gpu1:8000/v1")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=path, fragment="").geturl()


def _no_credentials(word: str) -> str:
    if _SECRET_FLAG.match(word.strip()) or _URL_WITH_LOGIN.search(word):
        raise ValueError("other users can read a command line, so write `api_key`, or set HF_TOKEN")
    return word


def _header_value(secret: SecretStr) -> SecretStr:
    value = secret.get_secret_value().strip()  # A key read from a file ends in a line break.
    if not (value.isascii() and value.isprintable()):
        raise ValueError("it is sent as an HTTP header, so it must be one line of ASCII")
    return SecretStr(value)


def _gpu_list(value: Any) -> Any:
    if isinstance(value, str):
        return [name.strip() for name in value.split(",")]
    return [value] if isinstance(value, int) else value


_Url = Annotated[str, AfterValidator(_base_url)]
_Word = Annotated[str, AfterValidator(_no_credentials)]
_Secret = Annotated[SecretStr, AfterValidator(_header_value)]
_Gpu = Annotated[NonNegativeInt, Field(strict=True)] | Annotated[str, Field(strict=True, pattern=r"^\w[\w/, -]*$")]


class ServerSettings(Settings):
    model: Annotated[str, Field(min_length=1)]
    max_in_flight: PositiveInt = 48
    replicas: PositiveInt = 1
    request_timeout_s: PositiveFloat = 300
    idle_stop_s: NonNegativeFloat = 300
    load_timeout_s: PositiveFloat = 3600
    down_timeout_s: PositiveFloat = 60
    max_online_queue: NonNegativeInt = 512
    max_request_mb: PositiveFloat = 64
    args: list[_Word] = []
    extra_body: dict[str, Any] = {}

    engine: Literal["auto", "vllm", "embedded"] | None = None
    command: Annotated[list[_Word], Field(min_length=1)] | None = None
    url: Strings | None = None
    gateway: _Url | None = None

    profile: str | None = None
    vllm_version: str | None = None
    revision: str | None = None
    tokenizer: str | None = None
    tokenizer_revision: str | None = None
    served_name: str | None = None
    model_version: str | None = None
    gpus: Annotated[list[_Gpu | list[_Gpu]] | None, BeforeValidator(_gpu_list)] = None
    gpu_memory_utilization: Share | None = None
    share_gpu: bool = False
    api_key: _Secret | None = None

    headers: dict[str, _Secret] = {}
    requests_per_minute: PositiveInt | None = None
    tokens_per_minute: PositiveInt | None = None
    context_tokens: PositiveInt | None = None
    structured_output: Literal["json_schema", "json_object", "none"] = "json_schema"
    max_usd: PositiveFloat | None = None
    usd_per_million_input_tokens: NonNegativeFloat | None = None
    usd_per_million_output_tokens: NonNegativeFloat | None = None

    @property
    def key(self) -> str | None:
        return self.api_key.get_secret_value() if self.api_key else None

    @field_validator("url")
    @classmethod
    def _distinct_urls(cls, urls: list[str] | None) -> list[str] | None:
        if urls is None:
            return None
        urls = [_base_url(url) for url in urls]
        if not urls or len(set(urls)) < len(urls):
            raise ValueError("name each replica's URL once")
        return urls

    @field_validator("headers")
    @classmethod
    def _header_names(cls, headers: dict[str, SecretStr]) -> dict[str, SecretStr]:
        if not all(_HEADER_NAME.fullmatch(name) for name in headers):
            raise ValueError("a header's name is one word, such as X-Api-Key")
        return headers

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        ways = [f"`{key}`" for key in ("engine", "command", "url", "gateway") if getattr(self, key)]
        if len(ways) > 1:
            raise ValueError(f"give only one of {' and '.join(ways)}")
        if self.max_usd and None in (self.usd_per_million_input_tokens, self.usd_per_million_output_tokens):
            raise ValueError("`max_usd` needs `usd_per_million_input_tokens` and `usd_per_million_output_tokens`")
        return self


@dataclass(frozen=True)
class Server:
    """An entry of `servers`, with the places that it needs."""

    name: str
    settings: ServerSettings
    root: Path  # relative paths in the settings start here
    state_dir: Path  # the project's .pagemill
    default_profile: str = "text"  # from the task that uses it: text, documents or surya
