import json
from collections import Counter
from contextlib import nullcontext
from itertools import groupby, pairwise

import pytest
from PIL import Image, ImageDraw

from benchmarks.tools import make_corpus, make_docvqa
from pagemill.capacity import measure, session
from pagemill.capacity.bench import run_bench
from pagemill.capacity.benchfile import Speed, read_bench
from pagemill.capacity.gate import compare
from pagemill.capacity.tune import Sweep, run_tune
from pagemill.capacity.workload import AskedWorkload
from pagemill.errors import UsageError
from pagemill.gateway.lease import gateway_status, start_gateway, stop_gateway
from pagemill.project.loader import load_project
from tests.support.benches import bench_content, pagemill
from tests.support.simulator import COMMAND, events, running_simulator

PAGES = {"source": "crawl", "server": "main", "schema": {"type": "object", "properties": {"name": {"type": "string"}}}}


def simulated(log, *args, speed=40, **settings):
    flags = ["--sim-speed", speed, "--sim-log", str(log), *args]
    return {"model": "m", "command": COMMAND, "max_in_flight": 4, "args": flags} | settings


def make_project(folder, dataset=PAGES, **servers):
    (folder / "pagemill.yaml").write_text(json.dumps({"servers": servers, "datasets": {"data": dataset}}))
    return load_project(folder)


def write_scans(folder, count):
    folder.mkdir()
    for number in range(count):
        page = Image.new("L", (700, 300), "white")
        ImageDraw.Draw(page).text((40, 100), f"Invoice number {number + 100} is due", "black", font_size=40)
        page.save(folder / f"{number}.png")


def failed_verdicts(control, candidate):
    """But for speed, which a test must not time."""
    return [one.name for one in compare(control, candidate).verdicts if not one.passed and one.name != "faster"]


@pytest.fixture
def log(tmp_path):
    return tmp_path / "sim.jsonl"


def test_each_bench_asks_the_same_cold_pages_of_a_fresh_process(tmp_path, log):
    make_corpus.write(tmp_path / "crawl", 100)
    project = make_project(tmp_path, main=simulated(log, speed=15, replicas=2))
    assert pagemill("bench", "data", "--items", 40, "--out", "out/b.json", cwd=tmp_path).returncode == 0
    first, requests = read_bench(tmp_path / "out/b.json"), [one for one in events(log) if one["marker"]]
    assert Counter(Counter(one["marker"] for one in requests).values()) == {1: 24, 2: 16}
    alone = requests[40:]
    assert all(one["end"] <= following["arrive"] for one, following in pairwise(alone))
    assert first.provenance.prompt_tokens == sum(one["tokens"] for one in requests[:40])
    assert (first.statuses, first.slots, first.provenance.warm_up.items) == ({"valid": 40}, 8, 8)
    assert 0 < first.peak_running <= 8 and "--sim-speed" in first.provenance.server["flags"]
    assert all(json.loads(one.output)["name"] == f"PAGE{one.source.rpartition('/')[2]}X" for one in first.predictions)

    second = run_bench(project, "data", None, 40)
    assert failed_verdicts(first, second) == []
    assert len(events(log, "start")) == 4 and sum(bool(one["marker"]) for one in events(log)) == 2 * 56
    assert not gateway_status(project.server("main"))["running"] and not (tmp_path / "store").exists()


def test_an_attached_server_on_a_tiny_dataset_with_a_failure(tmp_path, log):
    (tmp_path / "crawl").mkdir()
    for number, fault in enumerate(["", "", "SIMFAULTBADJSON"]):
        (tmp_path / f"crawl/{number}.html").write_bytes(make_corpus.synthetic_page(number, fault))
    with running_simulator(log) as url:
        project = make_project(tmp_path, main={"model": "m", "url": url, "max_in_flight": 4})
        bench = run_bench(project, "data", None, 400)
    assert bench.statuses == {"valid": 2, "not_json": 1} and len(bench.alone) == 3
    assert bench.valid_per_s == pytest.approx(bench.items_per_s * 2 / 3)
    assert not (bench.steady or bench.provenance.fresh_process) and "too small" in bench.notes[0]
    assert not gateway_status(project.server("main"))["running"]


def test_the_digest_follows_the_workload(tmp_path, log):
    def digest(count=5, **changes):
        return AskedWorkload(make_project(tmp_path, PAGES | changes, main=simulated(log)), "data", count).digest

    make_corpus.write(tmp_path / "crawl", 10)
    usual = digest()
    assert usual == digest() == digest(partition_size=7)
    assert usual not in (digest(6), digest(instruction="Other."), digest(max_output_tokens=9), digest(converter="full"))


