"""How long the review pages take on a large generated store, beside one bare DuckDB query for the least sure values.

python -m benchmarks.review FOLDER [--records 900000] [--doubtful 0.05]

The store is written once, and kept in FOLDER for the next run.
"""

import argparse
import json
import re
import subprocess
import time
import urllib.request
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import duckdb
import numpy as np
import psutil
import pyarrow as pa
import pyarrow.compute as pc

from benchmarks.harness import PAGEMILL
from pagemill.project.loader import load_project
from pagemill.stages.registry import schemas_of
from pagemill.stages.work import Work
from pagemill.store.footer import Footer

FIELDS = ("name", "brand", "sku", "price", "stock")
PARTITION_SIZE = 1000


def write_store(root: Path, records: int, doubtful: float) -> None:
    schema = {"type": "object", "properties": {name: {"type": "string"} for name in FIELDS}}
    servers = {"main": {"model": "m", "url": "http://127.0.0.1:9/v1"}}
    root.mkdir(parents=True, exist_ok=True)
    settings = {"servers": servers, "datasets": {"shop": {"source": "crawl", "schema": schema}}}
    (root / "pagemill.yaml").write_text(json.dumps(settings))
    work, draw = Work(load_project(root), "shop"), np.random.default_rng(0)
    schemas = schemas_of(work.project, "shop")
    for number in range(records // PARTITION_SIZE):
        for table, columns in _partition(draw, doubtful).items():
            wanted, size = schemas[table], len(columns["id"])
            filled = {one.name: columns.get(one.name, pa.nulls(size, one.type)) for one in wanted}
            groups = {"groups": {"model": {name: {"values": PARTITION_SIZE} for name in FIELDS}}}
            footer = Footer(rows=size, summary=groups if table == "evidence" else {})
            work.store.write(table, f"2026-01-01-{number + 1:06}", pa.table(filled).cast(wanted), footer)


def _partition(draw: np.random.Generator, doubtful: float) -> dict[str, dict[str, Any]]:
    ids = draw.bytes(16 * PARTITION_SIZE).hex(" ", 16).split()
    urls = [f"https://shop{site}.example/{id_[:12]}" for site, id_ in zip(draw.zipf(1.3, len(ids)), ids, strict=False)]
    said = [{name: f"{name} {id_[:8]}" for name in FIELDS} for id_ in ids]
    item = {"id": pa.array(ids), "source": pa.array(["crawl/a.warc.gz"] * len(ids)), "url": pa.array(urls)}
    owners = np.repeat(np.arange(len(ids)), len(FIELDS))
    values = pa.array([text for record in said for text in record.values()])
    evidence = {name: column.take(owners) for name, column in item.items()} | {
        "index": pa.array(np.zeros(len(owners), int)),
        "field": pa.array(FIELDS * len(ids)),
        "value": values,
        "quote": values,
        "confidence": pa.array(draw.random(len(owners))),
    }
    review = {name: column.filter(pc.less(evidence["confidence"], doubtful)) for name, column in evidence.items()}
    figures = pc.round(review["confidence"], 3).cast(pa.string())
    review["reason"] = pc.binary_join_element_wise("low confidence:", figures, f"is under {doubtful:g}", " ")
    review["context"] = pc.binary_repeat(review["value"], 12)
    read = item | {"capture_id": ids, "status": ["ok"] * len(ids)}
    return {
        "captures": read,
        "markdown": read | {"markdown": pc.binary_repeat(pa.array([" ".join(record.values()) for record in said]), 20)},
        "extractions": read | {"status": ["valid"] * len(ids), "output": list(map(json.dumps, said))},
        "evidence": evidence,
        "review": review,
    }


class Timed:
    def __init__(self, url: str, server: psutil.Process) -> None:
        self._url, self._server, self.figures = url, server, dict[str, dict[str, float]]()

    def get(self, step: str, route: str, **query: Any) -> Any:
        wall, cpu = time.perf_counter(), sum(self._server.cpu_times()[:2])
        with urllib.request.urlopen(f"{self._url}/review/shop/api/{route}?{urlencode(query)}") as response:
            found = json.load(response)
        figure = self.figures.setdefault(step, {"seconds": 0, "cpu_s": 0})
        figure["seconds"] += time.perf_counter() - wall
        figure["cpu_s"] += sum(self._server.cpu_times()[:2]) - cpu
        return found

    def show(self, step: str, entry: dict[str, Any]) -> None:
        self.get(step, "item", partition=entry["partition"], id=entry["id"])
        self.get(step, "text", partition=entry["partition"], capture_id=entry["id"])


def measure(root: Path) -> dict[str, dict[str, float]]:
    command = [*PAGEMILL, "review", "--port", "0"]
    with subprocess.Popen(command, cwd=root, stdout=subprocess.PIPE, text=True) as process:
        try:
            url = re.findall(r"http://\S+", process.stdout.readline() if process.stdout else "")[0]
            urllib.request.urlopen(f"{url}/review/shop").close()
            timed = Timed(url, psutil.Process(process.pid))
            first, second, *_ = timed.get("open the queue", "queue")["entries"]
            timed.show("open the queue", first)
            timed.show("fetch the next item", second)
            timed.get("list the filters", "choices")
            timed.get("filter by field and site", "queue", field="price", site="shop2.example")
            timed.get("look up an address", "find", text=first["url"])
            timed.show("open the audit", timed.get("open the audit", "draws")["entries"][0])
        finally:
            process.terminate()
    wall, cpu = time.perf_counter(), time.process_time()
    duckdb.sql(f"FROM '{root}/store/shop/review/*.parquet' ORDER BY confidence LIMIT 100").fetchall()
    return timed.figures | {"bare DuckDB": {"seconds": time.perf_counter() - wall, "cpu_s": time.process_time() - cpu}}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--records", type=int, default=900_000)
    parser.add_argument("--doubtful", type=float, default=0.05, help="the share of values in review")
    options = parser.parse_args()
    if not (options.folder / "store").exists():
        write_store(options.folder.resolve(), options.records, options.doubtful)
    figures = measure(options.folder.resolve())
    for step, one in figures.items():
        ratio = one["seconds"] / figures["bare DuckDB"]["seconds"]
        print(f"{step:26} {one['seconds']:6.2f} s  {one['cpu_s']:6.2f} CPU s  {ratio:5.1f} × bare DuckDB")


if __name__ == "__main__":
    main()
