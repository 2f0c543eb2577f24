"""What the UI says of each partition, and what can be launched from it."""

import shutil
from pathlib import Path

import dagster as dg
import pytest

from pagemill.assets.freshness import show_freshness
from pagemill.assets.names import Names
from pagemill.pipelines.definitions import build_defs
from pagemill.pipelines.partitions import sync_partitions
from pagemill.project.loader import load_project
from pagemill.stages.views import connect
from tests.support.dagster import add_backfill, evaluate, green, launch, settle, tick

RECORDS = dg.AssetKey(["pages", "records"])


@pytest.fixture
def keys(sandbox, instance):
    """Of three finished partitions of two pages each, which the sensor has found."""
    sandbox.add_pages(range(6), {5: "SIMFAULT400"})
    sandbox.dataset["partition_size"] = 2
    settle(sandbox)
    sandbox.build()
    tick(sandbox, instance)
    return instance.get_dynamic_partitions("pages")


def shown(instance):
    metadata = instance.get_latest_materialization_event(RECORDS).asset_materialization.metadata
    return {name: value.value for name, value in metadata.items()}


def test_after_a_change_only_the_partition_that_was_launched_is_green(sandbox, instance, keys):
    assert green(instance, "records") == keys and shown(instance)["dagster/row_count"] == 5
    sandbox.dataset["instruction"] = "Read the title."
    launch(sandbox, instance, keys[1])
    assert [green(instance, table) for table in ("markdown", "extractions", "records")] == [keys, keys[1:2], keys[1:2]]
    assert shown(instance)["dagster/row_count"] == 2 and shown(instance)["preview"].startswith("| title |")
    advice, query, _ = shown(instance)["earlier_rows"].split("'")
    with connect(sandbox.project) as connection:
        assert advice.startswith("2 partitions") and len(connection.sql(query).fetchall()) == 5
    assert len(instance.fetch_materializations(RECORDS, limit=9).records) == 4  # The history stays.


def test_an_edit_shows_as_missing_until_it_is_taken_back(sandbox, instance, keys):
    definitions = build_defs(sandbox.project)
    sandbox.dataset["instruction"] = "Read the title."
    sandbox.save()
    cursor = evaluate(definitions, instance, "pages_new_captures", "1767000000.5").cursor
    assert (green(instance, "markdown"), green(instance, "records"), len(sandbox.rows("records"))) == (keys, [], 5)
    del sandbox.dataset["instruction"]
    sandbox.save()
    evaluate(definitions, instance, "pages_new_captures", cursor)
    assert green(instance, "records") == keys


def test_an_overwritten_file_shows_its_partition_as_missing_until_it_is_made_again(sandbox, instance, keys):
    sandbox.add_pages([2], {2: "other words"})
    settle(sandbox)
    tick(sandbox, instance)
    assert green(instance, "captures") == green(instance, "records") == [keys[0], keys[2]]
    assert len(sandbox.rows("records")) == 5
    launch(sandbox, instance, keys[1])
    tick(sandbox, instance)
    assert green(instance, "records") == keys


def test_an_event_that_a_backfill_has_yet_to_count_is_left_for_later(sandbox, instance, keys):
    backfill = add_backfill(build_defs(sandbox.project), instance, [RECORDS])
    instance.update_backfill(
        backfill._replace(asset_backfill_data=backfill.asset_backfill_data.with_latest_storage_id(0))
    )
    sandbox.dataset["instruction"] = "Read the title."
    tick(sandbox, instance)
    assert green(instance, "records") == keys
    instance.update_backfill(backfill.with_status(type(backfill.status).CANCELED))
    tick(sandbox, instance)
    assert green(instance, "records") == []


@pytest.mark.parametrize(
    ("config", "asked"),
    [
        ({"redo": ["rejected"]}, ["PAGE5X"]),
        ({"where": "title IN ('PAGE0X', 'PAGE4X')"}, ["PAGE4X"]),
        ({"retry_failed": True}, []),
    ],
)
def test_a_launch_asks_again_for_the_configured_rows_of_its_own_partition(sandbox, instance, keys, config, asked):
    before = len(sandbox.asked())
    launch(sandbox, instance, keys[2], config={"ops": {"pages__extractions": {"config": config}}})
    assert sandbox.asked()[before:] == asked
    assert not list(sandbox.root.glob("store/pages/redo/*"))


def test_a_wrong_status_is_refused_before_the_launch(sandbox):
    job = build_defs(sandbox.project).resolve_job_def("pages_pipeline")
    with pytest.raises(dg.DagsterInvalidConfigError, match="timeuot"):
        dg.validate_run_config(job, {"ops": {"pages__extractions": {"config": {"redo": ["timeuot"]}}}})


def test_a_selection_that_ends_at_records_still_gets_its_review_table(sandbox, instance):
    sandbox.add_pages(range(2), {1: "SIMFAULT400"})
    settle(sandbox)
    tick(sandbox, instance)
    [key] = instance.get_dynamic_partitions("pages")
    chain = [dg.AssetKey(["pages", table]) for table in ("captures", "markdown", "extractions", "records")]
    launch(sandbox, instance, key, asset_selection=chain)
    assert green(instance, "review") == [key]
    made, work = sandbox.files("review")[0].read_bytes(), sandbox.build()
    assert not work.stale_tables(work.entry(key)) and sandbox.files("review")[0].read_bytes() == made


def test_a_released_store_shows_as_current_in_a_new_instance_and_stays_as_it_is(tmp_path, instance, monkeypatch):
    monkeypatch.setenv("SERVER_URL", "http://127.0.0.1:9/v1")
    project = load_project(shutil.copytree(Path(__file__).parents[1] / "formats/release_5291af4", tmp_path / "old"))
    before = {file: file.read_bytes() for file in project.root.glob("store/**/*.*")}
    for name, dataset in project.settings.datasets.items():
        names = Names(project, name)
        entries = sync_partitions(instance, names)
        show_freshness(instance, names, entries, budget_s=300)
        assert instance.get_materialized_partitions(names.asset(dataset.chain[-1])) == {one.key for one in entries}
    assert before and before == {file: file.read_bytes() for file in project.root.glob("store/**/*.*")}
