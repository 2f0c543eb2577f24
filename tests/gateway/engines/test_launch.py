import json
import logging
import sys

import pytest

from pagemill.errors import PagemillError, ServerError, UsageError
from pagemill.gateway.engines import extras
from pagemill.gateway.engines.defaults import default_model
from pagemill.gateway.engines.flags import parse_flags
from pagemill.gateway.engines.launch import MAX_FALLBACK_ITEMS, plan_launch, preview_launch
from pagemill.gateway.engines.memory import check_gpu_memory, memory_share
from pagemill.gateway.engines.plan import Launch
from pagemill.gateway.engines.resolve import find_model, resolve_engine
from tests.support.gpus import A100, RTX_5090, T4
from tests.support.simulator import COMMAND

BROKEN = "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver."


def flags_of(server):
    return parse_flags(preview_launch(server).flags)


def model_folder(root, **config):
    (root / "tuned").mkdir()
    (root / "tuned" / "config.json").write_text(json.dumps(config))
    return "tuned"


@pytest.fixture
def embedded(monkeypatch):
    """The plan does not need the extra's packages themselves."""
    monkeypatch.setattr(extras, "find_spec", lambda name: True)
    monkeypatch.setattr("pagemill.gateway.engines.launch.version", lambda name: "1")


def test_a_command_gets_the_model_the_port_and_the_flags(server):
    launch = plan_launch(server(command=COMMAND, max_in_flight=7, api_key="hush"))
    assert launch.argv(0, 9000)[:6] == [*COMMAND, "m", "--port", "9000"]
    flags = parse_flags(launch.flags)
    assert (flags["--host"], flags["--max-num-seqs"], launch.max_in_flight) == (["127.0.0.1"], ["7"], 7)
    assert json.loads(flags["--structured-outputs-config"][0])["disable_any_whitespace"] is True
    assert "--quantization" not in flags
    assert launch.manifest["simulated"]
    assert launch.env(0)["VLLM_NO_USAGE_STATS"] == "1"
    assert "CUDA_VISIBLE_DEVICES" not in launch.env(0)
    assert "hush" not in launch.model_dump_json()
    assert Launch.model_validate_json(launch.model_dump_json()) == launch


def test_flags_inside_the_command_are_not_overridden_by_the_profile(server):
    launch = plan_launch(server(command=[*COMMAND, "--max-model-len", "900", "--served-model-name=x"]))
    assert "--max-model-len" not in launch.flags
    assert launch.model_name == "x"
    assert "900" in launch.manifest["flags"]


def test_relative_paths_start_at_the_project(server, tmp_path):
    (tmp_path / "serve").symlink_to(sys.executable)
    folder = model_folder(tmp_path)
    launch = plan_launch(server(command=["./serve"], model=folder, tokenizer=folder))
    assert launch.argv(0, 1)[:2] == [str(tmp_path / "serve"), str(tmp_path / folder)]
    assert parse_flags(launch.flags)["--tokenizer"] == [str(tmp_path / folder)]
    assert (launch.model_name, launch.cwd, launch.manifest["simulated"]) == (folder, str(tmp_path), False)


def test_settings_become_flags(server, machine):
    machine(RTX_5090)
    chosen = server(revision="v2", tokenizer="a/b", served_name="shop", gpu_memory_utilization=0.5, vllm_version="0.31")
    launch, flags = preview_launch(chosen), flags_of(chosen)
    names = ("--revision", "--tokenizer", "--served-model-name", "--gpu-memory-utilization", "--quantization")
    assert [flags[name][0] for name in names] == ["v2", "a/b", "shop", "0.5", "fp8_per_channel"]
    assert launch.argv(0, 1)[0].endswith("vllm-0.31/bin/vllm")
    assert (launch.engine, launch.model_name, launch.manifest["gpu"]) == ("vllm", "shop", RTX_5090[0])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"command": ["no-such-program"]}, "no-such-program"),
        ({"profile": "txt"}, "choose from text"),
        ({"args": ["--port=1"]}, "free port"),
        ({"vllm_version": "../x"}, "must be a version"),
        ({"replicas": 3}, "needs 3 GPUs and 2"),
        ({"gpus": [5]}, "choose from 0, 1"),
        ({"replicas": 2, "gpus": [0]}, "each of the 2 replicas"),
    ],
)
def test_wrong_settings_are_refused(server, machine, settings, message):
    machine(A100, A100)
    with pytest.raises(UsageError, match=message):
        preview_launch(server(**settings))


