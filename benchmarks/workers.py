"""CPU a page for each role of a deployment with a Celery worker, on the simulator.

python -m benchmarks.workers [--pages 3000] [--from WEB_DIR]     (needs scripts/install-services.sh)

It counts processes' CPU time, which other load on the machine changes little.
"""

import argparse
import json
import os
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path

import dagster as dg
import psutil

from benchmarks.tools import make_corpus
from tests.support.cluster import Cluster, running_cluster
from tests.support.deploy import compose_command
from tests.support.services import BUCKET, running_s3
from tests.support.simulator import wait_until

_PARTITION_SIZE = 1000
# The first word that a process's command line holds gives its role.
_ROLES = {
    "pagemill.workers": "worker: conversion",
    "cli.main worker": "worker: runs",
    "pagemill.gateway.gateway": "gateway",
    "dagster": "daemon",
    "postgres": "postgres",
}


class Meter:
    """A process is read until it ends, so it loses at most its last tenth of a second."""

    def __init__(self, others: list[psutil.Process]) -> None:
        self._others = others
        self._seen: dict[psutil.Process, tuple[str, float]] = {}

    def read(self) -> Counter[str]:
        for process in {*psutil.Process().children(recursive=True), *self._others}:
            with suppress(psutil.Error):
                line, times = " ".join(process.cmdline()), process.cpu_times()
                if role := next((role for word, role in _ROLES.items() if word in line), None):
                    # PostgreSQL has a short-lived process for each connection, so its parent's account is read.
                    ended = times.children_user + times.children_system if role == "postgres" else 0
                    if role != "postgres" or process.ppid() == psutil.Process().pid:
                        self._seen[process] = role, times.user + times.system + ended
        totals: Counter[str] = Counter()
        for role, seconds in self._seen.values():
            totals[role] += seconds  # pyright: ignore[reportArgumentType]
        return totals


def _finished(cluster: Cluster) -> int:
    assert not cluster.instance.get_runs_count(dg.RunsFilter(statuses=[dg.DagsterRunStatus.FAILURE])), "a run failed"
    done = dg.RunsFilter(job_name="pages_pipeline", statuses=[dg.DagsterRunStatus.SUCCESS])
    return cluster.instance.get_runs_count(done)


def measure(cluster: Cluster, pages: int) -> dict:
    wait_until(lambda: cluster.gateway_status()["state"] == "ready", 120, 1)
    cluster.start("worker", compose_command("worker"))
    wait_until(lambda: "Waiting for runs" in (cluster.root / "worker/output.log").read_text(), 120, 1)
    cluster.start("daemon", compose_command("daemon"))
    wait_until(cluster.instance.get_daemon_heartbeats, 120, 1)
    meter = Meter([psutil.Process(cluster.gateway_status()["pid"])])
    before, started = meter.read(), time.monotonic()
    while _finished(cluster) * _PARTITION_SIZE < pages:
        for _ in range(30):
            meter.read()
            time.sleep(0.1)
    spent, simulated = meter.read() - before, cluster.gpu.simulator_report()
    return {
        "answered": simulated["answered"],
        "mean_tokens": simulated["mean_tokens"],
        "seconds": round(time.monotonic() - started),
        "cpu_ms_a_page": {role: round(1000 * seconds / pages, 2) for role, seconds in sorted(spent.items())},
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pages", type=int, default=3000)
    parser.add_argument("--from", dest="web", type=Path, help="Real pages, as for make_corpus.py.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, running_s3(Path(folder, "s3")) as s3:
        make_corpus.write(Path(folder, "crawl"), options.pages, options.web, _PARTITION_SIZE)
        for file in Path(folder, "crawl").iterdir():
            s3.put(f"in/{file.name}", file.read_bytes())
        os.environ.update(s3.environment)
        dataset = {"source": f"s3://{BUCKET}/in/", "partition_size": _PARTITION_SIZE, "watch": True}
        with running_cluster(Path(folder), {"store": f"s3://{BUCKET}/store"}, dataset, slots=48, speed=8) as cluster:
            print(json.dumps(measure(cluster, options.pages), indent=2))


if __name__ == "__main__":
    main()
