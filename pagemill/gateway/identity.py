"""What makes two models the same, as far as their answers go."""

import os
from typing import Any

from pagemill.digest import digest
from pagemill.gateway.engines.flags import parse_flags
from pagemill.gateway.engines.settings import IDENTITY_KEYS, Server

# Prefixes of the flags for addresses, logging, concurrency and memory. Stored tables depend on this list.
_NEUTRAL_FLAGS = (
    "--sim-log",
    "--sim-speed",
    "--sim-startup",
    "--host",
    "--port",
    "--uds",
    "--served-model-name",
    "--download-dir",
    "--log-",
    "--uvicorn-",
    "--max-log-len",
    "--disable-log-",
    "--enable-log-",
    "--disable-uvicorn-access-log",
    "--disable-access-log",
    "--otlp-",
    "--max-num-seqs",
    "--max-num-batched-tokens",
    "--api-server-count",
    "--tensor-parallel-size",
    "--pipeline-parallel-size",
    "--data-parallel-size",
    "--gpu-memory-utilization",
    "--kv-cache-memory",
    "--swap-space",
    "--cpu-offload-gb",
    "--mm-processor-cache-gb",
)


def _telling_flags(words: list[str]) -> dict[str, list[str]]:
    flags = sorted(parse_flags(words).items())
    return {name: values for name, values in flags if not name.replace("--no-", "--").startswith(_NEUTRAL_FLAGS)}


def declared_identity(server: Server) -> dict[str, Any]:
    """What the user wrote that can change answers. Unset keys are left out, so a new key changes nothing."""
    settings = server.settings
    identity = {key: getattr(settings, key) for key in IDENTITY_KEYS} | {"args": _telling_flags(settings.args)}
    if not (settings.url or settings.gateway):
        for key in ("model", "tokenizer"):
            if (name := getattr(settings, key)) and os.path.exists(server.root / os.path.expanduser(name)):
                from pagemill.gateway.engines.resolve import find_model  # slow to import

                identity[f"{key}_files"] = find_model(name, None, server.root).revision
    return {key: value for key, value in identity.items() if value}


def resolved_identity(server: Server, manifest: dict[str, Any], keyed_flags: list[str]) -> str:
    """Names the model in the keys of its stored replies."""
    # A `command` may fetch the model itself, and its revision would then appear only at the second start.
    revision = None if manifest["engine"] == "command" else manifest.get("revision")
    adapter = server.settings.served_name if server.settings.url else None  # There, a name picks the model.
    flags = _telling_flags(keyed_flags)
    return digest(declared_identity(server), manifest["engine"], revision, adapter, flags)