@pytest.mark.parametrize(("card", "dtype"), [(T4, "float16"), (A100, "bfloat16")])
@pytest.mark.parametrize("old_driver", [False, True])
def test_the_text_profile_fits_an_older_gpu(server, machine, card, dtype, old_driver):
    machine(card, old_driver=old_driver)
    flags = flags_of(server())
    assert flags["--dtype"] == [dtype]
    assert "--quantization" not in flags


def test_the_profile_fits_the_model(server, machine, tmp_path):
    machine(RTX_5090)
    folder = model_folder(tmp_path, text_config={"max_position_embeddings": 8192}, quantization_config={"bits": 4})
    flags = flags_of(server(model=folder))
    assert flags["--max-model-len"] == ["8192"]
    assert not {"--quantization", "--dtype"} & set(flags)


def test_quantization_can_be_turned_off(server, machine):
    machine(RTX_5090)
    assert "--quantization" not in flags_of(server(args=["--quantization", "none"]))


def test_surya_on_a_t4_keeps_as_many_in_flight_as_it_has_sequences(server, machine):
    machine(T4)
    launch = preview_launch(server("surya"))
    flags = parse_flags(launch.flags)
    names = ("--dtype", "--max-model-len", "--max-num-seqs", "--max-num-batched-tokens", "--gpu-memory-utilization")
    assert [flags[name][0] for name in names] == ["float16", "18000", "16", "4096", "0.85"]
    assert launch.max_in_flight == 16
    assert flags_of(server("surya", max_in_flight=8))["--max-num-seqs"] == ["8"]


@pytest.mark.parametrize("how", [{}, {"command": COMMAND}])
@pytest.mark.parametrize(
    ("card", "args", "message"),
    [
        (T4, ["--dtype=bfloat16"], "T4, has no bfloat16.*float16"),
        (A100, ["--mm-encoder-attn-dtype", "fp8"], "A100.*no native FP8"),
    ],
)
def test_what_a_gpu_cannot_do_is_refused(server, machine, how, card, args, message):
    machine(card)
    with pytest.raises(ServerError, match=message):
        plan_launch(server(args=args, **how))
    machine(RTX_5090)
    assert preview_launch(server(args=args, **how)).replicas == 1


@pytest.mark.parametrize(
    ("settings", "visible", "expected"),
    [
        ({"replicas": 4}, None, ["0", "1", "2", "3"]),
        ({"replicas": 2}, "3,1", ["3", "1"]),
        ({}, "GPU-2a", ["2"]),
        ({}, "MIG-9f", ["MIG-9f"]),
        ({"replicas": 2, "gpus": [2, 3]}, None, ["2", "3"]),
        ({"replicas": 2, "gpus": [[0, 1], "2, 3"]}, None, ["0,1", "2,3"]),
        ({"gpus": [1, 2]}, None, ["1,2"]),
        ({"replicas": 2, "args": ["-tp", "2"]}, None, ["0,1", "2,3"]),
    ],
)
def test_each_replica_gets_its_own_gpus(server, machine, monkeypatch, settings, visible, expected):
    machine(*[A100] * 4)
    if visible:
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", visible)
    launch = preview_launch(server(**settings))
    assert [launch.env(replica)["CUDA_VISIBLE_DEVICES"] for replica in range(launch.replicas)] == expected
    assert parse_flags(launch.flags).get("--tensor-parallel-size") == (["2"] if "," in expected[0] else None)


def test_the_memory_check_names_what_holds_the_gpu(server, machine):
    machine(A100, A100, held=[(1, 4242, "train.py", 60000), (0, 7, "Xorg", 300)])
    launch = preview_launch(server(replicas=2))
    with pytest.raises(ServerError, match=r"GPU 1 .* 21,920 MiB .* stop train.py \(pid 4242, 60,000 MiB\), choose"):
        check_gpu_memory(launch)
    assert memory_share(launch, 0) == 0.92
    check_gpu_memory(preview_launch(server(replicas=2, gpu_memory_utilization=0.25)))


