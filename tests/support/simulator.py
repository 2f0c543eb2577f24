"""The vLLM simulator, as a `command` or as a running `url`."""

import json
import socket
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

from benchmarks.tools import vllm_sim

COMMAND = [sys.executable, vllm_sim.__file__, "serve"]


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout_s=60, pause_s=0.05):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(pause_s)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def events(log: Path, kind="request"):
    lines = log.read_text().splitlines(keepends=True) if log.exists() else []
    return [event for line in lines if line.endswith("\n") and (event := json.loads(line))["event"] == kind]


@contextmanager
def running_simulator(log: Path, *flags, model="m", speed=100):
    """Yields its base URL."""
    port = free_port()
    process = subprocess.Popen(
        [*COMMAND, model, "--port", str(port), "--sim-speed", str(speed), "--sim-log", str(log), *flags]
    )
    try:
        wait_until(lambda: listening(port))
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.terminate()
        process.wait()
