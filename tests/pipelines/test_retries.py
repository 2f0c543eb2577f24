"""Retries, launched by Dagster's own daemon."""

import os
import socket
import time
from unittest.mock import patch

import dagster as dg
import pytest
from dagster._core.definitions.job_base import InMemoryJob
from dagster._core.execution.api import execute_run
from dagster._core.remote_origin import InProcessCodeLocationOrigin
from dagster._core.test_utils import InProcessTestWorkspaceLoadTarget, create_test_daemon_workspace_context
from dagster._core.types.loadable_target_origin import LoadableTargetOrigin
from dagster._daemon.auto_run_reexecution.event_log_consumer import EventLogConsumerDaemon

from pagemill.pipelines.definitions import build_defs
from pagemill.resources import tags

MINUTE, DAY = 60, 86_400


class Deployment:
    def __init__(self, project, workspace):
        self.definitions, self.workspace, self.instance = build_defs(project), workspace, workspace.instance
        self.run_retry_daemon()  # Its first round only finds its place in the log.

    def run_retry_daemon(self):
        list(EventLogConsumerDaemon().run_iteration(self.workspace))

    def run_sensor(self, after_s, previous_tick=None):
        context = dg.SensorEvaluationContext(
            instance_ref=self.instance.get_ref(), definitions=self.definitions, last_tick_completion_time=previous_tick
        )
        with patch("pagemill.pipelines.recovery.time") as clock:
            clock.time.return_value = time.time() + after_s
            self.definitions.resolve_sensor_def("pages_follow_report").evaluate_tick(context)

    def failed_run(self, missed, run_tags=None):
        [location] = self.workspace.create_request_context().code_locations
        [repository] = location.get_repositories().values()
        job = repository.get_full_job("pages_report")
        run = self.instance.create_run_for_job(
            self.definitions.resolve_job_def(job.name),
            status=dg.DagsterRunStatus.STARTED,
            tags=run_tags,
            remote_job_origin=job.get_remote_origin(),
            job_code_origin=job.get_python_origin(),
        )
        return self.fail(run, missed)

    def fail(self, run, missed):
        """With `missed`, the daemon reads the failure's event before the run's status is stored."""
        store_status = self.instance.run_storage.handle_run_event

        def store_status_late(*arguments):
            self.run_retry_daemon()
            store_status(*arguments)

        with patch.object(self.instance.run_storage, "handle_run_event", store_status_late if missed else store_status):
            self.instance.report_run_failed(run)
        self.run_retry_daemon()
        return run

    def retries(self, run):
        return [other for other in self.instance.get_runs() if other.parent_run_id == run.run_id]

    def failure_events(self, run):
        return len(self.instance.all_logs(run.run_id, of_type=dg.DagsterEventType.RUN_FAILURE))


@pytest.fixture
def deployment(sandbox, monkeypatch):
    monkeypatch.setenv("PAGEMILL_PROJECT", str(sandbox.project.file))
    settings = {
        "run_retries": {"enabled": True, "max_retries": 3},
        "run_coordinator": {"module": "dagster.core.run_coordinator", "class": "QueuedRunCoordinator"},
    }
    code = LoadableTargetOrigin(module_name="pagemill.pipelines.definitions")
    target = InProcessTestWorkspaceLoadTarget(InProcessCodeLocationOrigin(code, location_name="pagemill"))
    with (
        dg.instance_for_test(settings) as instance,
        create_test_daemon_workspace_context(target, instance) as workspace,
    ):
        yield Deployment(sandbox.project, workspace)


@pytest.mark.parametrize("daemon_down_s", [0, DAY])
def test_a_retry_that_dagster_missed_is_launched_once(deployment, daemon_down_s):
    run = deployment.failed_run(missed=True)
    deployment.run_sensor(after_s=0)
    deployment.run_retry_daemon()
    assert len(deployment.retries(run)) == 0
    for minutes in (1, 2):
        deployment.run_sensor(after_s=daemon_down_s + minutes * MINUTE, previous_tick=time.time())
        deployment.run_retry_daemon()
        assert len(deployment.retries(run)) == 1


def test_runs_that_are_owed_no_retry_are_left_alone(deployment):
    retried = deployment.failed_run(missed=False)
    barred = deployment.failed_run(missed=True, run_tags={"dagster/max_retries": "0"})
    in_process = deployment.instance.add_run(dg.DagsterRun("job", status=dg.DagsterRunStatus.STARTED))
    deployment.instance.report_run_failed(in_process)
    deployment.run_sensor(after_s=MINUTE)
    deployment.run_retry_daemon()
    runs = retried, barred, in_process
    assert [(len(deployment.retries(run)), deployment.failure_events(run)) for run in runs] == [(1, 1), (0, 1), (0, 1)]


def test_a_retry_that_dagster_refuses_is_asked_for_only_once(deployment):
    run = deployment.failed_run(missed=False, run_tags={"dagster/backfill": "deleted"})
    for minutes in (1, 2):
        deployment.run_sensor(after_s=minutes * MINUTE)
        deployment.run_retry_daemon()
    assert (len(deployment.retries(run)), deployment.failure_events(run)) == (0, 2)


def test_an_old_failure_is_not_taken_up_by_a_new_sensor(deployment):
    run = deployment.failed_run(missed=True)
    deployment.run_sensor(after_s=DAY)
    deployment.run_retry_daemon()
    assert len(deployment.retries(run)) == 0


def test_the_missed_retry_of_a_retry_is_launched_too(deployment):
    run = deployment.failed_run(missed=True)
    deployment.run_sensor(after_s=MINUTE)
    deployment.run_retry_daemon()
    [retry] = deployment.retries(run)
    deployment.fail(retry, missed=True)
    deployment.run_sensor(after_s=MINUTE)
    deployment.run_retry_daemon()
    assert len(deployment.retries(retry)) == 1


def test_a_retry_is_judged_by_its_own_process_and_not_by_its_parents(deployment, sandbox):
    sandbox.add_pages([1])
    sandbox.build()
    instance, dead = deployment.instance, f"{socket.gethostname()}:{os.getpid()}:-5"
    [retry] = deployment.retries(deployment.failed_run(missed=False, run_tags={tags.OWNER: dead}))
    instance.report_dagster_event(dg.DagsterEvent("PIPELINE_STARTING", retry.job_name), retry.run_id)
    deployment.run_sensor(after_s=MINUTE)
    retry = instance.get_run_by_id(retry.run_id)
    assert retry.status is dg.DagsterRunStatus.STARTING
    assert execute_run(InMemoryJob(deployment.definitions.resolve_job_def(retry.job_name)), retry, instance).success
    assert tags.owner_of(instance.get_run_by_id(retry.run_id)) == tags.this_process()
