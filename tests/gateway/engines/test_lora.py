import json

import pytest
from typer.testing import CliRunner

from pagemill.errors import PagemillError, UsageError
from pagemill.gateway.engines.lora import merge_lora
from pagemill.pipelines.cli.lora import app

BASE = "HuggingFaceTB/SmolLM2-135M-Instruct"


def test_a_folder_in_use_is_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(UsageError, match="in use"):
        merge_lora("base", "adapter", tmp_path)
    assert [file.name for file in tmp_path.iterdir()] == ["notes.txt"]


def test_a_folder_that_is_no_adapter_is_named(tmp_path):
    with pytest.raises(UsageError, match="is not an adapter"):
        merge_lora("base", str(tmp_path), tmp_path / "out")


def load(name):
    from transformers import AutoModelForCausalLM

    return AutoModelForCausalLM.from_pretrained(name, dtype="float32")


def logits(model):
    import torch

    with torch.no_grad():
        return model.eval()(torch.arange(20, 50)[None]).logits


def save_adapter(model, folder, **options):
    """Its weights are random, where those of a new adapter change nothing."""
    import peft
    import torch

    torch.manual_seed(0)
    adapted = peft.get_peft_model(model, peft.LoraConfig(r=4, lora_alpha=8, **options))
    for weight in adapted.parameters():
        if weight.requires_grad:
            weight.data += torch.randn_like(weight) * 0.03
    adapted.save_pretrained(folder)
    return logits(adapted)


@pytest.fixture
def tiny(tmp_path):
    from transformers import LlamaConfig, LlamaForCausalLM

    sizes = {"hidden_size": 32, "intermediate_size": 32, "num_attention_heads": 2, "num_hidden_layers": 2}
    LlamaForCausalLM(LlamaConfig(vocab_size=64, tie_word_embeddings=True, **sizes)).save_pretrained(tmp_path / "base")
    return str(tmp_path / "base")


@pytest.mark.model
def test_the_merged_model_gives_the_adapters_outputs(tmp_path):
    from transformers import AutoTokenizer

    model = load(BASE)
    before = logits(model)
    wanted = save_adapter(model, tmp_path / "adapter", target_modules="all-linear")
    result = CliRunner().invoke(app, [BASE, str(tmp_path / "adapter"), str(tmp_path / "out"), "--dtype", "float32"])
    assert result.exit_code == 0, result.exception
    assert (wanted - before).abs().mean() > 0.5
    assert (logits(load(tmp_path / "out")) - wanted).abs().max() < 0.01
    assert AutoTokenizer.from_pretrained(tmp_path / "out").chat_template
    assert not list((tmp_path / "out").glob("adapter*"))

    merge_lora(BASE, str(tmp_path / "adapter"), tmp_path / "half")
    assert json.loads((tmp_path / "half" / "config.json").read_text())["dtype"] == "bfloat16"
    assert (logits(load(tmp_path / "half")) - wanted).abs().mean() < (wanted - before).abs().mean() / 10


@pytest.mark.model
@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("added_tokens", [0, 3])
@pytest.mark.parametrize(
    "options",
    [
        {"target_modules": ["q_proj", "lm_head"]},
        {"target_modules": ["q_proj", "embed_tokens"]},
        {"target_modules": ["q_proj"], "modules_to_save": ["embed_tokens", "lm_head"]},
    ],
)
def test_an_adapter_may_change_tied_embeddings_and_add_tokens(tmp_path, tiny, options, added_tokens):
    model = load(tiny)
    model.resize_token_embeddings(64 + added_tokens)
    wanted = save_adapter(model, tmp_path / "adapter", **options)
    (tmp_path / "adapter" / "tokenizer.json").write_text("trained with this")
    merge_lora(tiny, str(tmp_path / "adapter"), tmp_path / "out")
    assert (logits(load(tmp_path / "out")) - wanted).abs().max() < 1e-4
    assert (tmp_path / "out" / "tokenizer.json").read_text() == "trained with this"


@pytest.mark.model
@pytest.mark.parametrize("damage", ["renamed", "cut short"])
def test_an_adapter_that_does_not_fit_saves_nothing(tmp_path, tiny, damage):
    save_adapter(load(tiny), tmp_path / "adapter", target_modules=["q_proj"])
    file = tmp_path / "adapter" / "adapter_model.safetensors"
    data = file.read_bytes()
    file.write_bytes(data.replace(b".layers.", b".blocks.") if damage == "renamed" else data[:99])
    with pytest.raises(PagemillError, match="trained on"):
        merge_lora(tiny, str(tmp_path / "adapter"), tmp_path / "out")
    assert not (tmp_path / "out").exists()
