import json
import subprocess
import sys

import pytest

from tests.support.simulator import COMMAND, free_port, listening, wait_until

SERVER = [sys.executable, "-m", "pagemill.pipelines.cli.main", "server"]


@pytest.fixture
def command(tmp_path):
    (tmp_path / "pagemill.yaml").write_text(json.dumps({"servers": {"main": {"model": "m", "command": COMMAND}}}))

    def run(*words):
        return subprocess.run([*SERVER, *words], cwd=tmp_path, capture_output=True, text=True, timeout=60)

    yield run
    run("stop")


def test_start_status_stop(command):
    port = free_port()
    assert command("start", "--port", str(port)).stdout.startswith(f"main: ready at http://127.0.0.1:{port}/v1")
    assert json.loads(command("status", "--json").stdout)["main"]["url"] == f"http://127.0.0.1:{port}/v1"
    assert command("stop", "mian").returncode == 2
    assert command("stop", "main").stdout == "Stopped main.\n"
    assert not listening(port)


def test_in_the_foreground_it_stops_on_sigterm(command, tmp_path):
    port, words = free_port(), ["start", "--foreground", "--port"]
    with subprocess.Popen([*SERVER, *words, str(port)], cwd=tmp_path, stdout=subprocess.PIPE, text=True) as process:
        assert "ready" in process.stdout.readline()
        process.terminate()
    assert process.returncode == 0
    wait_until(lambda: not listening(port), 5)
