"""Drives `pagemill ui` through the GraphQL calls that its pages make."""

import json
import signal
import subprocess
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from benchmarks.harness import PAGEMILL, free_port, pagemill

_LAUNCH = """mutation($params: LaunchBackfillParams!) { launchPartitionBackfill(backfillParams: $params) {
  ... on LaunchBackfillSuccess { backfillId } ... on PythonError { message } } }"""
_BACKFILLS = "{ partitionBackfillsOrError { ... on PartitionBackfills { results { id status } } } }"
_ASSETS = "{ assetNodes { assetKey { path } partitionKeys } }"


class Ui:
    def __init__(self, port: int) -> None:
        self.url = f"http://127.0.0.1:{port}"

    def query(self, text: str, **variables: Any) -> Any:
        body = json.dumps({"query": text, "variables": variables}).encode()
        request = urllib.request.Request(f"{self.url}/graphql", body, {"Content-Type": "application/json"})
        with urllib.request.urlopen(request, timeout=120) as response:
            return next(iter(json.load(response)["data"].values()))

    def assets(self) -> list[dict[str, Any]]:
        with suppress(OSError):
            return self.query(_ASSETS)
        return []

    def launch_backfill(self, dataset: str) -> str:
        """All partitions of all its assets."""
        keys = [node["assetKey"] for node in self.assets() if node["assetKey"]["path"][0] == dataset]
        return self.query(_LAUNCH, params={"assetSelection": keys, "allPartitions": True})["backfillId"]

    def wait_for_backfill(self, timeout_s: float) -> str:
        """The last status of the newest one."""
        deadline, status = time.monotonic() + timeout_s, "REQUESTED"
        while status in ("REQUESTED", "CANCELING") and time.monotonic() < deadline:
            time.sleep(2)
            status = next((one["status"] for one in self.query(_BACKFILLS)["results"]), status)
        return status


@contextmanager
def running_ui(project: Path) -> Iterator[Ui]:
    port = free_port()
    command = [*PAGEMILL, "ui", "--port", str(port)]
    with (project / "ui.log").open("w") as log:
        process = subprocess.Popen(command, cwd=project, stdout=log, stderr=log)
    try:
        ui, deadline = Ui(port), time.monotonic() + 240
        while not ui.assets():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"The UI did not start: {(project / 'ui.log').read_text()}")
            time.sleep(0.5)
        yield ui
    finally:
        process.send_signal(signal.SIGINT)
        process.wait(120)


def backfill_in_the_ui(project: Path) -> None:
    """All of the dataset `pages`. Stops the server too."""
    try:
        with running_ui(project) as ui:
            ui.launch_backfill("pages")
            if (status := ui.wait_for_backfill(3600)) != "COMPLETED_SUCCESS":
                raise RuntimeError(f"The backfill ended as {status}.")
    finally:
        pagemill(project, "server", "stop")
