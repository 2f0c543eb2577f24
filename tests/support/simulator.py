"""The vLLM simulator, as a `command` or as a running `url`."""

import json
import time
from pathlib import Path

from benchmarks.harness import SIMULATOR as COMMAND
from benchmarks.harness import free_port, listening, running_simulator

__all__ = ["COMMAND", "events", "free_port", "listening", "running_simulator", "wait_until"]


def wait_until(condition, timeout_s=60, pause_s=0.05):
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(pause_s)
    return result


def events(log: Path, kind="request"):
    lines = log.read_text().splitlines(keepends=True) if log.exists() else []
    return [event for line in lines if line.endswith("\n") and (event := json.loads(line))["event"] == kind]
