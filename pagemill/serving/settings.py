"""An entry of `servers`."""

from typing import Any, Literal

from pydantic import NonNegativeFloat, PositiveFloat, PositiveInt, SecretStr

from pagemill.settings import Settings, Share, Strings

# The keys that can change what the model answers. A running backfill keeps them as they were at its start.
IDENTITY_KEYS = ("model", "model_version", "revision", "tokenizer", "profile", "args", "extra_body")


class ServerSettings(Settings):
    model: str
    max_in_flight: PositiveInt = 48
    replicas: PositiveInt = 1
    request_timeout_s: PositiveFloat = 300
    idle_stop_s: NonNegativeFloat = 300
    args: list[str] = []
    extra_body: dict[str, Any] = {}

    engine: Literal["auto", "vllm", "embedded"] | None = None
    command: list[str] | None = None
    url: Strings | None = None
    gateway: str | None = None

    profile: str | None = None
    vllm_version: str | None = None
    revision: str | None = None
    tokenizer: str | None = None
    served_name: str | None = None
    model_version: str | None = None
    gpus: list[int | str | list[int | str]] | None = None
    gpu_memory_utilization: Share | None = None
    api_key: SecretStr | None = None

    headers: dict[str, SecretStr] = {}
    requests_per_minute: PositiveInt | None = None
    tokens_per_minute: PositiveInt | None = None
    context_tokens: PositiveInt | None = None
    structured_output: Literal["json_schema", "json_object", "none"] = "json_schema"
    max_usd: PositiveFloat | None = None
    usd_per_million_input_tokens: NonNegativeFloat | None = None
    usd_per_million_output_tokens: NonNegativeFloat | None = None
