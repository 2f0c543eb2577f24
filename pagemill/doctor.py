"""What this machine can run, and whether a project can run on it."""

import os
import platform
import urllib.error
import urllib.request
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

import psutil

from pagemill.convert.ocr.availability import tesseract_languages, tesseract_version
from pagemill.convert.ocr.registry import check_ocr
from pagemill.convert.settings import TESSERACT
from pagemill.cpu import usable_cores
from pagemill.errors import PagemillError, ServerError
from pagemill.gateway.connections import proxy_for
from pagemill.gateway.engines import vllm_env
from pagemill.gateway.engines.extras import EXTRAS, has_extra, how_to_install, require_extra
from pagemill.gateway.engines.gpus import Gpu, visible_gpus
from pagemill.gateway.engines.launch import MAX_FALLBACK_ITEMS, preview_launch
from pagemill.gateway.engines.memory import check_gpu_memory
from pagemill.gateway.engines.needs import free_gib, nearest_existing, unmet_needs
from pagemill.gateway.engines.settings import Server
from pagemill.gateway.state import GatewayFolder
from pagemill.project.dataset import DatasetSettings
from pagemill.project.model import Project

_GIB = 2**30
_LOW_DISK_GIB = 1
_ANSWER_S = 5

State = Literal["ok", "missing", "warning", "problem"]  # Only a problem stops the project.


@dataclass(frozen=True)
class Finding:
    subject: str
    state: State
    detail: str


def examine(project: Project | None) -> list[Finding]:
    """It installs, downloads and starts nothing."""
    return [*_machine(project), *(_project(project) if project else ())]


def _attempt(subject: str, check: Callable[[], str], otherwise: State = "problem") -> Finding:
    try:
        return Finding(subject, "ok", check())
    except PagemillError as error:
        return Finding(subject, otherwise, str(error))


def _describe(gpu: Gpu) -> str:
    memory = f", {gpu.free_mib or 0:,.0f} of {gpu.total_mib:,.0f} MiB free" if gpu.total_mib else ""
    kinds = ["float16", *["bfloat16"] * gpu.has_bfloat16, *["FP8"] * gpu.has_fp8]
    return f"{gpu.name}{memory}, driver {gpu.driver}; runs {', '.join(kinds)}"


def _machine(project: Project | None) -> Iterator[Finding]:
    size = f"{usable_cores()} cores, {psutil.virtual_memory().total / _GIB:.0f} GiB of memory"
    yield Finding("machine", "ok", f"{platform.system()}, Python {platform.python_version()}, {size}")
    try:
        gpus = visible_gpus()
    except ServerError as error:  # A project's own findings say whether it needs the GPU.
        yield Finding("GPU", "warning" if project else "problem", str(error))
    else:
        yield from (Finding(f"GPU {gpu.index}", "ok", _describe(gpu)) for gpu in gpus)
        if gpus:
            yield from _vllm(gpus, "warning" if project else "problem")
        else:
            yield Finding("GPU", "missing", "No NVIDIA GPU was found, and `engine: vllm` needs one.")
    for extra in EXTRAS:
        found = has_extra(extra)
        advice = "installed" if found else f"To add it, {how_to_install(extra)}."
        yield Finding(f"extra {extra}", "ok" if found else "missing", advice)
    yield _attempt("tesseract", lambda: f"{tesseract_version()}, with {', '.join(tesseract_languages())}", "missing")
    yield _disk("disk", project.root if project else Path.cwd())


def _vllm(gpus: list[Gpu], unmet: State) -> Iterator[Finding]:
    version, folder = vllm_env.DEFAULT_VERSION, vllm_env.cache_dir()
    if vllm_env.is_installed(version):
        yield Finding("vLLM", "ok", f"{version}, at {vllm_env.vllm_program(version)}")
    else:
        disk = _disk("vLLM", folder, 0)
        advice = f"The first run installs {version} (about {vllm_env.SIZE_GIB} GiB); {disk.detail}."
        yield Finding("vLLM", "missing" if disk.state == "ok" else disk.state, advice)
    yield from (Finding("vLLM", unmet, need) for need in unmet_needs(version, gpus[:1]))


