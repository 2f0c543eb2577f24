"""Pagemill in an instance and a code location that are someone else's."""

import os
import time
from pathlib import Path
from unittest.mock import patch

import dagster as dg
import pytest
import sqlalchemy as sa

from pagemill.assets.names import Names
from pagemill.errors import UsageError
from pagemill.pipelines.definitions import build_defs
from pagemill.pipelines.home import open_instance
from pagemill.pipelines.partitions import add_partitions
from pagemill.resources import tags
from pagemill.resources.store import StoreResource
from tests.support.dagster import QUIET, add_backfill, evaluate, settle, tick

STATUS = dg.DagsterRunStatus


class Refusing(dg.IOManager):
    def handle_output(self, context, obj):
        raise AssertionError("Their I/O manager was given an output.")

    def load_input(self, context):
        raise AssertionError("Their I/O manager was asked for an input.")


@dg.asset(key=["pages", "records"], partitions_def=dg.DynamicPartitionsDefinition(name="pages"))
def their_records(store: dg.ResourceParam[str]) -> None: ...


THEIRS = dg.Definitions(
    assets=[their_records],
    jobs=[dg.define_asset_job("pages_pipeline", [their_records])],
    resources={"store": "theirs", "vllm": "theirs", "io_manager": Refusing()},
    executor=dg.multiprocess_executor,
)


def an_hour_later():
    return patch("pagemill.pipelines.recovery.time", **{"time.return_value": time.time() + 3600})


def test_with_a_prefix_every_name_has_it_and_no_executor_is_set(sandbox):
    sandbox.dataset["schedule"] = "0 3 * * *"
    ours = build_defs(sandbox.project, prefix="pm")
    repository, graph = ours.get_repository_def(), ours.resolve_asset_graph()
    assets = [graph.get(key) for key in graph.get_all_asset_keys()]
    assert ours.executor is None and {asset.key.path[0] for asset in assets} == {"pm"}
    parts = [*ours.jobs, *repository.sensor_defs, *repository.schedule_defs, *graph.asset_check_keys]
    parts += [*(one.op for one in ours.assets), *(asset.partitions_def for asset in assets if asset.partitions_def)]
    names = [*(part.name for part in parts), *ours.resources, *(asset.group_name for asset in assets)]
    assert [name for name in names if not name.startswith("pm_")] == []
    with pytest.raises(UsageError, match="prefix"):
        build_defs(sandbox.project, prefix="p m")


def test_without_a_prefix_the_released_names_stay(sandbox):
    sandbox.dataset["schedule"] = "0 3 * * *"
    ours = build_defs(sandbox.project)
    graph = ours.resolve_asset_graph()
    assert ours.executor is dg.in_process_executor and set(ours.resources) == {"store", "vllm"}
    assert {part.name for part in (*ours.jobs, *ours.sensors, *ours.schedules)} >= {
        *("pages_pipeline", "pages_report", "pages_new_captures", "pages_follow_report", "pages_schedule")
    }
    assert {key.to_user_string() for key in (*graph.get_all_asset_keys(), *graph.asset_check_keys)} >= {
        *(f"pages/{table}" for table in ("captures", "markdown", "extractions", "records", "report")),
        *("pages/extractions:every_item_has_one_row", "pages/extractions:valid_share", "pages/report:valid_share"),
    }
    records = graph.get(dg.AssetKey(["pages", "records"]))
    assert (records.group_name, records.partitions_def.name) == ("pages", "pages")


def test_a_backfill_leaves_a_strangers_runs_partitions_and_job_alone(sandbox, instance):
    runs = [instance.add_run(dg.DagsterRun("pages_pipeline", status=one)) for one in (STATUS.STARTED, STATUS.STARTING)]
    instance.add_dynamic_partitions("pages", ["2020-01-01-000001"])
    sandbox.add_pages(range(2))
    sandbox.dataset |= {"watch": True, "partition_size": 1}
    settle(sandbox)
    merged = dg.Definitions.merge(THEIRS, build_defs(sandbox.project, prefix="pm"))
    dg.Definitions.validate_loadable(merged)
    for request in evaluate(merged, instance, "pm_pages_new_captures").run_requests:
        merged.resolve_job_def(request.job_name).execute_in_process(QUIET, instance, request.partition_key)
    with an_hour_later():
        assert evaluate(merged, instance, "pm_pages_follow_report").run_requests
    merged.resolve_job_def("pm_pages_report").execute_in_process(QUIET, instance)

    assert len(sandbox.rows("records")) == 2
    assert [instance.get_run_by_id(run.run_id) for run in runs] == runs
    assert instance.get_dynamic_partitions("pages") == ["2020-01-01-000001"]
    assert instance.get_latest_materialization_event(their_records.key) is None
    assert merged.resolve_job_def("pages_pipeline").executor_def is dg.multiprocess_executor


