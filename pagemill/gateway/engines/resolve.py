"""Which engine and which model a server's settings mean. Light enough for any command to import."""

import json
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pagemill.digest import digest
from pagemill.errors import ServerError, UsageError
from pagemill.gateway.engines.gpus import visible_gpus
from pagemill.gateway.engines.settings import ServerSettings


def resolve_engine(settings: ServerSettings) -> str:
    """One of url, gateway, command, vllm and embedded. `auto` raises `DriverError` rather than fall back."""
    for key in ("url", "gateway", "command"):
        if getattr(settings, key):
            return key
    if settings.engine in ("vllm", "embedded"):
        return settings.engine
    return "vllm" if visible_gpus() else "embedded"


@dataclass(frozen=True)
class Model:
    location: str  # an absolute path, or the name as given
    revision: str | None  # a commit, or a digest of a folder
    config: dict[str, Any] = field(default_factory=dict)  # its config.json; empty where that is out of reach

    @property
    def context_tokens(self) -> int | None:
        return (self.config.get("text_config") or self.config).get("max_position_embeddings")

    @property
    def quantized(self) -> bool:
        return bool(self.config.get("quantization_config"))


def locate(name: str, root: Path) -> str:
    """The absolute path of a local model, or else the name."""
    path = root / os.path.expanduser(name)
    return os.path.abspath(path) if os.path.exists(path) else name


def _folder_digest(path: Path) -> str:
    files = sorted(file for file in path.rglob("*") if file.is_file()) if path.is_dir() else [path]
    facts = [(file.relative_to(path), file.stat()) for file in files]
    shown = [(name, stat) for name, stat in facts if not any(part.startswith(".") for part in name.parts)]
    return digest([(name.as_posix(), stat.st_size, stat.st_mtime_ns) for name, stat in shown])


def _read_config(file: Path) -> dict[str, Any]:
    try:
        config = json.loads(file.read_bytes())
    except OSError:
        return {}
    except ValueError:
        config = None
    if not isinstance(config, dict):
        raise UsageError(f"{file} is not a JSON object; save or download the model again.")
    return config


def _cached_config(name: str, revision: str | None) -> Path | None:
    from huggingface_hub import try_to_load_from_cache

    try:
        found = try_to_load_from_cache(name, "config.json", revision=revision)
    except (ValueError, OSError):  # not a hub name
        return None
    return Path(found) if isinstance(found, str) else None


def _hub_config(name: str, revision: str | None) -> Path | None:
    """Asks the hub, which falls back to the cache when it cannot be reached."""
    from huggingface_hub import errors, hf_hub_download

    try:
        return Path(hf_hub_download(name, "config.json", revision=revision))
    except errors.RevisionNotFoundError as error:
        raise UsageError(f"The model {name} has no revision `{revision}`; correct `revision`.") from error
    except (errors.RepositoryNotFoundError, errors.HFValidationError) as error:
        raise UsageError(
            f"The model {name} is neither a folder nor open to you on the Hugging Face hub; "
            "correct its name, or set HF_TOKEN if it is gated or private."
        ) from error
    except (errors.LocalEntryNotFoundError, errors.HfHubHTTPError) as error:
        if isinstance(error, errors.EntryNotFoundError) and not isinstance(error, errors.LocalEntryNotFoundError):
            return None  # Some formats have no config.json.
        raise ServerError(
            f"The model {name} is not in the cache and the Hugging Face hub did not supply it; "
            "check its name, `revision` and the network, or name a folder."
        ) from error


def find_model(name: str, revision: str | None, root: Path, *, online: bool = False) -> Model:
    """Without `online` it reads only the disk, and a name that it does not find there is no error."""
    location = locate(name, root)
    if os.path.isabs(location) and os.path.exists(location):
        return Model(location, _folder_digest(Path(location)), _read_config(Path(location, "config.json")))
    if online and name.startswith((".", "/", "~")):
        raise UsageError(f"The model folder {name} does not exist; correct the path.")
    file = _hub_config(name, revision) if online else _cached_config(name, revision)
    # The cache keeps a file in a folder named after its commit.
    return Model(name, file.parent.name, _read_config(file)) if file else Model(name, revision)
