"""What the official vLLM needs of a machine, checked before gigabytes are fetched for it."""

import os
import re
import shutil
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path

from pagemill.gateway.engines import vllm_env
from pagemill.gateway.engines.gpus import Gpu

_GIB = 2**30
# From the wheels on PyPI: the first that links CUDA 13, and the last that links CUDA 12.
_FIRST_ON_CUDA_13 = (0, 20)
LAST_ON_CUDA_12 = "0.19.1"
_LEAST_DRIVER = {12: 525, 13: 580}
_LEAST_CAPABILITY = {12: 7.0, 13: 7.5}
_OTHERWISE = "name a build of your own in `command`, or a running server in `url`"


def release_of(version: str) -> tuple[int, ...]:
    return tuple(int(number) for number in re.findall(r"\d+", version)[:2])


def has_cuda_compiler() -> bool:
    """Where FlashInfer looks for it."""
    home = os.environ.get("CUDA_HOME") or os.environ.get("CUDA_PATH")
    return bool((not home and shutil.which("nvcc")) or shutil.which(f"{home or '/usr/local/cuda'}/bin/nvcc"))


def nearest_existing(path: Path) -> Path:
    return next(place for place in (path, *path.parents) if os.path.exists(place))


def free_gib(path: Path) -> float:
    return shutil.disk_usage(nearest_existing(path)).free / _GIB


def unmet_needs(version: str, gpus: list[Gpu]) -> list[str]:
    """Each as a sentence that says what to do."""
    return list(dict.fromkeys([*_of_cards(version, gpus), *_of_triton(), *_of_disk(version)]))


def _of_cards(version: str, gpus: list[Gpu]) -> Iterator[str]:
    cuda = 13 if release_of(version) >= _FIRST_ON_CUDA_13 else 12
    for gpu in gpus:
        [driver, *_] = release_of(gpu.driver) or [_LEAST_DRIVER[cuda]]
        if gpu.capability and gpu.capability < _LEAST_CAPABILITY[cuda]:
            yield (
                f"The {gpu.name} has compute capability {gpu.capability}, and vLLM {version} needs "
                f"{_LEAST_CAPABILITY[cuda]}; use a newer card, {_OTHERWISE}."
            )
        elif driver < _LEAST_DRIVER[cuda]:
            older = f"write `vllm_version: {LAST_ON_CUDA_12}`, which is built for CUDA 12, "
            ways = (older if driver >= _LEAST_DRIVER[12] else "") + _OTHERWISE
            yield (
                f"The NVIDIA driver is {gpu.driver}, and vLLM {version} is built for CUDA {cuda}, which needs "
                f"{_LEAST_DRIVER[cuda]} or later; update it, {ways}."
            )


def _of_triton() -> Iterator[str]:
    """It compiles a Python extension as the model loads."""
    if not any(map(shutil.which, os.environ.get("CC", "").split()[:1] or ["gcc", "clang"])):
        yield "vLLM needs a C compiler; install gcc (on Debian or Ubuntu: sudo apt-get install gcc), or set CC."
    if not Path(sysconfig.get_path("include", "posix_prefix"), "Python.h").exists():
        package = f"python{sys.version_info.major}.{sys.version_info.minor}-dev"
        yield f"vLLM needs Python.h; install Python's headers (on Debian or Ubuntu: sudo apt-get install {package})."


def _of_disk(version: str) -> Iterator[str]:
    folder = vllm_env.cache_dir()
    if not vllm_env.is_installed(version) and (free := free_gib(folder)) < vllm_env.SIZE_GIB:
        yield (
            f"vLLM needs about {vllm_env.SIZE_GIB} GiB of disk, and {folder} has {free:.1f} GiB free; "
            "free some, or set PAGEMILL_CACHE and UV_CACHE_DIR to folders on a larger disk."
        )