def test_replicas_that_share_a_gpu_share_its_memory(server, machine):
    machine(A100)
    check_gpu_memory(preview_launch(server(replicas=2, gpus=[0, 0], gpu_memory_utilization=0.45)))
    assert check_gpu_memory(preview_launch(server(replicas=2, gpus=[0, 0]))) == 0.46
    with pytest.raises(ServerError, match="gpu_memory_utilization"):
        check_gpu_memory(preview_launch(server(replicas=2, gpus=[0, 0], gpu_memory_utilization=0.6)))


def test_auto_falls_back_for_a_small_run_and_says_so(server, embedded, caplog, tmp_path):
    caplog.set_level(logging.INFO, "pagemill")
    (tmp_path / "m").mkdir()
    preview_launch(server())
    assert not caplog.text
    launch = plan_launch(server(replicas=8, args=["--enforce-eager", "--max-model-len=2000"]), MAX_FALLBACK_ITEMS)
    assert (launch.engine, launch.replicas, launch.max_in_flight) == ("embedded", 1, 1)
    assert " ".join(launch.flags) == "--host 127.0.0.1 --language-model-only --served-model-name m --max-model-len 2000"
    assert "on the CPU with the embedded engine" in caplog.text
    assert "ignores --enforce-eager" in caplog.text


def test_auto_does_not_fall_back_for_a_large_run(server, embedded):
    with pytest.raises(ServerError, match=f"up to {MAX_FALLBACK_ITEMS} items, not 900,000"):
        plan_launch(server(), 900_000)
    assert preview_launch(server(engine="embedded"), 900_000).engine == "embedded"


def test_auto_does_not_fall_back_from_a_broken_driver(server, machine, monkeypatch):
    machine(failure=BROKEN)
    with pytest.raises(ServerError, match=r"driver does not work .*couldn't communicate"):
        plan_launch(server(), 1)
    assert plan_launch(server(command=COMMAND)).engine == "command"
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
    assert resolve_engine(server().settings) == "embedded"


def test_vllm_needs_a_gpu(server):
    with pytest.raises(ServerError, match="no NVIDIA GPU"):
        plan_launch(server(engine="vllm"))


def test_a_missing_extra_says_how_to_install_it(server, monkeypatch):
    monkeypatch.setattr(extras, "find_spec", lambda name: None)
    with pytest.raises(PagemillError, match=r"pip install .*\[embedded\]"):
        plan_launch(server())


def test_a_missing_model_folder_is_named(server, embedded):
    with pytest.raises(UsageError, match=r"\./gone does not exist"):
        plan_launch(server(model="./gone"))


def test_a_folder_has_a_new_revision_when_a_file_changes(tmp_path):
    folder = model_folder(tmp_path)
    first = find_model(folder, None, tmp_path).revision
    (tmp_path / "tuned" / ".DS_Store").write_text("x")
    assert find_model(folder, None, tmp_path).revision == first
    (tmp_path / "tuned" / "model.safetensors").write_text("x")
    assert find_model(folder, None, tmp_path).revision != first


def test_a_hub_model_has_the_commit_in_the_cache(tmp_path, monkeypatch):
    repository = tmp_path / "hub" / "models--a--b"
    (repository / "snapshots" / "c0ffee").mkdir(parents=True)
    (repository / "snapshots" / "c0ffee" / "config.json").write_text("{}")
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text("c0ffee")
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    assert find_model("a/b", None, tmp_path).revision == "c0ffee"
    assert find_model("not a hub name!", None, tmp_path).revision is None


@pytest.mark.parametrize(
    ("cards", "task", "expected"),
    [
        ([], "extract", "SmolLM2-360M"),
        ([], "answer", "SmolVLM-256M"),
        ([T4], "extract", "Qwen3.5-4B"),
        ([RTX_5090], "answer", "Qwen3.5-4B"),
        ([A100], "answer", "Qwen3.6-27B"),
    ],
)
def test_the_default_model_fits_the_machine(machine, cards, task, expected):
    machine(*cards)
    model, reason = default_model(task)
    assert expected in model
    assert model in reason
