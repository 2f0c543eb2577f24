import os
import socket

import dagster as dg
import pytest

from pagemill.pipelines.definitions import build_defs
from pagemill.pipelines.partitions import retire_partitions, sync_partitions
from pagemill.pipelines.recovery import fail_abandoned_runs
from pagemill.resources import tags


@pytest.fixture
def instance():
    with dg.instance_for_test() as made:
        yield made


def tick(sandbox, instance, name):
    definitions = build_defs(sandbox.project)
    if name.endswith("schedule"):
        context = dg.build_schedule_context(instance, repository_def=definitions.get_repository_def())
        return definitions.resolve_schedule_def(name).evaluate_tick(context).run_requests or []
    context = dg.build_sensor_context(instance_ref=instance.get_ref(), definitions=definitions)
    return definitions.resolve_sensor_def(name).evaluate_tick(context).run_requests or []


def settle(sandbox):
    for file in (sandbox.root / "crawl").iterdir():
        os.utime(file, (1e9, 1e9))


def test_the_definitions_load_and_describe_every_asset(sandbox):
    sandbox.settings["datasets"] |= {
        "second-look": {"from": "pages", "schema": {"type": "object"}},
        "questions": {"task": "answer", "source": "crawl", "min_anls": 0.5},
        "scans": {"task": "ocr", "source": "crawl"},
    }
    definitions = build_defs(sandbox.project)
    dg.Definitions.validate_loadable(definitions)
    specs = {spec.key.to_user_string(): spec for spec in definitions.resolve_all_asset_specs()}
    assert len(specs) == 5 + 3 + 4 + 3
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
    metadata = result.get_asset_materialization_events()[-1].materialization.metadata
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
    assert retire_partitions(instance, sandbox.project, "pages", "9999") == []
    sandbox.build()
    assert retire_partitions(instance, sandbox.project, "pages", "2000") == []
    assert retire_partitions(instance, sandbox.project, "pages", "9999") == [first, second]
    sync_partitions(instance, sandbox.project, "pages")
    assert instance.get_dynamic_partitions("pages") == [] and len(sandbox.rows("records")) == 2


def test_only_the_runs_of_dead_processes_are_failed(instance):
    owners = [f"{socket.gethostname()}:{os.getpid()}:-5", tags.this_process(), "elsewhere:1:1"]
    started = dg.DagsterRunStatus.STARTED
    runs = [instance.add_run(dg.DagsterRun("job", status=started, tags={tags.OWNER: owner})) for owner in owners]
    fail_abandoned_runs(instance)
    assert [instance.get_run_by_id(run.run_id).status for run in runs] == [
        dg.DagsterRunStatus.FAILURE,
        started,
        started,
    ]