def _disk(subject: str, path: Path, needed_gib: float = _LOW_DISK_GIB) -> Finding:
    folder = nearest_existing(path)
    if not folder.is_dir() or not os.access(folder, os.W_OK):
        return Finding(subject, "warning", f"{folder} is not a folder that you can write to")
    free = free_gib(folder)
    return Finding(subject, "ok" if free >= needed_gib else "warning", f"{free:,.1f} GiB free at {path}")


def _project(project: Project) -> Iterator[Finding]:
    yield Finding("project", "ok", str(project.file))
    yield _attempt("store", partial(_store, project.store_url))
    for name in project.settings.servers:
        yield from _server(project.server(name))
    for name, dataset in project.settings.datasets.items():
        yield _attempt(f"dataset {name}", partial(_dataset, project, dataset))
        if dataset.asks_model and dataset.ocr == TESSERACT and "languages" in dataset.model_fields_set:
            yield _attempt(f"scans of {name}", partial(_scans, dataset), "warning")  # Its source may hold none.


def _store(url: str) -> str:
    if url.startswith("s3://"):
        require_extra("s3", "A store on S3")
    if "://" in url:
        return f"{_without_secrets(url)} (not contacted)"
    if (disk := _disk("store", Path(url), 0)).state != "ok":
        raise PagemillError(f"{disk.detail}; name another `store`.")
    return disk.detail


def _dataset(project: Project, dataset: DatasetSettings) -> str:
    if not dataset.asks_model or dataset.ocr != TESSERACT:
        check_ocr(dataset)
    for source in dataset.source:
        if source.startswith("s3://"):
            require_extra("s3", "A source on S3")
        elif "://" not in source and not set(source) & set("*?[") and not os.path.exists(project.locate(source)):
            raise PagemillError(f"The source {source} does not exist; correct `source`.")
    return f"task {dataset.task}"


def _scans(dataset: DatasetSettings) -> str:
    check_ocr(dataset)
    return f"Tesseract has {', '.join(dataset.languages)}"


def _without_secrets(url: str) -> str:
    parts = urlsplit(url)
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"


def _answers(url: str, may_use_proxy: bool) -> str:
    """Any HTTP reply will do, so no key is sent."""
    shown, proxy = _without_secrets(url), proxy_for(url) if may_use_proxy else None
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({urlsplit(url).scheme: proxy} if proxy else {}))
    try:
        opener.open(f"{shown.rstrip('/')}/models", timeout=_ANSWER_S).close()
    except urllib.error.HTTPError as reply:
        reply.close()
    except (OSError, ValueError) as error:
        cause = getattr(error, "reason", error)
        raise ServerError(f"{shown} does not answer ({cause}); start it, or correct the address.") from error
    return f"{shown} answers"


def _server(server: Server) -> Iterator[Finding]:
    subject, settings = f"server {server.name}", server.settings
    urls = settings.url or ([settings.gateway] if settings.gateway else [])
    if not urls:
        yield _attempt(subject, partial(_managed, server))
        return
    findings = [_attempt(subject, partial(_answers, url, bool(settings.url)), "warning") for url in urls]
    usable = any(finding.state == "ok" for finding in findings)
    yield from findings if usable else (Finding(subject, "problem", finding.detail) for finding in findings)


def _managed(server: Server) -> str:
    launch = preview_launch(server)
    # A server of this project holds its GPUs rightly, and gives them up in turn.
    is_ours = any(folder.is_alive() for folder in GatewayFolder.all(server.state_dir))
    share = launch.gpu_memory_share if is_ours else check_gpu_memory(launch)
    if launch.engine == "embedded":
        limit = "" if server.settings.engine == "embedded" else f", for runs of up to {MAX_FALLBACK_ITEMS} items"
        return f"{launch.model_name} on the CPU with the embedded engine{limit}"
    gpus = f" on {launch.manifest['gpu']}" if launch.manifest["gpu"] else ""
    shape = f"{launch.replicas} × {launch.max_in_flight} in flight"
    shape += f", {share:g} of the GPU's memory as that is what is free" if share < launch.gpu_memory_share else ""
    return f"{launch.model_name} with {launch.engine}{gpus}, profile {launch.manifest['profile']}, {shape}"