def test_only_the_projects_own_run_is_failed_for_never_beginning(sandbox, instance):
    mixed = frozenset([dg.AssetKey(["pages", "records"]), dg.AssetKey("theirs")])
    runs = [
        instance.add_run(dg.DagsterRun(job, status=STATUS.STARTING, asset_selection=assets))
        for job, assets in [("pages_pipeline", None), ("nightly", None), ("__ASSET_JOB", mixed)]
    ]
    with an_hour_later():
        tick(sandbox, instance, "pages_follow_report")
    assert [instance.get_run_by_id(run.run_id).status for run in runs] == [STATUS.FAILURE, *[STATUS.STARTING] * 2]


def test_of_partitions_under_one_name_only_those_that_pagemill_added_are_deleted(sandbox, instance):
    instance.add_dynamic_partitions("pages", ["2020-01-01-000001"])
    sandbox.add_pages([1])
    settle(sandbox)
    tick(sandbox, instance)
    assert len(instance.get_dynamic_partitions("pages")) == 2
    for file in (*sandbox.root.glob("crawl/*"), *sandbox.root.glob("store/pages/plan/*")):
        file.unlink()
    tick(sandbox, instance)
    assert instance.get_dynamic_partitions("pages") == ["2020-01-01-000001"]


def test_a_strangers_run_that_uses_the_store_is_not_tied_to_a_steps_process(sandbox, instance):
    @dg.asset
    def theirs(store: StoreResource) -> None:
        assert "pages" in store.project.settings.datasets

    result = dg.materialize([theirs], QUIET, instance, build_defs(sandbox.project).resources)
    assert tags.OWNER not in instance.get_run_by_id(result.run_id).tags


@pytest.mark.parametrize(("others", "status"), [([], "CANCELING"), ([dg.AssetKey("theirs")], "REQUESTED")])
def test_a_fault_cancels_a_backfill_with_its_cause_unless_it_has_a_strangers_assets(sandbox, instance, others, status):
    sandbox.add_pages([1])
    settle(sandbox)
    tick(sandbox, instance)
    sandbox.dataset["gold"] = "missing.csv"
    theirs = dg.asset(name="theirs")(lambda: None)
    merged = dg.Definitions.merge(build_defs(sandbox.project), dg.Definitions(assets=[theirs]))
    add_backfill(merged, instance, [dg.AssetKey(["pages", "captures"]), *others])
    [key] = instance.get_dynamic_partitions("pages")
    merged.resolve_job_def("pages_pipeline").execute_in_process(
        QUIET, instance, key, raise_on_error=False, tags={tags.BACKFILL: "backfill"}
    )
    backfill = instance.get_backfill("backfill")
    assert backfill.status.name == status
    assert backfill.error is None if others else "missing.csv" in backfill.error.message

    instance.update_backfill(backfill.with_status(type(backfill.status).COMPLETED_FAILED).with_error(None))
    tick(sandbox, instance)
    error = instance.get_backfill("backfill").error
    assert (
        error is None if others else error.message.startswith(f"Partition {key}: ") and "missing.csv" in error.message
    )


def test_a_home_that_has_runs_and_no_configuration_gets_none(sandbox, instance):
    home = Path(instance.root_directory)
    (home / "dagster.yaml").unlink(missing_ok=True)
    with patch.dict(os.environ, DAGSTER_HOME=str(home)), open_instance(sandbox.project):
        assert not (home / "dagster.yaml").exists()


def test_a_partition_that_another_run_adds_at_the_same_moment_is_no_error(sandbox, instance):
    raced = []

    def add_it_first(connection, cursor, statement, *_):
        if statement.startswith("INSERT INTO dynamic_partitions") and not raced:
            raced.append(statement)
            with dg.DagsterInstance.from_ref(instance.get_ref()) as other:
                other.add_dynamic_partitions("pages", ["one"])

    sa.event.listen(sa.Engine, "before_cursor_execute", add_it_first)
    try:
        add_partitions(instance, Names(sandbox.project, "pages"), ["one", "two"])
    finally:
        sa.event.remove(sa.Engine, "before_cursor_execute", add_it_first)
    assert raced and instance.get_dynamic_partitions("pages") == ["one", "two"]
