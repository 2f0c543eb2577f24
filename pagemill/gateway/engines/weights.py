"""Fetches a model's weights where the user can see it happen. An engine would do it in silence, in its log."""

import logging
from pathlib import Path

from pagemill.errors import ServerError
from pagemill.gateway.engines.needs import free_gib

_log = logging.getLogger("pagemill")
_WEIGHTS = "model*.safetensors"
_GIB = 2**30


def fetch_weights(name: str, revision: str | None) -> None:
    """Whatever the hub cannot list or supply is left to the engine, which may have another way to it."""
    from huggingface_hub import constants, snapshot_download

    try:
        if _are_cached(name, revision):
            return
        files = snapshot_download(name, revision=revision, allow_patterns=_WEIGHTS, dry_run=True)
        if not (needed := sum(file.file_size or 0 for file in files if file.will_download) / _GIB):
            return
        folder = Path(constants.HF_HUB_CACHE)
        if (free := free_gib(folder)) < needed:
            raise ServerError(
                f"The model {name} needs {needed:.1f} GiB of disk, and {folder} has {free:.1f} GiB free; "
                "free some, or set HF_HOME to a folder on a larger disk."
            )
        _log.info("Downloading %s (%.1f GiB) to %s, once.", name, needed, folder)
        snapshot_download(name, revision=revision, allow_patterns=_WEIGHTS)
    except ServerError:
        raise
    except Exception as error:  # The hub's errors, its HTTP client's and the disk's have no common base.
        _log.debug("The weights of %s were not fetched ahead: %s", name, error)


def _are_cached(name: str, revision: str | None) -> bool:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json", revision=revision)
    files = sorted(Path(config).parent.glob(_WEIGHTS)) if isinstance(config, str) else []
    shards = files[0].stem.partition("-of-")[2] if files else ""
    return len(files) >= int(shards or 1)
