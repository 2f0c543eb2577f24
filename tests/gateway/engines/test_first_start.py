"""What would stop vLLM on an ordinary machine, with a stand-in for nvidia-smi."""

import json
import os
import sys
from types import SimpleNamespace

import pytest

from pagemill.errors import ServerError
from pagemill.gateway.engines import needs, weights
from pagemill.gateway.engines.flags import parse_flags
from pagemill.gateway.engines.launch import plan_launch, preview_launch
from pagemill.gateway.engines.memory import memory_share
from pagemill.gateway.identity import resolved_identity
from pagemill.gateway.lease import lease
from pagemill.project.starter import write_demo
from tests.support.gpus import A100, RTX_5090, T4, V100
from tests.support.simulator import COMMAND

# The simulator, after it has noted its flags and whether the replica before it listens yet.
NOTING = """
import json, os, socket, sys
port = sys.argv[sys.argv.index("--port") + 1]
ports = [json.loads(line)["port"] for line in open("starts")] if os.path.exists("starts") else []
others = [socket.socket().connect_ex(("127.0.0.1", int(other))) == 0 for other in ports]
print(json.dumps({"port": port, "others": others, "last": sys.argv[-2:]}), file=open("starts", "a"), flush=True)
os.execv(sys.executable, [sys.executable, *sys.argv[1:]])
"""


def flags_of(server):
    return parse_flags(preview_launch(server).flags)


def test_flashinfers_sampler_is_off_without_a_cuda_compiler(server, monkeypatch, tmp_path):
    launch, name = preview_launch(server(command=COMMAND)), "VLLM_USE_FLASHINFER_SAMPLER"
    monkeypatch.setenv("CUDA_HOME", str(tmp_path))
    monkeypatch.setenv(name, "1")
    assert name not in launch.env(0)
    monkeypatch.delenv(name)
    assert launch.env(0)[name] == "0"
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "nvcc").touch(0o755)
    assert name not in launch.env(0)
    assert launch.env(0)["PATH"].split(os.pathsep)[0] == os.path.dirname(sys.executable)


@pytest.mark.parametrize(
    ("card", "driver", "message"),
    [
        (A100, "550.54.15", r"driver is 550.54.15.*needs 580.*`vllm_version: 0.19.1`"),
        (A100, "470.82", r"needs 580 or later; update it, name a build"),
        (V100, "580.65", r"V100.* 7.0, and vLLM 0.32.0 needs 7.5"),
    ],
)
def test_a_card_that_the_wheel_cannot_use_is_refused_before_any_download(
    server, machine, tmp_path, card, driver, message
):
    machine(card, driver=driver)
    with pytest.raises(ServerError, match=message):
        plan_launch(server())
    assert not (tmp_path / "cache").exists()
    assert plan_launch(server(command=COMMAND)).engine == "command"


def test_all_that_the_machine_lacks_is_said_at_once(server, machine, monkeypatch, tmp_path):
    machine(A100)
    monkeypatch.setenv("CC", "no-such-compiler")
    monkeypatch.setattr("sysconfig.get_path", lambda *_: tmp_path)
    monkeypatch.setattr(needs, "free_gib", lambda _: 3)
    with pytest.raises(ServerError, match=r"install gcc .* Python\.h.*-dev.* 3\.0 GiB free"):
        plan_launch(server())


def test_weights_that_the_disk_cannot_hold_are_not_fetched(monkeypatch):
    def listing(*_, dry_run=False, **__):
        assert dry_run
        return [SimpleNamespace(file_size=2**60, will_download=True)]

    monkeypatch.setattr("huggingface_hub.snapshot_download", listing)
    with pytest.raises(ServerError, match=r"a/b needs .* HF_HOME"):
        weights.fetch_weights("a/b", None)


def test_the_demo_stays_small_on_a_large_card(machine, tmp_path):
    machine(A100)
    assert write_demo(tmp_path / "demo").read_text().count("Qwen3.5-4B") == 2


def test_the_share_of_memory_follows_what_a_desktop_leaves(server, machine):
    machine(T4, held=[(0, 7, "Xorg", 2000)])
    assert memory_share(preview_launch(server()), 0) == memory_share(preview_launch(server("surya")), 0) == 0.83
    with pytest.raises(ServerError, match="stop Xorg"):
        memory_share(preview_launch(server(gpu_memory_utilization=0.9)), 0)


def test_replicas_on_one_gpu_start_one_after_another_and_split_what_is_free(servers, machine):
    machine(T4, held=[(0, 7, "Xorg", 2000)])
    (servers.root / "noting.py").write_text(NOTING)
    with lease(servers.make(command=[sys.executable, "noting.py", *COMMAND[1:]], replicas=2, gpus=[0, 0])):
        starts = [json.loads(line) for line in (servers.root / "starts").read_text().splitlines()]
    assert [start["others"] for start in starts] == [[], [True]]
    assert [start["last"] for start in starts] == [["--gpu-memory-utilization", "0.39"]] * 2


@pytest.mark.parametrize("profile", ["documents", "surya", "surya-t4"])
def test_an_image_profile_keeps_no_memory_for_video_and_lets_surya_write_spaces(server, profile):
    flags = flags_of(server(command=COMMAND, profile=profile))
    assert json.loads(flags["--limit-mm-per-prompt"][0])["video"] == 0
    assert ("disable_any_whitespace" in str(flags)) == (profile == "documents")


@pytest.mark.parametrize(
    ("profile", "settings", "released"),
    [
        ("text", {}, "fec0ec9bb8e091b6ed1d9b98336c844c"),
        ("documents", {}, "de4618814edcb582a6317ac88474c965"),
        ("surya", {}, "eb18da8f78383e62a07391aa74597592"),
        ("surya", {"args": ["--limit-mm-per-prompt", "{}"]}, "63e737fa1dd534e2e20e61890767ea79"),
        ("text", {"revision": "v1", "tokenizer": "a/b"}, "0827a4c0c4360c1502e5becc2682d4a8"),
    ],
)
def test_the_keys_of_the_first_releases_replies_outlast_the_mended_flags(server, profile, settings, released):
    chosen = server(profile, command=COMMAND, **settings)
    launch = preview_launch(chosen)
    assert resolved_identity(chosen, launch.manifest, launch.keyed_flags) == released


def test_another_repositorys_tokenizer_does_not_get_the_models_revision(server):
    def revision(**settings):
        return flags_of(server(command=COMMAND, revision="c0ffee", **settings)).get("--tokenizer-revision")

    assert [revision(), revision(tokenizer="m"), revision(tokenizer="a/b")] == [None, None, ["main"]]
    assert revision(tokenizer="a/b", tokenizer_revision="v2") == ["v2"]


@pytest.mark.parametrize(
    ("version", "quantization", "has_modes"),
    [("0.16.0", "fp8", False), ("0.20.0", "fp8", True), ("0.23.0", "fp8", True), ("0.24.0", "fp8_per_channel", True)],
)
def test_the_profile_fits_the_version_of_vllm(server, machine, version, quantization, has_modes):
    machine(RTX_5090)
    flags = flags_of(server(vllm_version=version))
    assert flags["--quantization"] == [quantization]
    assert ("--performance-mode" in flags) == ("--language-model-only" in flags) == has_modes
