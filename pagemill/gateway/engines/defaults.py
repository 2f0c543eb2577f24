"""The model to use where the user names none."""

from typing import Literal

from pagemill.gateway.engines.gpus import visible_gpus

_CPU_MODELS = {"extract": "HuggingFaceTB/SmolLM2-360M-Instruct", "answer": "HuggingFaceTB/SmolVLM-256M-Instruct"}
# Each with the MiB that hold its 16-bit weights and a useful cache, largest first. All of them read images too.
_SMALL_GPU_MODELS = [(14_000, "Qwen/Qwen3.5-4B"), (7_500, "Qwen/Qwen3.5-2B"), (0, "Qwen/Qwen3.5-0.8B")]
_GPU_MODELS = {"extract": _SMALL_GPU_MODELS, "answer": [(75_000, "Qwen/Qwen3.6-27B"), *_SMALL_GPU_MODELS]}


def default_model(task: Literal["extract", "answer"], small: bool = False) -> tuple[str, str]:
    """The model, and a sentence that says why. A `small` one is a short download, however large the card."""
    gpus = visible_gpus()
    if not gpus:
        model = _CPU_MODELS[task]
        return model, f"No NVIDIA GPU was found, so the small model {model} runs on the CPU; expect some mistakes."
    gpu = gpus[0]
    memory_mib = gpu.total_mib or _SMALL_GPU_MODELS[0][0]
    choices = _SMALL_GPU_MODELS if small else _GPU_MODELS[task]
    model = next(name for needed_mib, name in choices if memory_mib >= needed_mib)
    return model, f"Using {model}, which fits the {gpu.name}."
