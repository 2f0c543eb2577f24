"""A backfill on the processes of deploy/compose.yaml, with real PostgreSQL, Redis and S3, and the simulator."""

import http.client
import json
import subprocess
from collections import Counter
from contextlib import ExitStack, closing, contextmanager
from itertools import accumulate

import dagster as dg
import psutil
import pytest

from benchmarks.dagster_ui import Ui
from benchmarks.tools.make_corpus import record, synthetic_page
from pagemill.resources import tags
from tests.support.cluster import KEY, running_cluster
from tests.support.deploy import compose_command
from tests.support.postgres import PASSWORD, TOOLS
from tests.support.services import BUCKET, REDIS_PASSWORD, S3_SECRET, kill_tree
from tests.support.simulator import events, free_port, wait_until

pytestmark = [pytest.mark.scale_out, pytest.mark.timeout(900)]
PARTITIONS, PAGES_EACH, LIMIT = 3, 40, 6
STATUS = dg.DagsterRunStatus


@pytest.fixture
def cluster(tmp_path, s3):
    dataset = {"source": f"s3://{BUCKET}/workers/in/", "partition_size": PAGES_EACH}
    settings = {"store": f"s3://{BUCKET}/workers/store", "max_concurrent_runs": 2}
    with running_cluster(tmp_path, settings, dataset, slots=LIMIT, speed=2) as cluster:
        yield cluster
    for log in tmp_path.glob("*/output.log"):
        print(f"--- {log.parent.name}\n{log.read_text()[-3000:]}")


@contextmanager
def every_slot_taken(cluster):
    """By requests that never end, so that the workers' requests wait however slow this machine is."""
    wait_until(lambda: cluster.gateway_status()["state"] == "ready", pause_s=0.5)
    body = json.dumps({"model": "m", "messages": [{"role": "user", "content": "SIMFAULTHANG"}]})
    headers = {"Authorization": f"Bearer {KEY}", "Content-Type": "application/json"}
    with ExitStack() as stack:
        for _ in range(LIMIT):
            connection = stack.enter_context(closing(http.client.HTTPConnection("127.0.0.1", cluster.gateway_port)))
            connection.request("POST", "/v1/chat/completions", body, headers)
        yield


def runs(cluster, status):
    return cluster.instance.get_runs(dg.RunsFilter(statuses=[status]))


def log_of(cluster, run):
    return "\n".join(event.message for event in cluster.instance.all_logs(run.run_id))


def worker_of(run):
    """The id of the process whose fork executes this run."""
    return psutil.Process(int(run.tags[tags.OWNER].split(":")[1])).ppid()


def answers(cluster):
    return [event for event in events(cluster.gpu.log) if event["status"] == 200]


def most_in_flight(requests):
    steps = sorted(step for request in requests for step in ((request["arrive"], 1), (request["end"], -1)))
    return max(accumulate(change for _, change in steps))


def test_a_backfill_on_two_workers_outlives_a_worker_and_the_s3_server(cluster, s3):
    pages = range(PARTITIONS * PAGES_EACH)
    s3.put("workers/in/crawl.warc.gz", b"".join(record(number, synthetic_page(number)) for number in pages))
    ui = Ui(port := free_port())
    cluster.start("ui", compose_command("ui", port))
    cluster.start("daemon", compose_command("daemon"))
    doomed, survivor = (cluster.start(f"worker{n}", [*compose_command("worker"), "--runs", "1"]) for n in (1, 2))
    wait_until(lambda: len(cluster.instance.get_dynamic_partitions("pages")) == PARTITIONS and ui.assets(), 300, 1)

    with ExitStack() as outage:
        with every_slot_taken(cluster):
            ui.launch_backfill("pages")
            wait_until(lambda: cluster.gateway_status()["queued"] > 3 * LIMIT, 280, 0.5)  # One run sends 2 * LIMIT.
            run_of = {worker_of(run): run for run in runs(cluster, STATUS.STARTED)}
            outage.enter_context(s3.down())
        wait_until(lambda: len(answers(cluster)) >= 2 * LIMIT)
        # As on another machine, where only its silence tells of its death.
        cluster.instance.add_run_tags(run_of[doomed.pid].run_id, {tags.OWNER: "elsewhere:1:1"})
        kill_tree(doomed)
        wait_until(lambda: "Waiting for the store" in log_of(cluster, run_of[survivor.pid]), 170, 1)

    assert ui.wait_for_backfill(500) == "COMPLETED_SUCCESS"
    assert "Its worker has died" in log_of(cluster, run_of[doomed.pid])
    assert run_of[doomed.pid].run_id in {run.parent_run_id for run in runs(cluster, STATUS.SUCCESS)}
    query = "SELECT e.status, r.title FROM pages.extractions e LEFT JOIN pages.records r ON r._id = e.id"
    rows = Counter((row["status"], row["title"]) for row in cluster.machine("desk").sql(query))
    assert rows == {("valid", f"PAGE{number}X"): 1 for number in pages}
    assert most_in_flight(answers(cluster)) == LIMIT
    assert len(answers(cluster)) <= len(pages) + LIMIT

    def reported():
        report = s3.client.get_object(Bucket=BUCKET, Key="workers/store/pages/report/report.json")["Body"]
        return json.load(report)["statuses"]

    wait_until(lambda: reported() == {"valid": len(pages)}, 200, 1)
    dump = subprocess.run([TOOLS / "pg_dump", cluster.postgres_url], check=True, capture_output=True).stdout
    written = b"".join(file.read_bytes() for file in cluster.root.rglob("*") if file.is_file())
    assert [secret for secret in (PASSWORD, REDIS_PASSWORD, S3_SECRET, KEY) if secret.encode() in dump + written] == []