def test_questions_and_a_candidate_that_answers_differently(tmp_path, log, monkeypatch):
    class OneGpu:
        peak_memory_bytes, energy_joules = 5, 60

    make_docvqa.write(tmp_path / "vqa", images=3, questions=12)
    (tmp_path / "answers.json").write_text(json.dumps({"PAGE3X": "something else"}))
    other = simulated(log, "--sim-answers", str(tmp_path / "answers.json"), gpus=[0])
    dataset = {"task": "answer", "source": "vqa/val_v1.0_withQT.json", "server": "main"}
    project = make_project(tmp_path, dataset, main=simulated(log), other=other)
    assert session.server_under_test(project, "data", "other").default_profile == "documents"
    monkeypatch.setattr(measure, "GpuMeter", lambda gpus: nullcontext(OneGpu))
    control, candidate = (run_bench(project, "data", name, 12) for name in ("main", "other"))
    assert failed_verdicts(control, candidate) == ["as accurate"]  # The questions have their answers.
    assert [(one.before, one.after) for one in compare(control, candidate).changes] == [("PAGE3X", "something else")]
    assert (candidate.peak_gpu_memory_bytes, candidate.joules_per_item) == (5, 5)


def test_a_sample_of_questions_takes_whole_pages(tmp_path, log):
    source = make_docvqa.write(tmp_path / "vqa", images=10, questions=50)
    project = make_project(tmp_path, {"task": "answer", "source": str(source)}, main=simulated(log))
    cases = AskedWorkload(project, "data", 20).cases
    page_of = {one["question"]: one["image"] for one in json.loads(source.read_text())["data"]}
    pages = [(page, len(list(run))) for page, run in groupby(page_of[case.payload.text] for case in cases)]
    assert len(cases) == 20 and len(pages) == len(dict(pages))
    assert sum(asked < Counter(page_of.values())[page] for page, asked in pages) <= 1


def test_tesseract(tmp_path):
    write_scans(tmp_path / "scans", 2)
    project = make_project(tmp_path, {"task": "ocr", "source": "scans"})
    bench = run_bench(project, "data", None, 2)
    assert sorted(one.output for one in bench.predictions) == [f"Invoice number {n} is due" for n in (100, 101)]
    assert bench.valid_per_s > 0 and failed_verdicts(bench, bench) == []
    with pytest.raises(UsageError, match="Tesseract"):
        run_tune(project, "data")


@pytest.mark.surya
def test_surya_counts_pages_and_not_requests(tmp_path, log):
    write_scans(tmp_path / "scans", 6)
    project = make_project(
        tmp_path, {"task": "ocr", "source": "scans", "ocr": "main"}, main=simulated(log, max_in_flight=16)
    )
    bench = run_bench(project, "data", None, 6)
    assert bench.statuses == {"ok": 6} and "simulated block" in bench.predictions[0].output
    assert bench.valid_per_s * bench.window_s == pytest.approx(6) and failed_verdicts(bench, bench) == []


def test_a_dataset_with_nothing_to_ask(tmp_path, log):
    (tmp_path / "crawl").mkdir()
    (tmp_path / "crawl/blank.html").write_text("<html><body></body></html>")
    with pytest.raises(UsageError, match="no item"):
        run_bench(make_project(tmp_path, main=simulated(log)), "data", None, 5)
    assert not log.exists()


@pytest.mark.parametrize(
    ("rates", "knee"), [({8: 5, 16: 9.8, 24: 10, 32: 10}, 16), ({32: 14, 48: 16.85, 64: 16}, 48), ({4: 1, 8: 2}, 8)]
)
def test_the_knee(rates, knee):
    assert Sweep("main", {value: Speed(**bench_content(rate)) for value, rate in rates.items()}).knee == knee


def test_tune_gives_each_value_its_own_process_and_restores_a_running_gateway(tmp_path, log):
    make_corpus.write(tmp_path / "crawl", 10)
    project = make_project(tmp_path, main=simulated(log, speed=20, max_in_flight=3))
    start_gateway(server := project.server("main"))
    try:
        done = pagemill("tune", "data", "--values", "8,1", "--json", cwd=tmp_path)
        assert gateway_status(server)["slots"] == 3
    finally:
        stop_gateway(server)
    result = json.loads(done.stdout)
    assert [start["slots"] for start in events(log, "start")] == [3, 1, 8, 3]
    assert [point["slots"] for point in result["points"]] == [1, 8] and result["recommended"] == 8
    assert pagemill("tune", "data", "--values", "8,0", cwd=tmp_path).returncode == 2
