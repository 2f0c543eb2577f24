"""The official vLLM, in an environment of its own: its pins clash with those of other packages."""

import logging
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Iterable
from pathlib import Path

from filelock import FileLock
from uv import find_uv_bin

from pagemill.errors import ServerError, UsageError

DEFAULT_VERSION = "0.32.0"
SIZE_GIB = 10

_log = logging.getLogger("pagemill")
_DONE = "installed"
_SHOW_EVERY_GIB = 0.2


def cache_dir() -> Path:
    default = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "pagemill"
    return Path(os.environ.get("PAGEMILL_CACHE") or default).absolute()


def vllm_program(version: str) -> Path:
    if not re.fullmatch(r"\d[\w.+]*", version):
        raise UsageError(f"`vllm_version` must be a version such as {DEFAULT_VERSION}, not `{version}`.")
    return cache_dir() / f"vllm-{version}" / "bin" / "vllm"


def is_installed(version: str) -> bool:
    folder = vllm_program(version).parent
    return (folder.parent / _DONE).exists() and (folder / "python").exists()


def install_vllm(version: str) -> None:
    """Once for each user and version. An install counts only when it ends, so an interrupted one is done again."""
    if is_installed(version):
        return
    folder = vllm_program(version).parents[1]
    folder.parent.mkdir(parents=True, exist_ok=True)
    _log.info("Installing vLLM %s in %s. It takes about %d GiB, once.", version, folder, SIZE_GIB)
    with FileLock(f"{folder}.lock"):
        if is_installed(version):
            return
        shutil.rmtree(folder, ignore_errors=True)
        try:
            _uv(version, "venv", "--python", sys.executable, str(folder))
            _uv(version, "pip", "install", "--python", str(folder / "bin" / "python"), f"vllm=={version}")
        except BaseException:
            shutil.rmtree(folder, ignore_errors=True)
            raise
        (folder / _DONE).touch()


def _uv(version: str, *arguments: str) -> None:
    # It runs in the cache folder, so that the uv settings of the user's project do not apply.
    command = [find_uv_bin(), "--color=never", "--no-progress", *arguments]
    said: list[str] = []
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, cwd=cache_dir()) as process:
        _show_progress(process.stderr or [], said)
    if process.returncode:
        cause = re.sub(r"//[^/@\s]+@", "//", " ".join(" ".join(said).split()))[-400:].rstrip(".")
        raise ServerError(
            f"vLLM {version} could not be installed ({cause}); check `vllm_version`, the network and the disk, "
            "or name your own vLLM in `command`."
        )


def _show_progress(lines: Iterable[str], others: list[str]) -> None:
    """uv names each large package as its download starts and as it ends."""
    sizes_gib: dict[str, float] = {}
    done_gib = shown_gib = 0.0
    for line in lines:
        if started := re.match(r"Downloading (\S+) \(([\d.]+)([MG])iB\)", line):
            sizes_gib[started[1]] = float(started[2]) / (1024 if started[3] == "M" else 1)
        elif ended := re.match(r" Download(?:ed|ing) (\S+)$", line):
            done_gib += sizes_gib.get(ended[1], 0)
            if done_gib - shown_gib >= _SHOW_EVERY_GIB:
                _log.info("Downloaded %.1f of %.1f GiB of vLLM.", shown_gib := done_gib, sum(sizes_gib.values()))
        elif line.startswith(("Resolved ", "Installed ")):
            _log.info("vLLM: %s.", line.strip())
        else:
            others.append(line)
