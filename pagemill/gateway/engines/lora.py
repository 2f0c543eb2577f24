"""Merges a LoRA adapter into its base model, which vLLM then serves with no cost for the adapter."""

import os
import shutil
import tempfile
from pathlib import Path
from typing import Any

from pagemill.errors import PagemillError, UsageError
from pagemill.gateway.engines.extras import require_extra
from pagemill.gateway.engines.resolve import find_model

_TOKENIZER_FILES = ("tokenizer*", "special_tokens_map.json", "added_tokens.json", "vocab.*", "merges.txt", "*.model")
_TOKENIZER_FILES += ("chat_template.*",)
_PROCESSOR_FILES = ("*processor_config.json",)


def merge_lora(base: str, adapter: str, out: Path, dtype: str = "auto") -> None:
    """`base` and `adapter` are folders or hub names. `out` appears whole or not at all."""
    out = Path(os.path.abspath(out.expanduser()))
    if out.exists() and (out.is_file() or any(out.iterdir())):
        raise UsageError(f"{out} is in use; name a new or empty folder for the merged model.")
    adapter_folder = _folder(adapter, ("adapter_*", *_TOKENIZER_FILES, *_PROCESSOR_FILES))
    if not (adapter_folder / "adapter_config.json").exists() or not any(adapter_folder.glob("adapter_model.*")):
        raise UsageError(
            f"{adapter} is not an adapter: it needs adapter_config.json and adapter_model.safetensors; "
            "the order is BASE ADAPTER OUT."
        )
    base = find_model(base, None, Path.cwd(), online=True).location
    require_extra("lora", "Merging an adapter")
    try:
        merged = _load(base, str(adapter_folder), dtype).merge_and_unload(safe_merge=True)
    except PagemillError:
        raise
    except Exception as error:  # peft, torch and safetensors each have their own
        cause = " ".join(str(error).split())[:300].rstrip(".")
        raise PagemillError(
            f"{adapter} cannot be merged into {base} ({cause}); check that it is whole and was trained on this model."
        ) from error
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=out.parent, prefix=f".{out.name}-") as scratch:
        staged = Path(scratch, "model")
        merged.save_pretrained(staged)
        _copy_companions(adapter_folder, _folder(base, (*_TOKENIZER_FILES, *_PROCESSOR_FILES)), staged)
        staged.replace(out)


def _folder(name: str, patterns: tuple[str, ...]) -> Path:
    from huggingface_hub import snapshot_download

    if (local := Path(name).expanduser()).exists():
        return local
    try:
        return Path(snapshot_download(name, allow_patterns=list(patterns)))
    except (OSError, ValueError) as error:
        raise UsageError(f"{name} is neither a folder nor a name that the Hugging Face hub supplies.") from error


def _copy_companions(adapter: Path, base: Path, out: Path) -> None:
    """The adapter's tokenizer and chat template are those it was trained with, so they win over the base's."""
    for patterns in (_TOKENIZER_FILES, _PROCESSOR_FILES):
        source = adapter if any(adapter.glob(patterns[0])) else base
        for file in (file for pattern in patterns for file in source.glob(pattern) if file.is_file()):
            shutil.copyfile(file, out / file.name)


def _load(base: str, adapter: str, dtype: str) -> Any:
    import peft
    import transformers

    weights = peft.load_peft_weights(adapter, device="cpu")
    config = transformers.AutoConfig.from_pretrained(base)
    # An adapter for a vision model was trained either on the whole of it or on its language model alone.
    whole = hasattr(config, "vision_config") and not any(".model.layers." in name for name in weights)
    loader = transformers.AutoModelForImageTextToText if whole else transformers.AutoModelForCausalLM
    model: Any = loader.from_pretrained(base, dtype=dtype)
    _fit_embeddings(model, weights)
    adapted = peft.PeftModel.from_pretrained(model, adapter, torch_device="cpu")
    # peft only warns of weights that match no layer, and the merge would then be the base model.
    loaded = peft.get_peft_model_state_dict(adapted, save_embedding_layers=False)
    if strays := sorted(name for name in set(weights) ^ set(loaded) if ".lora_" in name):
        raise UsageError(
            f"The adapter {adapter} does not match {base} at {strays[0]}; name the model it was trained on."
        )
    return adapted


def _fit_embeddings(model: Any, weights: dict[str, Any]) -> None:
    """Makes room for added tokens, and unties the output layer from the embeddings if the adapter changes either."""
    import torch

    changed = {name: tensor for name, tensor in weights.items() if "embed_tokens" in name or "lm_head" in name}
    if not changed:
        return
    rows = [len(tensor) for name, tensor in changed.items() if ".lora_" not in name and tensor.dim() == 2]
    if rows and max(rows) != len(model.get_input_embeddings().weight):
        model.resize_token_embeddings(max(rows), mean_resizing=False)
    head = model.get_output_embeddings()
    if head.weight is model.get_input_embeddings().weight:
        # The adapter's copy of one of the two stands for both.
        for name, tensor in changed.items():
            if name.endswith("base_layer.weight"):
                head.weight.data.copy_(tensor)
        head.weight = torch.nn.Parameter(head.weight.detach().clone())
        model.config.tie_word_embeddings = model.config.get_text_config().tie_word_embeddings = False
