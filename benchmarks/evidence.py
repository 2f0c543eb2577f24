"""What evidence and confidence cost the host, probabilities included, and what they add to the store.

    python -m benchmarks.evidence WEB_DIR [--pages 1000]

One partition of real pages goes through `pagemill run` on the simulator, which answers with each page's labels. Then
each part of the work is done again alone. All times are CPU time, so a busy machine changes them little.
"""

import argparse
import gzip
import json
import subprocess
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import psutil
import pyarrow.parquet as pq

from benchmarks.harness import PAGEMILL, pagemill, processes_in, running_simulator, write_project
from benchmarks.tools import make_corpus, vllm_sim
from benchmarks.tools.fact_survival import FIELDS, gold_pages
from pagemill.assets.names import Names
from pagemill.gateway.types import Reply
from pagemill.gateway.wire import Completion
from pagemill.pipeline.outcomes import assessed, reused
from pagemill.pipeline.units import text_units
from pagemill.pipelines.backfill.worker import execute
from pagemill.pipelines.definitions import build_defs
from pagemill.pipelines.home import open_instance
from pagemill.project.loader import load_project
from pagemill.stages.work import Work
from pagemill.tasks.numbers import number_readings
from pagemill.tasks.registry import model_task_of
from pagemill.tasks.values.labels import alternatives
from pagemill.tasks.values.likelihood import value_logprobs


def _write_corpus(folder: Path, web: Path, count: int) -> dict[str, Any]:
    """Gives the schema."""
    labelled, answers = [one for one in gold_pages(web) if FIELDS[one[0]]], {}
    with (folder / "crawl.warc.gz").open("wb") as file:
        for number in range(count):
            name, key, row = labelled[number % len(labelled)]
            file.write(
                make_corpus.record(number, make_corpus.marked(gzip.decompress((web / key).read_bytes()), number))
            )
            record = {field: values[0] for field in FIELDS[name] if (values := alternatives(row.get(field)))}
            if "price" in record:
                record["price"] = float(number_readings(record["price"]).get(".", 0))
            answers[f"PAGE{number}X"] = record | {"_sure": {}}
    (folder / "answers.json").write_text(json.dumps(answers))
    texts = {field: {"type": "string"} for fields in FIELDS.values() for field in fields}
    return {"type": "object", "properties": texts | {"price": {"type": "number"}}}


def _run_seconds(folder: Path, schema: dict[str, Any]) -> float:
    """Of the command, its workers and its gateway. Each one's last half second is missed."""
    with running_simulator(folder / "sim.log", "--sim-answers", str(folder / "answers.json")) as url:
        write_project(folder, {"model": "m", "url": url}, {"source": "crawl.warc.gz", "schema": schema})
        spent: dict[int, float] = {}
        with subprocess.Popen([*PAGEMILL, "run"], cwd=folder, stdout=subprocess.DEVNULL) as run:
            while run.poll() is None:
                time.sleep(0.5)
                for process in processes_in(folder):
                    with suppress(psutil.Error):
                        if vllm_sim.__file__ not in process.info["cmdline"]:
                            spent[process.pid] = sum(process.cpu_times()[:2])
        pagemill(folder, "server", "stop")
    if run.returncode:
        raise RuntimeError("The run failed.")
    return sum(spent.values())


def _seconds(work: Callable[[], Any], before: Callable[[], Any] = lambda: None) -> float:
    times = []
    for _ in range(3):
        before()
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return min(times)


def _probabilities(outputs: list[str]) -> float:
    """Reading them from the server, passing them on, and finding each value's."""

    def read(bodies: list[bytes]) -> None:
        for body in bodies:
            done = Completion.parse(Completion.parse(body).render(brief=True))
            value_logprobs(Reply(content=done.content, logprobs=done.logprobs, tokens=done.tokens))

    def bodies(steps: Callable[[str], Any]) -> list[bytes]:
        choices = ({"message": {"content": one}, "logprobs": {"content": steps(one)}} for one in outputs)
        return [json.dumps({"choices": [choice]}).encode() for choice in choices]

    bare, full = bodies(lambda _: None), bodies(lambda one: vllm_sim.token_logprobs(one, None))
    return _seconds(lambda: read(full)) - _seconds(lambda: read(bare))


def _parts(work: Work, key: str) -> dict[str, float]:
    task, rows = model_task_of(work.dataset), {row.id: row for row in work.rows("extractions", key)}
    units = [reused(unit, rows[unit.row.id], task) for unit in text_units(work.rows("markdown", key), by_page=False)]
    units = [replace(unit, row=replace(unit.row, scores=None)) for unit in units]
    names = Names(work.project, "pages")
    job, instance = build_defs(work.project).resolve_job_def(names.part("pipeline")), open_instance(work.project)

    def materialize(*tables: str) -> None:
        execute(job, instance, {}, partition_key=key, asset_selection=list(map(names.asset, tables)))

    def remove() -> None:
        work.store.files.remove(work.store.file("evidence", key))

    return {
        "probabilities": _probabilities([row.output for row in rows.values() if row.output]),
        "finding and scoring": _seconds(lambda: [assessed(unit, task) for unit in units]),
        "the evidence asset": _seconds(lambda: materialize("evidence", "review"), remove)
        - _seconds(lambda: materialize("review")),
    }


def _bytes(work: Work, key: str) -> dict[str, int]:
    files = {table: Path(work.store.files.path(work.store.file(table, key))) for table in work.tables}
    footer = pq.read_metadata(files["extractions"])
    columns = (
        footer.row_group(one).column(at) for one in range(footer.num_row_groups) for at in range(footer.num_columns)
    )
    added = sum(one.total_compressed_size for one in columns if one.path_in_schema.startswith(("logprobs", "scores")))
    return {"added": added + files["evidence"].stat().st_size, "all": sum(one.stat().st_size for one in files.values())}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("web", type=Path)
    parser.add_argument("--pages", type=int, default=1000, choices=range(1, 1001), metavar="N")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder, count = Path(scratch), arguments.pages
        whole = _run_seconds(folder, _write_corpus(folder, arguments.web, count))
        work = Work(load_project(folder), "pages")
        [key] = work.plan.entries()
        parts, sizes, values = _parts(work, key), _bytes(work, key), len(work.store.read("evidence", key))
    times = {name: round(1000 * seconds / count, 3) for name, seconds in ({"the whole run": whole} | parts).items()}
    print(json.dumps({"cpu_ms_a_page": times, "share": round(sum(parts.values()) / whole, 4)}))
    print(
        json.dumps(
            {"values": values, "bytes_a_value": sizes["added"] // values, "share": sizes["added"] / sizes["all"]}
        )
    )


if __name__ == "__main__":
    main()
