"""Puts simulated servers through `pagemill bench` and `pagemill compare`. It says nothing about a model or a GPU.

    python -m benchmarks.gate [--items 300] [--speed 4] [--slots 16] [--rounds 1] [--from WEB_DIR]

It fails unless the gate accepts a server 1.4 times as fast, and refuses an equal one and a faster one that
answers one page in 50 differently.
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from benchmarks.harness import PAGEMILL, SIMULATOR, pagemill
from benchmarks.tools import make_corpus

SCHEMA = {"type": "object", "properties": {"name": {"type": "string"}, "price": {"type": "number"}}}
REFUSED_ON = {"faster": [], "equal": ["faster"], "different": ["same meaning"]}


def write_project(folder: Path, items: int, speed: float, slots: int, web: Path | None) -> None:
    def server(times: float, *args: str) -> dict:
        flags = ["--sim-speed", speed * times, *args]
        return {"model": "m", "command": SIMULATOR, "max_in_flight": slots, "args": flags}

    make_corpus.write(folder / "crawl", items, web)
    (folder / "answers.json").write_text(json.dumps({f"PAGE{number}X": "other" for number in range(0, items, 50)}))
    servers = {"control": server(1), "equal": server(1), "faster": server(1.4)}
    servers["different"] = server(1.4, "--sim-answers", str(folder / "answers.json"))
    dataset = {"source": "crawl", "server": "control", "schema": SCHEMA}
    (folder / "pagemill.yaml").write_text(json.dumps({"servers": servers, "datasets": {"pages": dataset}}))


def compare(folder: Path, server: str) -> subprocess.CompletedProcess[str]:
    command = [*PAGEMILL, "compare", "control", server, "--json"]
    return subprocess.run(command, cwd=folder, stdout=subprocess.PIPE, text=True)


def bench(folder: Path, server: str, items: int) -> float:
    pagemill(folder, "bench", "pages", "--server", server, "--items", str(items), "--out", server)
    return json.loads((folder / server).read_text())["valid_per_s"]


def main(items: int, speed: float, slots: int, rounds: int, web: Path | None) -> int:
    wrong = 0
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_project(folder, items, speed, slots, web)
        for _ in range(rounds):
            control = bench(folder, "control", items)
            print(f"{'control':<10}{control:8.2f} valid pages/s (simulated)", flush=True)
            for server, expected in REFUSED_ON.items():
                rate, gate = bench(folder, server, items), compare(folder, server)
                failed = [verdict["name"] for verdict in json.loads(gate.stdout)["verdicts"] if not verdict["passed"]]
                wrong += failed != expected or gate.returncode != bool(expected)
                outcome = f"refused on: {', '.join(failed)}" if failed else "accepted"
                print(f"{server:<10}{rate:8.2f} valid pages/s, {rate / control:.3f} times, {outcome}", flush=True)
    return int(wrong > 0)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--items", type=int, default=300)
    parser.add_argument("--speed", type=float, default=4)
    parser.add_argument("--slots", type=int, default=16)
    parser.add_argument("--rounds", type=int, default=1)
    parser.add_argument("--from", dest="web", type=Path, help="real pages, as for make_corpus.py")
    sys.exit(main(**vars(parser.parse_args())))
