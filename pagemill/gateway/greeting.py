"""Whether a replica is ready, and what it tells of itself."""

from contextlib import suppress
from typing import Any

from pagemill.errors import ServerError
from pagemill.gateway import wire
from pagemill.gateway.makes import HOSTED, OLLAMA, VLLM, make_of
from pagemill.gateway.replica import SICK, Replica


async def _version(replica: Replica, route: str) -> str | None:
    with suppress(ValueError, LookupError, TypeError):
        return str(wire.loads((await replica.upstream.fetch(route))[1])["version"])
    return None


class Greeter:
    def __init__(self, model: str, is_launched: bool) -> None:
        self._model, self._is_launched = model, is_launched
        self.make = VLLM if is_launched else HOSTED
        self.context_tokens: dict[int, int] = {}  # of each replica that tells
        self.version: str | None = None

    async def greet(self, replica: Replica) -> str | None:
        """Why it is not ready, or None. It sends no chat request, and raises where waiting cannot help."""
        upstream = replica.upstream
        status, data = await upstream.fetch("/models")
        if status == 0 or (status < 0 and (self._is_launched or data == b"TimeoutError")):
            return data.decode()
        if status == 200:
            await self._read_models(replica, data)
            if not self.make.free_health:
                return None
        health, said = await upstream.fetch("/health")
        if health == 0 or health in SICK:
            return f"/health gives HTTP {health}" if health else said.decode()
        replica.has_health = health == 200 and self.make.free_health
        if health == 200 and (status < 0 or status in SICK):
            return f"/v1/models gives HTTP {status}" if status > 0 else data.decode()
        # A hosted API may keep its list of models from a key that can chat, so only the first request judges there.
        if health == 200 and status == 401:
            raise ServerError(upstream.judge(status, data, {}).message)
        return None

    async def _read_models(self, replica: Replica, data: bytes) -> None:
        try:
            models: dict[str, dict[str, Any]] = {model["id"]: model for model in wire.loads(data)["data"]}
        except (ValueError, LookupError, TypeError):
            return
        make = make_of(list(models.values()))
        if self._model not in models and make is VLLM:  # Other servers answer to more names than they list.
            raise ServerError(
                f"The server at {replica.upstream.url} does not have the model {self._model}; "
                f"set `model` to one that it serves: {', '.join(models)}."
            )
        if self.make is HOSTED:  # Ollama's owners are whoever published each model.
            is_ollama = make is HOSTED and await _version(replica, "/api/version")
            self.make = OLLAMA if is_ollama else make
        if isinstance(limit := models.get(self._model, {}).get("max_model_len"), int):
            self.context_tokens[replica.index] = limit
        if make is VLLM and not self.version:
            self.version = await _version(replica, "/version")
