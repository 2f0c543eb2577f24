import json

import pytest
from typer.testing import CliRunner

from pagemill.gateway.engines.settings import Server, ServerSettings
from pagemill.gateway.lease import lease
from pagemill.pipelines.cli.doctor import app
from tests.support.gpus import A100, T4
from tests.support.simulator import COMMAND, free_port, running_simulator


@pytest.fixture
def doctor(tmp_path, monkeypatch, machine):
    """Runs it on a project with these keys, and gives its exit status and its lines."""
    monkeypatch.chdir(tmp_path)

    def run(*flags, server=None, **keys):
        if server:
            keys["servers"] = {"main": {"model": "m"} | server}
        if keys:
            (tmp_path / "pagemill.yaml").write_text(json.dumps(keys))
        result = CliRunner().invoke(app, list(flags), catch_exceptions=False)
        return result.exit_code, result.stdout

    return run


def test_it_needs_no_project(doctor):
    status, said = doctor("--json")
    states = {finding["subject"]: finding["state"] for finding in json.loads(said)}
    assert (status, states["GPU"]) == (0, "missing")
    assert {"extra embedded", "tesseract", "disk"} <= set(states)


def test_it_says_what_each_gpu_runs(doctor, machine, tmp_path):
    machine(T4, A100)
    status, said = doctor(server={"engine": "auto"})
    assert status == 0
    assert "Tesla T4, 15,360 of 15,360 MiB free, driver 580.65; runs float16\n" in said
    assert "runs float16, bfloat16\n" in said
    assert "m with vllm on Tesla T4, profile text, 1 × 48 in flight" in said
    assert not (tmp_path / "cache").exists()


def test_it_refuses_what_the_gpu_cannot_do(doctor, machine):
    machine(T4)
    status, said = doctor(server={"command": COMMAND, "args": ["--dtype", "bfloat16"]})
    assert status == 1
    assert "has no bfloat16" in said


def test_it_says_what_vllm_would_lack(doctor, machine):
    machine(A100, driver="550.54")
    for keys in ({}, {"server": {"engine": "auto"}}):
        status, said = doctor(**keys)
        assert (status, "needs 580 or later" in said) == (1, True)
    assert doctor(server={"vllm_version": "0.19.1"})[0] == 0


def test_it_names_what_holds_the_memory(doctor, machine):
    machine(A100, held=[(0, 4242, "train.py", 70000)])
    status, said = doctor(server={"engine": "vllm"})
    assert status == 1
    assert "train.py (pid 4242" in said


def test_the_projects_own_server_may_hold_the_memory(doctor, machine, tmp_path):
    machine(A100)
    running = Server("main", ServerSettings(model="m", command=COMMAND), tmp_path, tmp_path / ".pagemill")
    with lease(running, exclusive=True):
        machine(A100, held=[(0, 4242, "vllm", 75000)])
        assert doctor(server={"command": COMMAND})[0] == 0


def test_a_broken_driver_stops_only_a_project_that_needs_it(doctor, machine):
    machine(failure="Driver/library version mismatch")
    assert doctor()[0] == doctor(server={"engine": "auto"})[0] == 1
    status, said = doctor(server={"command": COMMAND})
    assert status == 0
    assert "version mismatch" in said


def test_one_url_that_answers_is_enough(doctor, tmp_path):
    down = f"http://127.0.0.1:{free_port()}/v1"
    with running_simulator(tmp_path / "log") as url:
        assert doctor(server={"url": [url, down]})[0] == 0
    status, said = doctor(server={"url": down})
    assert status == 1
    assert f"{down} does not answer" in said


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"datasets": {"scans": {"task": "ocr", "source": ".", "languages": "zzz"}}}, "install it with"),
        ({"server": {"command": COMMAND}, "datasets": {"q": {"task": "answer", "source": "gone"}}}, "gone does not"),
        ({"store": "pagemill.yaml/store"}, "name another `store`"),
    ],
)
def test_what_the_project_lacks_is_a_problem(doctor, keys, message):
    status, said = doctor(**keys)
    assert status == 1
    assert message in said


def test_a_language_that_tesseract_lacks_is_named_before_a_scan_needs_it(doctor, tmp_path):
    dataset = {"source": ".", "schema": {"type": "object"}, "languages": ["eng", "xyz"]}
    with running_simulator(tmp_path / "sim.log") as url:
        status, said = doctor("--json", server={"url": url}, datasets={"post": dataset})
    [finding] = [one for one in json.loads(said) if one["subject"] == "scans of post"]
    assert (status, finding["state"]) == (0, "warning") and "no data for xyz" in finding["detail"]
