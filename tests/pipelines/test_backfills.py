import threading
from concurrent.futures import ThreadPoolExecutor
from unittest.mock import patch

import dagster as dg

from pagemill.gateway.control import hold
from pagemill.gateway.lease import start_gateway
from pagemill.pipelines.definitions import build_defs
from pagemill.resources import tags
from tests.support import simulator
from tests.support.dagster import add_backfill, green, launch, settle, tick
from tests.support.projects import SCHEMA, Sandbox


def test_a_backfills_runs_load_each_model_once_in_whatever_order_they_start(sandbox, instance):
    sandbox.add_pages(range(4), dict.fromkeys([0, 3], "SIMFAULT400"))
    settle(sandbox)
    sandbox.settings["servers"] = {name: sandbox.simulated(name, gpus=[0]) for name in "ab"}
    common = {"source": "crawl", "schema": SCHEMA, "partition_size": 2}
    datasets = {"first": common | {"server": "b"}, "second": common | {"server": "a", "escalate_to": "b"}}
    sandbox.settings["datasets"] = datasets
    for name in datasets:
        tick(sandbox, instance, f"{name}_new_captures")
    definitions, keys = build_defs(sandbox.project), instance.get_dynamic_partitions("first")
    add_backfill(definitions, instance, list(dg.AssetSelection.all().resolve(definitions.resolve_asset_graph())))
    for key in keys:
        for name in datasets:
            launch(sandbox, instance, key, job=f"{name}_pipeline", tags={tags.BACKFILL: "backfill"})
    assert [event["argv"][1] for event in simulator.events(sandbox.log, "start")] == ["a", "b"]
    assert sum(row["escalated"] for row in sandbox.rows("extractions", "second")) == 2
    assert green(instance, "records", "first") == green(instance, "records", "second") == keys


def test_a_run_on_a_new_machine_waits_for_a_restarting_gateway_and_its_backfill_goes_on(sandbox, instance, tmp_path):
    host, port = Sandbox(tmp_path / "gpu"), simulator.free_port()
    sandbox.settings["servers"]["main"] = {"model": "m", "gateway": f"http://127.0.0.1:{port}"}
    sandbox.add_pages([1])
    settle(sandbox)
    tick(sandbox, instance)
    add_backfill(build_defs(sandbox.project), instance, [dg.AssetKey(["pages", "records"])])
    refused = threading.Event()

    def hold_and_tell(*arguments):
        try:
            return hold(*arguments)
        finally:
            refused.set()

    with ThreadPoolExecutor() as threads, patch("pagemill.gateway.remote.hold", hold_and_tell):
        starting = threads.submit(lambda: refused.wait(120) and start_gateway(host.project.server("main"), port=port))
        try:
            launch(sandbox, instance, instance.get_dynamic_partitions("pages")[0], tags={tags.BACKFILL: "backfill"})
        finally:
            starting.result()
            host.stop()
    assert (len(sandbox.rows("records")), instance.get_backfill("backfill").status.name) == (1, "REQUESTED")
