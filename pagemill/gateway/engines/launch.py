"""From an entry of `servers` to the processes that serve it."""

import logging
import os
import shutil
import sys
from importlib.metadata import version
from itertools import dropwhile
from typing import Any

from pagemill.errors import ServerError, UsageError
from pagemill.gateway.engines import vllm_env
from pagemill.gateway.engines.extras import require_extra
from pagemill.gateway.engines.flags import Flags, number_of, override, parse_flags, render, value_of, without
from pagemill.gateway.engines.gpus import DriverError, Gpu, assign_gpus, find_gpu, visible_gpus
from pagemill.gateway.engines.memory import check_gpu_memory
from pagemill.gateway.engines.needs import unmet_needs
from pagemill.gateway.engines.plan import VLLM_MEMORY_SHARE, Launch
from pagemill.gateway.engines.profiles import PROFILES, choose_profile, first_flags, fit_profile, refuse_impossible
from pagemill.gateway.engines.resolve import Model, find_model, locate, resolve_engine
from pagemill.gateway.engines.settings import Server
from pagemill.gateway.engines.weights import fetch_weights

MAX_FALLBACK_ITEMS = 200

_log = logging.getLogger("pagemill")
_EMBEDDED_FLAGS = ("--host", "--served-model-name", "--revision", "--tokenizer", "--max-model-len", "--dtype")
_EMBEDDED_FLAGS += ("--language-model-only", "--image-edge", "--tokenizer-revision")
_OWN_WEIGHTS = {"--download-dir", "--load-format"}  # With these, vLLM does not look in the usual place.


def plan_launch(server: Server, items: int | None = None, gpu_is_ours: bool = False) -> Launch:
    """Checks the server against this machine, and installs vLLM if it must. `items` is the size of the job.

    Where another of the project's servers has the GPU for now, the check of its memory waits for this one's turn.
    """
    launch = preview_launch(server, items, online=True)
    for notice in launch.notices:
        _log.info("%s", notice)
    if launch.engine == "vllm":
        if not gpu_is_ours:
            check_gpu_memory(launch)  # before a long install
        vllm_env.install_vllm(launch.manifest["version"])
    if launch.engine != "command" and not os.path.isabs(launch.model) and _OWN_WEIGHTS.isdisjoint(launch.flags):
        fetch_weights(launch.model, value_of(parse_flags(launch.flags), "--revision"))
    return launch


def preview_launch(server: Server, items: int | None = None, *, online: bool = False) -> Launch:
    """The same plan and the same refusals, with nothing said, installed or fetched."""
    engine = resolve_engine(server.settings)
    if engine == "embedded":
        return _plan_embedded(server, items, online)
    if engine == "vllm":
        return _plan_vllm(server, online)
    return _plan_command(server)


def _asked_flags(server: Server) -> Flags:
    """What the user wrote, in the settings and in `args`."""
    settings = server.settings
    args = parse_flags(settings.args)
    if "--port" in args:
        raise UsageError(f"Take --port out of the `args` of the server `{server.name}`: each replica gets a free port.")
    moved = locate(settings.model, server.root) != settings.model  # A folder answers to its name as written.
    values = {
        "--served-model-name": settings.served_name or (settings.model if moved else None),
        "--revision": settings.revision,
        "--tokenizer": settings.tokenizer and locate(settings.tokenizer, server.root),
        "--tokenizer-revision": settings.tokenizer_revision,
        "--gpu-memory-utilization": settings.gpu_memory_utilization,
    }
    return override({name: [str(value)] for name, value in values.items() if value is not None}, args)


def _launch(
    server: Server, engine: str, program: list[str], model: Model, flags: Flags, facts: dict[str, Any], **rest: Any
) -> Launch:
    manifest = {"engine": engine, "model": server.settings.model, "revision": model.revision, "flags": render(flags)}
    return Launch(
        engine=engine,
        program=program,
        model=model.location,
        flags=render(flags),
        cwd=str(server.root),
        manifest=manifest | {"version": None, "gpu": None, "simulated": False} | facts,
        **rest,
    )


def _plan_embedded(server: Server, items: int | None, online: bool) -> Launch:
    settings, chosen = server.settings, server.settings.engine == "embedded"
    if not chosen and (items or 0) > MAX_FALLBACK_ITEMS:
        raise ServerError(
            f"No NVIDIA GPU was found, and `engine: auto` falls back to the CPU only for up to {MAX_FALLBACK_ITEMS} "
            f"items, not {items:,}; make a GPU visible, name a running server in `url`, or write `engine: embedded`."
        )
    require_extra("embedded", "Running a model without a GPU")
    model = find_model(settings.model, settings.revision, server.root, online=online)
    fallback = f"No NVIDIA GPU was found, so {settings.model} runs on the CPU with the embedded engine."
    notices = [] if chosen else [fallback]
    asked = _asked_flags(server)
    if ignored := [name for name in asked if name not in _EMBEDDED_FLAGS]:
        notices.append(f"The embedded engine ignores {', '.join(ignored)}.")
    profile = PROFILES[choose_profile(settings.profile, server.default_profile, [])]
    text_only: Flags = {"--language-model-only": []} if "--language-model-only" in profile else {}
    flags = override({"--host": ["127.0.0.1"]} | text_only, without(asked, ignored))
    return _launch(
        server,
        "embedded",
        [sys.executable, "-P", "-m", "pagemill.gateway.engines.embedded"],
        model,
        flags,
        {"version": f"transformers {version('transformers')}, xgrammar {version('xgrammar')}"},
        model_name=value_of(flags, "--served-model-name") or settings.model,
        keyed_flags=render(flags),
        gpu_groups=[[]] * (settings.replicas if chosen else 1),
        max_in_flight=1,
        notices=notices,
    )


