import json
import random
import signal
import sqlite3
from collections import Counter
from contextlib import nullcontext, suppress
from types import SimpleNamespace

import psutil
import pytest

from benchmarks.harness import processes_in
from pagemill.errors import PagemillError
from pagemill.pipelines.backfill.launch import run
from pagemill.stages.request import RunRequest
from tests.support import simulator
from tests.support.projects import SCHEMA
from tests.support.simulator import wait_until

FAULTS = {
    "500": "server_error",
    "500ONCE": "valid",
    "400": "rejected",
    "DROPONCE": "valid",
    "BADJSON": "not_json",
    "OFFSCHEMA": "off_schema",
    "LONG": "valid",
    "HANG": "timeout",
}


def assert_each_page_once(sandbox, count):
    records = sandbox.rows("records")
    assert len(sandbox.rows("extractions")) == count
    assert sorted(row["_url"] for row in records) == sorted(f"https://corpus.example/{n}" for n in range(count))
    assert all(row["title"] == f"PAGE{row['_url'].rpartition('/')[2]}X" for row in records)


def test_three_hundred_pages_with_every_fault(sandbox):
    faulty = {10 + 35 * index: fault for index, fault in enumerate(FAULTS)}
    sandbox.add_pages(range(300), {number: f"SIMFAULT{fault}" for number, fault in faulty.items()})
    sandbox.dataset["partition_size"] = 100
    sandbox.server |= {"max_in_flight": 16, "request_timeout_s": 4}
    sandbox.set_speed(5)
    assert "295 valid" in sandbox.cli("run")

    statuses = {int(row["source"][-10:-5]): row["status"] for row in sandbox.rows("extractions")}
    assert statuses == {number: FAULTS.get(faulty.get(number), "valid") for number in range(300)}
    assert all(row["title"] == f"PAGE{int(row['_source'][-10:-5])}X" for row in sandbox.rows("records"))
    assert len(sandbox.files("records")) == 3
    seen = sandbox.simulator_report()
    assert (seen["starts"], seen["peak_in_flight_per_replica"]) == (1, 16)
    assert Counter(sandbox.asked())["PAGE80X"] == 1  # A 400 is never tried again.
    report = json.loads((sandbox.root / "store/pages/report/report.json").read_text())
    assert (report["items"], report["statuses"]) == (300, Counter(statuses.values()))

    sandbox.cli("run")
    assert sandbox.simulator_report()["requests"] == seen["requests"]
    assert "3 of 3 partitions done" in sandbox.cli("status")
    sandbox.cli("server", "stop")
    wait_until(lambda: not processes_in(sandbox.root), 10)


def test_kills_at_random_points_lose_nothing(sandbox):
    pick, pages, kills = random.Random(4), 240, ("command", "everything", "children", "everything")
    sandbox.add_warc("a.warc.gz", range(pages))
    sandbox.dataset["partition_size"] = 30
    sandbox.set_speed(8)
    for victim in kills:
        goal = len(sandbox.asked()) + pick.randrange(5, 45)
        with sandbox.start("run") as run:
            wait_until(lambda goal=goal: len(sandbox.asked()) >= goal or run.poll() is not None, 120)
            command = psutil.Process(run.pid)
            chosen = {
                "command": [command],
                "children": command.children(True),
                "everything": processes_in(sandbox.root),
            }
            for process in chosen[victim]:
                with suppress(psutil.NoSuchProcess):
                    process.kill()
            run.kill()
    sandbox.cli("run")
    assert_each_page_once(sandbox, pages)
    assert sandbox.simulator_report()["asked_again"] <= len(kills) * 2 * sandbox.server["max_in_flight"]
    assert not list((sandbox.root / "store").rglob(".*"))
    sandbox.cli("server", "stop")
    wait_until(lambda: not processes_in(sandbox.root), 10)


def test_ctrl_c_stops_cleanly_and_two_runs_at_once_do_nothing_twice(sandbox):
    sandbox.add_warc("a.warc.gz", range(120))
    sandbox.dataset["partition_size"] = 30
    sandbox.set_speed(5)
    with sandbox.start("run") as run:
        wait_until(sandbox.asked, 120)
        run.send_signal(signal.SIGINT)
        assert "Traceback" not in run.communicate()[0] and run.returncode == 130
    with sandbox.start("run") as one, sandbox.start("run") as other:
        outputs = [one.communicate()[0], other.communicate()[0]]
    assert (one.returncode, other.returncode) == (0, 0), outputs
    assert_each_page_once(sandbox, 120)
    assert sandbox.simulator_report()["answered_again"] == 0


def test_a_wrong_key_stops_the_run_and_blames_no_page(sandbox):
    sandbox.add_pages(range(5))
    with simulator.running_simulator(sandbox.log, "--api-key", "right") as url:
        sandbox.settings["servers"]["main"] = {"model": "m", "url": url, "api_key": "hunter2"}
        output = sandbox.cli("run", expect=1)
    assert "key" in output and "hunter2" not in output and "Traceback" not in output
    assert sandbox.files("extractions") == []


def test_a_low_valid_share_fails_the_run_and_keeps_the_records(sandbox):
    sandbox.add_pages(range(4), {0: "SIMFAULT400"})
    assert "under min_valid_share" in sandbox.cli("run", expect=1)
    assert len(sandbox.rows("records")) == 3


def test_until_markdown_and_a_dry_run_load_no_model(sandbox):
    sandbox.add_pages(range(3))
    assert "would make captures for 3 items in 1 partition" in sandbox.cli("run", "--dry-run")
    assert not (sandbox.root / "store").exists()
    assert "markdown has 3 ok" in sandbox.cli("run", "--until", "markdown")
    assert not sandbox.log.exists() and sandbox.files("extractions") == []
    sandbox.dataset["converter"] = "full"
    assert "converter changed, so this redoes markdown" in sandbox.cli("run", "--dry-run")
    assert len(sandbox.rows("markdown")) == 3


def test_three_datasets_on_three_models_and_one_gpu_take_three_loads(sandbox):
    sandbox.add_pages(range(12))
    sandbox.settings["servers"] = {name: sandbox.simulated(name, gpus=[0]) for name in "abc"}
    common = {"source": "crawl", "schema": SCHEMA, "partition_size": 4}
    sandbox.settings["datasets"] = {
        "first": common | {"server": "b"},
        "second": common | {"server": "a", "escalate_to": "b"},
        "third": common | {"server": "c"},
    }
    sandbox.add_pages([5, 9], dict.fromkeys([5, 9], "SIMFAULT400"))
    for dataset in sandbox.settings["datasets"].values():
        dataset["min_valid_share"] = 0.5
    sandbox.cli("run")
    assert sorted(event["argv"][1] for event in simulator.events(sandbox.log, "start")) == ["a", "b", "c"]
    assert sum(row["escalated"] for row in sandbox.rows("extractions", "second")) == 2
    states = json.loads(sandbox.cli("server", "status", "--json"))
    assert sum(server["state"] == "ready" for server in states.values()) == 1


def test_a_full_disk_is_named_whatever_error_it_causes(sandbox, monkeypatch):
    def fail(_):
        raise sqlite3.OperationalError("disk I/O error")

    project = sandbox.project
    project.state_dir.mkdir()
    monkeypatch.setattr("pagemill.pipelines.backfill.launch.open_instance", fail)
    with pytest.raises(sqlite3.OperationalError):
        run(project, RunRequest(), nullcontext)
    monkeypatch.setattr("shutil.disk_usage", lambda _: SimpleNamespace(free=0))
    with pytest.raises(PagemillError, match="No space is left"):
        run(project, RunRequest(), nullcontext)
