"""Fetches a model's weights where the user can see it happen. An engine would do it in silence, in its log."""

import logging
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from pagemill.errors import ServerError
from pagemill.gateway.engines.needs import free_gib

_log = logging.getLogger("pagemill")
_WEIGHTS = "model*.safetensors"
_GIB = 2**30
_SHOW_EVERY_S = 10


def fetch_weights(name: str, revision: str | None) -> None:
    """Whatever the hub cannot list or supply is left to the engine, which may have another way to it."""
    from huggingface_hub import constants, snapshot_download
    from huggingface_hub.utils.tqdm import disable_progress_bars

    try:
        if _are_cached(name, revision):
            return
        with disable_progress_bars():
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
        with disable_progress_bars(), _progress(folder, needed):
            snapshot_download(name, revision=revision, allow_patterns=_WEIGHTS)
    except ServerError:
        raise
    except Exception as error:  # The hub's errors, its HTTP client's and the disk's have no common base.
        _log.debug("The weights of %s were not fetched ahead: %s", name, error)


def _size_gib(folder: Path) -> float:
    return sum(file.lstat().st_size for file in folder.rglob("*")) / _GIB


@contextmanager
def _progress(folder: Path, needed_gib: float) -> Iterator[None]:
    """The hub's own bars count only whole files, of several GiB each, unless they have a terminal."""
    before, over = _size_gib(folder), threading.Event()

    def show() -> None:
        while not over.wait(_SHOW_EVERY_S):
            with suppress(OSError):  # A file was renamed as it was counted.
                _log.info("Downloaded %.1f of %.1f GiB of the model.", _size_gib(folder) - before, needed_gib)

    threading.Thread(target=show, daemon=True).start()
    try:
        yield
    finally:
        over.set()


def _are_cached(name: str, revision: str | None) -> bool:
    from huggingface_hub import try_to_load_from_cache

    config = try_to_load_from_cache(name, "config.json", revision=revision)
    files = sorted(Path(config).parent.glob(_WEIGHTS)) if isinstance(config, str) else []
    shards = files[0].stem.partition("-of-")[2] if files else ""
    return len(files) >= int(shards or 1)
