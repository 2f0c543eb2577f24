"""The official vLLM, put in place by Pagemill's own installer, takes the command lines that Pagemill writes.

It needs no GPU, and about 10 GiB of disk for each version.
"""

import json
import subprocess

import pytest

from pagemill.gateway.engines import vllm_env
from pagemill.gateway.engines.launch import preview_launch
from pagemill.gateway.engines.needs import LAST_ON_CUDA_12
from pagemill.gateway.engines.profiles import PROFILES
from pagemill.gateway.engines.settings import Server, ServerSettings
from tests.support.gpus import RTX_5090, T4, fake_gpus

pytestmark = [pytest.mark.vllm_wheel, pytest.mark.timeout(1800)]

# With no card vLLM finds no platform, and cannot build its parser's defaults.
PARSE = """
import json, sys
import vllm.platforms
from vllm.platforms.cpu import CpuPlatform
vllm.platforms.current_platform = CpuPlatform()
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.model_executor.layers.quantization import QUANTIZATION_METHODS
from vllm.utils.argparse_utils import FlexibleArgumentParser

parser, serve, parsed = FlexibleArgumentParser(), ServeSubcommand(), {}
serve.subparser_init(parser.add_subparsers(dest="subparser"))
for name, words in json.loads(sys.argv[1]).items():
    serve.validate(args := parser.parse_args(words))
    assert args.quantization in (None, *QUANTIZATION_METHODS), args.quantization
    tight, videos = args.structured_outputs_config.disable_any_whitespace, args.limit_mm_per_prompt.get("video")
    parsed[name] = [tight, videos, args.gpu_memory_utilization, args.tokenizer_revision]
print(json.dumps(parsed))
"""


@pytest.mark.parametrize("version", [vllm_env.DEFAULT_VERSION, LAST_ON_CUDA_12])
def test_its_own_parser_takes_every_profile_on_an_old_card_and_a_new_one(version, monkeypatch, tmp_path):
    vllm_env.install_vllm(version)
    lines, expected = {}, {}
    with monkeypatch.context() as patch:
        for card in (T4, RTX_5090):
            fake_gpus(patch, tmp_path, card)
            for profile in PROFILES:
                settings = ServerSettings(
                    model="a/b", revision="v1", tokenizer="c/d", profile=profile, vllm_version=version
                )
                name = f"{profile} on {card[0]}"
                lines[name] = preview_launch(Server("main", settings, tmp_path, tmp_path)).argv(0, 8000, 0.8)[1:]
                expected[name] = [
                    profile in ("text", "documents"),
                    None if profile in ("text", "none") else 0,
                    0.8,
                    "main",
                ]
    python = vllm_env.vllm_program(version).with_name("python")
    said = subprocess.check_output([python, "-c", PARSE, json.dumps(lines)], text=True, cwd=tmp_path)
    assert json.loads(said.splitlines()[-1]) == expected
