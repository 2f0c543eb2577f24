import dagster as dg

from pagemill.pipelines.definitions import build_defs
from pagemill.resources import tags
from tests.support import simulator
from tests.support.dagster import add_backfill, green, launch, settle, tick
from tests.support.projects import SCHEMA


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
