"""Named sets of vLLM flags, fitted to the hardware and the model, and what a GPU cannot do."""

from pagemill.errors import ServerError, UsageError
from pagemill.gateway.engines.flags import Flags, number_of, parse_flags, value_of, without
from pagemill.gateway.engines.gpus import Gpu
from pagemill.gateway.engines.needs import release_of
from pagemill.gateway.engines.resolve import Model

# Without these, a model can fill its JSON with whitespace, or with keys that nobody asked for, until it is cut off.
_TIGHT_JSON = '{"backend":"guidance","disable_any_whitespace":true,"disable_additional_properties":true}'
_COMMON = "--disable-uvicorn-access-log"
_JSON = f"--structured-outputs-config {_TIGHT_JSON}"
_NO_VIDEO = '--limit-mm-per-prompt {"image":64,"video":0}'  # or vLLM keeps memory for the longest video
# Surya writes spaces in its JSON, which `_JSON` would forbid.
_SURYA = f'--max-model-len 18000 --mm-processor-kwargs {{"min_pixels":3136,"max_pixels":6291456}} {_NO_VIDEO}'
_WORDS = {
    "text": (
        "--language-model-only --dtype bfloat16 --quantization fp8_per_channel --max-model-len 32768 "
        f"--max-num-batched-tokens 16384 --optimization-level 3 --performance-mode throughput {_JSON}"
    ),
    "documents": (
        "--dtype bfloat16 --max-model-len 32768 --no-enable-prefix-caching --mm-processor-cache-gb 4 "
        f'--default-chat-template-kwargs {{"enable_thinking":false}} {_NO_VIDEO} {_JSON}'
    ),
    "surya": f"--dtype bfloat16 {_SURYA}",
    "surya-t4": (
        f"--dtype float16 {_SURYA} --max-num-seqs 16 --max-num-batched-tokens 4096 --gpu-memory-utilization 0.85"
    ),
}
PROFILES: dict[str, Flags] = {name: parse_flags(f"{words} {_COMMON}".split()) for name, words in _WORDS.items()}
PROFILES["none"] = {}
# The first release of vLLM that has each, from its wheels. Nothing before 0.16 has been looked at.
_FLAGS_SINCE = {"--language-model-only": (0, 17), "--performance-mode": (0, 17)}
_FP8_PER_CHANNEL_SINCE = (0, 24)


def first_flags(profile: str, flags: Flags, written: Flags) -> Flags:
    """The flags as Pagemill's first release had them. Stored replies are keyed on these, so they outlast a mend."""
    if profile == "none":
        return flags
    return without(flags, without(parse_flags(_NO_VIDEO.split()), written)) | without(
        parse_flags(_JSON.split()), written
    )


def choose_profile(named: str | None, default: str, gpus: list[Gpu]) -> str:
    if named is None:
        return "surya-t4" if default == "surya" and not all(gpu.has_bfloat16 for gpu in gpus) else default
    if named not in PROFILES:
        raise UsageError(f"There is no profile `{named}`; choose from {', '.join(PROFILES)}.")
    return named


def fit_profile(flags: Flags, gpus: list[Gpu], model: Model, version: str | None) -> tuple[Flags, list[str]]:
    """A profile's flags, less what these GPUs, this model or this vLLM cannot take, and what to tell the user."""
    flags, notices = dict(flags), []
    if value_of(flags, "--dtype") == "bfloat16" and (old := [gpu for gpu in gpus if not gpu.has_bfloat16]):
        notices.append(f"Using float16, because the {old[0].name} has no bfloat16.")
        flags["--dtype"] = ["float16"]
    if "--quantization" in flags and model.quantized:
        flags = without(flags, ["--quantization", "--dtype"])
    if "--quantization" in flags and (old := [gpu for gpu in gpus if not gpu.has_fp8]):
        notices.append(f"Leaving the weights unquantized, because the {old[0].name} has no native FP8.")
        del flags["--quantization"]
    if version:
        flags = without(flags, [name for name, since in _FLAGS_SINCE.items() if release_of(version) < since])
        if "--quantization" in flags and release_of(version) < _FP8_PER_CHANNEL_SINCE:
            notices.append(f"Using fp8, because vLLM {version} has no fp8_per_channel.")
            flags["--quantization"] = ["fp8"]
    if "--max-model-len" in flags and (limit := model.context_tokens):
        flags["--max-model-len"] = [str(min(limit, int(number_of(flags, "--max-model-len", limit))))]
    return flags, notices


def refuse_impossible(flags: Flags, gpus: list[Gpu]) -> None:
    """vLLM would fail on these too, but minutes later and with a stack trace."""
    for gpu in gpus:
        if value_of(flags, "--dtype") == "bfloat16" and not gpu.has_bfloat16:
            raise ServerError(
                f"GPU {gpu.index}, a {gpu.name}, has no bfloat16; write `--dtype float16` in `args`, or leave it out."
            )
        if (value_of(flags, "--mm-encoder-attn-dtype") or "").startswith("fp8") and not gpu.has_fp8:
            raise ServerError(
                f"GPU {gpu.index}, a {gpu.name}, has no native FP8, which an FP8 vision encoder needs; "
                "take `--mm-encoder-attn-dtype` out of `args`."
            )
