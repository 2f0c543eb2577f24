"""How full a backfill keeps a simulated GPU of 48 slots. It says nothing about a model or a real GPU.

python -m benchmarks.backfill busy WEB_DIR [--by run|ui]      4,000 real pages in 8 partitions, at the GPU's pace
python -m benchmarks.backfill peers WEB_DIR --python PYTHON   8,000 real pages with the host as the limit
python -m benchmarks.backfill scale                           60,000 synthetic pages against 6,000
python -m benchmarks.backfill kill [--spare-server]           SIGKILL of every process in mid-run, and a resume

PYTHON is a Python with the packages that tools/peer_feed.py names.
"""

import argparse
import json
import subprocess
import tempfile
import time
from contextlib import nullcontext
from pathlib import Path
from typing import Any

from benchmarks.dagster_ui import backfill_in_the_ui
from benchmarks.harness import SCHEMA, SIMULATOR, pagemill, running_simulator, watched_run, write_project
from benchmarks.tools import make_corpus, peer_feed, vllm_sim

Figures = dict[str, Any]
FAST = 1000
NEVER_THE_LIMIT = 40  # times a GPU's pace, at which it could answer 700 real pages a second
PEERS = ("saturate", "datatrove")


def _project(folder: Path, corpus: Path, speed: float, partition_size: int = 1000) -> Path:
    server = {"model": "m", "command": SIMULATOR, "args": ["--sim-speed", speed, "--sim-log", str(folder / "sim.log")]}
    return write_project(folder, server, {"source": str(corpus), "schema": SCHEMA, "partition_size": partition_size})


def _stored(project: Path) -> Figures:
    """Stops the server too."""
    pagemill(project, "server", "stop")
    query = """
        SELECT (SELECT count(*) FROM pages.extractions) AS rows,
               (SELECT count(DISTINCT url) FROM pages.extractions) AS pages,
               count(*) AS records,
               count(*) FILTER (title = 'PAGE' || split_part(_url, '/', 4) || 'X') AS from_own_page
        FROM pages.records"""
    started = time.monotonic()
    [found] = json.loads(pagemill(project, "sql", query, "--format", "json"))
    return found | {"query_s": round(time.monotonic() - started, 1)}


def busy(scratch: Path, web: Path, by: str, pages: int | None, **_: Any) -> Figures:
    pages = pages or 4000
    make_corpus.write(scratch / "crawl", pages, web)
    project, seconds = _project(scratch / "project", scratch / "crawl", 1, pages // 8), None
    if by == "run":
        seconds = watched_run(project).seconds
    else:
        backfill_in_the_ui(project)
    stored, seen = _stored(project), vllm_sim.report([project / "sim.log"])
    return stored | seen | {"seconds": seconds, "busy_with_start_up": seconds and round(seen["floor_s"] / seconds, 4)}


def peers(scratch: Path, web: Path, python: str, pages: int | None, peer: list[str] | None, **_: Any) -> Figures:
    """Each feeds a simulator that is running already, and is credited with the pages that it had answered."""
    make_corpus.write(scratch / "crawl", pages or 8000, web)
    speeds = dict.fromkeys(("pagemill", *(peer or PEERS)), NEVER_THE_LIMIT) | {"pagemill_at_speed_8": 8}
    figures = {}
    for name, speed in speeds.items():
        log = scratch / f"{name}.log"
        with running_simulator(log, speed=speed) as url:
            started = time.monotonic()
            if name in PEERS:
                arguments = [name, url.removesuffix("/v1"), scratch / "crawl", scratch / name]
                subprocess.run([python, peer_feed.__file__, *arguments], check=True, capture_output=True)
            else:
                dataset = {"source": str(scratch / "crawl"), "schema": SCHEMA}
                pagemill(write_project(scratch / name, {"model": "m", "url": url}, dataset), "run")
            seconds = time.monotonic() - started
        seen = vllm_sim.report([log])
        figures[name] = {"seconds": round(seconds, 1), "per_s": round(seen["answered"] / seconds, 1)}
        figures[name] |= {key: seen[key] for key in ("answered", "occupancy", "mean_tokens")}
        figures[name] |= {} if name in PEERS else _stored(scratch / name)
    better = max(figures[name]["per_s"] for name in peer or PEERS)
    ratios = {name: round(figures[name]["per_s"] / better, 2) for name in speeds if name not in PEERS}
    return figures | {"times_the_better_peer": ratios}


def scale(scratch: Path, pages: int | None, **_: Any) -> Figures:
    runs = {}
    for name, count in (("small", pages or 6000), ("large", 10 * (pages or 6000))):
        make_corpus.write(scratch / f"{name}-crawl", count)
        project = _project(scratch / name, scratch / f"{name}-crawl", FAST)
        runs[name] = vars(watched_run(project)) | _stored(project)
    ratios = {f"{key}_ratio": round(runs["large"][key] / runs["small"][key], 2) for key in ("seconds", "peak_mb")}
    return runs | ratios


def kill(scratch: Path, pages: int | None, spare_server: bool, **_: Any) -> Figures:
    """A simulator logs a request when it ends, so only one that is spared can count those that were in flight."""
    pages = pages or 6000
    make_corpus.write(scratch / "crawl", pages)
    project, log = scratch / "project", scratch / "sim.log"
    records = project / "store/pages/records"
    with running_simulator(log, speed=8) if spare_server else nullcontext() as url:
        if url:
            write_project(project, {"model": "m", "url": url}, {"source": str(scratch / "crawl"), "schema": SCHEMA})
        else:
            log = _project(project, scratch / "crawl", FAST) / "sim.log"
        first = watched_run(project, lambda: len(list(records.glob("*.parquet"))) >= pages / 1000 / 3)
        second = watched_run(project)
        stored, seen = _stored(project), vllm_sim.report([log])
    sizes = {
        part: sum(file.stat().st_size for file in (project / part).rglob("*") if file.is_file()) >> 20
        for part in ("store", ".pagemill")
    }
    return {"first": vars(first), "second": vars(second), "asked_again": seen["asked_again"], "disk_mb": sizes} | stored


def main() -> None:
    modes = {mode.__name__: mode for mode in (busy, peers, scale, kill)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mode", choices=modes)
    parser.add_argument("web", type=Path, nargs="?")
    parser.add_argument("--by", choices=["run", "ui"], default="run")
    parser.add_argument("--python")
    parser.add_argument("--peer", action="append", choices=PEERS, help="only this one")
    parser.add_argument("--pages", type=int)
    parser.add_argument("--spare-server", action="store_true", help="for kill: attach to a simulator that lives on")
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it")
    options = parser.parse_args()
    if (options.mode in ("busy", "peers") and not options.web) or (options.mode == "peers" and not options.python):
        parser.error("see the usage of this mode under --help")
    with tempfile.TemporaryDirectory() as scratch:
        print(json.dumps(modes[options.mode]((options.keep or Path(scratch)).resolve(), **vars(options)), indent=1))


if __name__ == "__main__":
    main()
