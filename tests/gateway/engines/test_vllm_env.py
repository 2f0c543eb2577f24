"""The real uv installs a tiny wheel that is called vllm, from a local folder."""

import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

from pagemill.errors import ServerError
from pagemill.gateway.engines import vllm_env
from pagemill.gateway.engines.launch import plan_launch
from tests.support.gpus import A100


@pytest.fixture(autouse=True)
def wheel(tmp_path, monkeypatch, machine):
    path, info = tmp_path / "wheels" / "vllm-0.1-py3-none-any.whl", "vllm-0.1.dist-info"
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("vllm.py", "import sys\ndef main(): print(*sys.argv[1:3])\n")
        archive.writestr(f"{info}/METADATA", "Metadata-Version: 2.1\nName: vllm\nVersion: 0.1\n")
        archive.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        archive.writestr(f"{info}/entry_points.txt", "[console_scripts]\nvllm = vllm:main\n")
        archive.writestr(f"{info}/RECORD", "")
    for name, value in {"FIND_LINKS": path.parent, "OFFLINE": 1, "CACHE_DIR": tmp_path / "uv"}.items():
        monkeypatch.setenv(f"UV_{name}", str(value))
    return path


def test_vllm_is_installed_once_and_runs(server, machine, tmp_path, wheel):
    machine(A100)
    (tmp_path / "m").mkdir()
    with ThreadPoolExecutor() as pool:
        launch, _ = pool.map(plan_launch, [server(vllm_version="0.1")] * 2)
    wheel.unlink()
    plan_launch(server(vllm_version="0.1"))
    assert subprocess.check_output(launch.argv(0, 1), text=True) == f"serve {tmp_path / 'm'}\n"


def test_an_interrupted_install_is_done_again():
    program = vllm_env.vllm_program("0.1")
    program.parent.mkdir(parents=True)
    program.write_text("half")
    assert not vllm_env.is_installed("0.1")
    vllm_env.install_vllm("0.1")
    assert subprocess.check_output([program, "ok"], text=True) == "ok\n"


def test_a_failed_install_says_why_and_leaves_nothing():
    with pytest.raises(ServerError, match=r"vLLM 9.9 could not be installed \(.*vllm"):
        vllm_env.install_vllm("9.9")
    assert not vllm_env.vllm_program("9.9").parents[1].exists()
