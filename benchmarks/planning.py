"""How long a sensor's ticks take on a source of many loose files, and how planning grows with their number.

    python -m benchmarks.planning [--files 900000]

The listing is faked. The planner, the plan, Dagster's instance, the sensor and the run that it launches are real.
"""

import argparse
import json
import multiprocessing
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any
from unittest.mock import patch

import dagster as dg

from benchmarks.harness import SCHEMA, write_project
from pagemill.pipelines.definitions import build_defs
from pagemill.project.loader import load_project
from pagemill.sources.model import SourceFile
from pagemill.store.dataset import DatasetStore
from pagemill.store.plan import Plan

_LONGEST_TICK_S, _MOST_GROWTH = 30, 12
_QUIET = {"loggers": {"console": {"config": {"log_level": "CRITICAL"}}}}
_SOURCE = "memory://crawl/"


def _faked_listing(count: int) -> AbstractContextManager:
    def list_files(*_: Any, **__: Any) -> Iterator[SourceFile]:
        return (SourceFile(f"{_SOURCE}{number:07}.html", 20_000, "1", 1e9) for number in range(count))

    return patch("pagemill.store.planner.list_files", list_files)


def _plan_in_a_run(folder: Path, count: int) -> None:
    with _faked_listing(count):
        build_defs(folder).resolve_job_def("pages_plan").execute_in_process(_QUIET, dg.DagsterInstance.get())


def _cpu_s() -> float:
    return sum(os.times()[:4])


def _measure(count: int, folder: Path) -> dict[str, Any]:
    """Ticks as the daemon does, until the whole source is planned and its runs have been asked for."""
    dataset = {"source": _SOURCE, "schema": SCHEMA, "watch": True}
    project = load_project(write_project(folder, {"model": "m"}, dataset))
    definitions, plan = build_defs(project), Plan(DatasetStore(project, "pages"))
    sensor = definitions.resolve_sensor_def("pages_new_captures")
    ticks, asked, cursor, run = [], set(), None, None
    with dg.instance_for_test() as instance, _faked_listing(count):
        started, cpu_s = time.monotonic(), _cpu_s()
        while sum(entry.items for key, entry in plan.entries().items() if key in asked) < count:
            if run:
                run.join(15)  # the sensor's interval
                if run.is_alive() and not instance.get_runs_count():  # The daemon would have stored it at once.
                    continue
            began = time.monotonic()
            context = dg.build_sensor_context(instance_ref=instance.get_ref(), definitions=definitions, cursor=cursor)
            result = sensor.evaluate_tick(context)
            ticks.append(time.monotonic() - began)
            cursor, requests = result.cursor, result.run_requests or []
            asked |= {request.partition_key for request in requests}
            if any(request.job_name == "pages_plan" for request in requests):
                run = multiprocessing.get_context("spawn").Process(target=_plan_in_a_run, args=(folder, count))
                run.start()
        if run:
            run.join()
    return {
        "files": count,
        "partitions": len(plan.entries()),
        "in_a_run": run is not None,
        "ticks": len(ticks),
        "longest_tick_s": round(max(ticks), 1),
        "seconds": round(time.monotonic() - started, 1),
        "cpu_s": round(_cpu_s() - cpu_s, 1),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=900_000)
    files = parser.parse_args().files
    with tempfile.TemporaryDirectory() as folder:
        small, large = (_measure(count, Path(folder, str(count))) for count in (files // 10, files))
    growth = {name: round(large[name] / small[name], 1) for name in ("seconds", "cpu_s")}
    print(json.dumps({"small": small, "large": large, "growth": growth}, indent=2))
    sys.exit(
        max(small["longest_tick_s"], large["longest_tick_s"]) > _LONGEST_TICK_S or growth["seconds"] > _MOST_GROWTH
    )


if __name__ == "__main__":
    main()