def _plan_vllm(server: Server, online: bool) -> Launch:
    settings, gpus = server.settings, visible_gpus()
    if not gpus:
        raise ServerError(
            f"The server `{server.name}` has `engine: vllm`, and no NVIDIA GPU was found; "
            "write `engine: embedded` to run on the CPU, or name a running server in `url`."
        )
    pinned = settings.vllm_version or vllm_env.DEFAULT_VERSION
    program = [str(vllm_env.vllm_program(pinned)), "serve"]
    launch = _plan_gpu(server, "vllm", program, gpus, {"version": pinned}, online)
    if settings.engine != "vllm":
        launch.notices.insert(0, f"An NVIDIA GPU was found, so {settings.model} runs on vLLM {pinned}.")
    return launch


def _plan_command(server: Server) -> Launch:
    settings = server.settings
    first, *rest = settings.command or [""]
    program = shutil.which(server.root / os.path.expanduser(first) if os.sep in first else first)
    if not program:
        raise UsageError(f"The server `{server.name}` runs `{first}`, which is not a program here; correct `command`.")
    try:
        gpus = visible_gpus()
    except DriverError:  # The command may not need this machine's GPU, and will say so if it does.
        gpus = []
    simulated = any("vllm_sim" in word or word.startswith("--sim-") for word in [first, *rest, *settings.args])
    return _plan_gpu(server, "command", [os.path.abspath(program), *rest], gpus, {"simulated": simulated})


def _flags_in(program: list[str]) -> Flags:
    """The flags that a `command` itself gives to `vllm serve`."""
    words = list(dropwhile(lambda word: word != "serve", program))
    return parse_flags(dropwhile(lambda word: not word.startswith("--"), words))


def _plan_gpu(
    server: Server, engine: str, program: list[str], gpus: list[Gpu], facts: dict[str, Any], online: bool = False
) -> Launch:
    settings = server.settings
    built_in, asked = _flags_in(program), _asked_flags(server)
    explicit = override(built_in, asked)
    parallel = [int(number_of(explicit, f"--{kind}-parallel-size", 1)) for kind in ("tensor", "pipeline", "data")]
    groups = assign_gpus(settings.gpus, settings.replicas, parallel[0] * parallel[1] * parallel[2], gpus)
    used = [gpu for group in groups for name in group if (gpu := find_gpu(gpus, name))]
    refuse_impossible(explicit, used)
    if engine == "vllm" and (unmet := unmet_needs(facts["version"], used)):
        raise ServerError(" ".join(unmet))

    model = find_model(settings.model, settings.revision, server.root, online=online)
    profile = choose_profile(settings.profile, server.default_profile, used)
    defaults = without(PROFILES[profile], explicit)
    if not used and not settings.profile:  # FP8 is not assumed of hardware that cannot be seen.
        defaults = without(defaults, ["--quantization"])
    defaults, notices = fit_profile(defaults, used, model, settings.vllm_version)
    defaults["--host"] = ["127.0.0.1"]
    limit_given = "max_in_flight" in settings.model_fields_set
    if limit_given or "--max-num-seqs" not in defaults:
        defaults["--max-num-seqs"] = [str(settings.max_in_flight)]
    if (tensor := len(groups[0]) // (parallel[1] * parallel[2])) > 1:
        defaults["--tensor-parallel-size"] = [str(tensor)]
    if (value_of(asked, "--quantization") or "").lower() == "none":
        del asked["--quantization"]

    flags = without(defaults, explicit) | asked
    keyed = override(built_in, first_flags(profile, flags, explicit))
    if "--revision" in explicit and value_of(explicit, "--tokenizer") not in (None, model.location):
        # vLLM would look for the model's revision in the tokenizer's repository.
        flags |= without({"--tokenizer-revision": ["main"]}, explicit)
    whole = override(built_in, flags)
    gpu_names = ", ".join(dict.fromkeys(gpu.name for gpu in used)) or None
    return _launch(
        server,
        engine,
        program,
        model,
        flags,
        {"flags": render(whole), "profile": profile, "gpu": gpu_names} | facts,
        model_name=value_of(whole, "--served-model-name") or settings.model,
        keyed_flags=render(keyed),
        gpu_groups=groups,
        fits_memory="--gpu-memory-utilization" not in explicit,
        notices=notices,
        gpu_memory_share=number_of(whole, "--gpu-memory-utilization", VLLM_MEMORY_SHARE),
        max_in_flight=settings.max_in_flight if limit_given else int(number_of(whole, "--max-num-seqs", 1)),
    )
