import os
import socket
from unittest.mock import patch

import dagster as dg

from pagemill.assets.names import Names
from pagemill.pipelines.definitions import build_defs
from pagemill.pipelines.partitions import retire_partitions, sync_partitions
from pagemill.pipelines.recovery import fail_abandoned_runs
from pagemill.resources import tags
from pagemill.store.locks import lock
from pagemill.store.redo import Redo, request_redo
from tests.support.dagster import launch, settle, tick


def test_the_definitions_load_and_describe_every_asset(sandbox):
    sandbox.settings["datasets"] |= {
        "second-look": {"from": "pages", "schema": {"type": "object"}},
        "questions": {"task": "answer", "source": "crawl", "min_anls": 0.5},
        "scans": {"task": "ocr", "source": "crawl"},
    }
    definitions = build_defs(sandbox.project)
    dg.Definitions.validate_loadable(definitions)
    specs = {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}
    assert {key for key in specs if key.endswith(("/records", "/markdown"))} == {
        *("pages/markdown", "scans/markdown", "pages/records", "second-look/records", "questions/records")
    }
    assert all(f"{name}/{table}" in specs for name in sandbox.settings["datasets"] for table in ("review", "report"))
    assert all(spec.description and spec.metadata["dagster/column_schema"].columns for spec in specs.values())
    assert [dep.asset_key.path for dep in specs["second-look/extractions"].deps] == [["pages", "markdown"]]


def test_the_sensor_plans_settled_files_and_runs_them_only_when_watching(sandbox, instance):
    sandbox.add_pages([1])
    assert tick(sandbox, instance, "pages_new_captures") == [] == instance.get_dynamic_partitions("pages")
    settle(sandbox)
    assert tick(sandbox, instance, "pages_new_captures") == []
    sandbox.dataset["watch"] = True
    assert (
        [run.partition_key for run in tick(sandbox, instance, "pages_new_captures")]
        == instance.get_dynamic_partitions("pages")
        != []
    )


def test_a_schedule_takes_new_captures_and_never_redoes_finished_work(sandbox, instance):
    sandbox.dataset["schedule"] = "0 3 * * *"
    sandbox.add_pages([1])
    settle(sandbox)
    sandbox.build()
    sandbox.dataset["schema"] = {"type": "object", "properties": {"other": {"type": "string"}}}
    sandbox.add_pages([2])
    settle(sandbox)
    [request] = tick(sandbox, instance, "pages_schedule")
    job = build_defs(sandbox.project).resolve_job_def("pages_pipeline")
    result = job.execute_in_process(instance=instance, partition_key=request.partition_key, tags=request.tags)
    assert [row["title"] for row in sandbox.rows("records")] == ["PAGE1X", "PAGE2X"]
    assert [check.passed for check in result.get_asset_check_evaluations()] == [True, True]
    metadata = result.asset_materializations_for_node("pages__records")[0].metadata
    assert metadata["dagster/partition_row_count"].value == 1 and "PAGE2X" in metadata["preview"].value
    assert tick(sandbox, instance, "pages_schedule") == []
    assert len(tick(sandbox, instance, "pages_follow_report")) == 1


def test_only_finished_partitions_are_retired_and_they_stay_so(sandbox, instance):
    sandbox.add_pages([1])
    sandbox.build()
    sandbox.add_pages([2])
    settle(sandbox)
    tick(sandbox, instance, "pages_new_captures")
    first, second = instance.get_dynamic_partitions("pages")
    assert retire_partitions(instance, Names(sandbox.project, "pages"), "9999") == []
    sandbox.build()
    assert retire_partitions(instance, Names(sandbox.project, "pages"), "2000") == []
    assert retire_partitions(instance, Names(sandbox.project, "pages"), "9999") == [first, second]
    sync_partitions(instance, Names(sandbox.project, "pages"))
    assert instance.get_dynamic_partitions("pages") == [] and len(sandbox.rows("records")) == 2


def test_only_the_runs_of_dead_processes_are_failed(sandbox, instance):
    owners = [f"{socket.gethostname()}:{os.getpid()}:-5", tags.this_process(), "elsewhere:1:1"]
    started = dg.DagsterRunStatus.STARTED
    runs = [instance.add_run(dg.DagsterRun("job", status=started, tags={tags.OWNER: owner})) for owner in owners]
    fail_abandoned_runs(instance, Names(sandbox.project, "pages"))
    assert [instance.get_run_by_id(run.run_id).status for run in runs] == [
        dg.DagsterRunStatus.FAILURE,
        started,
        started,
    ]


def test_a_sensor_that_watches_takes_up_rows_marked_after_their_partition_ran(sandbox, instance):
    sandbox.dataset["watch"] = True
    sandbox.add_pages([1])
    settle(sandbox)
    [first] = tick(sandbox, instance)
    work = sandbox.build()
    assert tick(sandbox, instance) == []
    request_redo(work.store, first.partition_key, Redo(ask=frozenset([sandbox.rows("extractions")[0]["id"]])))
    [second] = tick(sandbox, instance)
    assert second.partition_key == first.partition_key and second.run_key != first.run_key


def test_a_source_too_large_for_a_tick_is_planned_in_a_run_and_the_schedule_still_gets_it(sandbox, instance):
    sandbox.dataset |= {"schedule": "0 3 * * *", "partition_size": 1}
    sandbox.add_pages(range(3))
    settle(sandbox)
    with patch("pagemill.pipelines.planning.PLANNING_S", 0):
        with lock(sandbox.project, "pages", "plan"):  # It holds the planner up as a long listing would.
            assert tick(sandbox, instance, "pages_schedule") == []
            [request] = tick(sandbox, instance)
        assert request.job_name == "pages_plan" and instance.get_dynamic_partitions("pages") == []
        launch(sandbox, instance, None, job="pages_plan")
        keys = instance.get_dynamic_partitions("pages")
        assert [request.partition_key for request in tick(sandbox, instance) if request.partition_key] == keys
        assert len(keys) == 3 and not any(request.partition_key for request in tick(sandbox, instance))
