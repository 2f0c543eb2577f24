import json

import psutil
import pytest

from benchmarks.tools.make_corpus import record, synthetic_page
from benchmarks.tools.make_sites import crawl
from tests.support.services import BUCKET, S3_SECRET, s3_environment
from tests.support.simulator import free_port
from tests.support.templates import with_sites

pytestmark = pytest.mark.scale_out


def test_the_s3_server_listens_only_on_loopback(s3):
    sockets = psutil.Process(s3.process.pid).net_connections()
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}


def test_every_command_works_on_a_bucket(sandbox, s3):
    for number in range(4):
        s3.put(f"commands/in/{number}.html", synthetic_page(number))
    s3.put("commands/in/a.warc.gz", b"".join(record(number, synthetic_page(number)) for number in range(4, 20)))
    sandbox.settings["store"] = f"s3://{BUCKET}/commands/store"
    sandbox.dataset |= {"source": f"s3://{BUCKET}/commands/in/", "partition_size": 10}
    sandbox.settings["datasets"]["later"] = dict(sandbox.dataset)
    sandbox.cli("run", "pages")
    assert "20 valid" in sandbox.cli("status")
    sandbox.cli("report", "pages")
    report = s3.client.get_object(Bucket=BUCKET, Key="commands/store/pages/report/report.json")["Body"]
    assert json.load(report)["statuses"] == {"valid": 20}
    sandbox.cli("export", "pages", "--to", "out.jsonl")
    titles = [json.loads(line)["title"] for line in (sandbox.root / "out.jsonl").read_text().splitlines()]
    assert sorted(titles) == sorted(f"PAGE{number}X" for number in range(20))

    sandbox.dataset["instruction"] = "Find the title."
    sandbox.cli("run", "pages")
    assert "instruction" in sandbox.cli("generations", "pages")
    counts = "SELECT (SELECT count(*) FROM pages.records) AS new, (SELECT count(*) FROM pages.records_g1) AS old"
    assert sandbox.sql(counts) == [{"new": 20, "old": 20}]
    del sandbox.dataset["instruction"]
    assert "20 valid" in sandbox.cli("run", "pages")
    assert len(sandbox.asked()) == 40
    assert not (sandbox.root / "store").exists()


@pytest.mark.parametrize(
    ("bucket", "variables", "advice"),
    [
        ("absent", {}, "does not exist; create it"),
        (BUCKET, {"AWS_SECRET_ACCESS_KEY": "wrong"}, "AWS_* variables"),
        (BUCKET, {"AWS_MAX_ATTEMPTS": "1", **s3_environment(free_port())}, "check the connection"),
    ],
    ids=["no bucket", "wrong key", "no server"],
)
def test_a_store_that_cannot_be_used_is_one_sentence(sandbox, s3, monkeypatch, bucket, variables, advice):
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    sandbox.settings["store"] = f"s3://{bucket}/faults"
    (line,) = sandbox.cli("sql", "FROM pages.records", expect=1).splitlines()
    assert advice in line
    assert S3_SECRET not in line


def test_templates_live_in_a_bucket_and_serve_a_later_crawl(sandbox, s3):
    pages = list(crawl(["shop0"], 80))
    box = with_sites(sandbox, pages[:40], name="monday.jsonl")
    box.settings["store"] = f"s3://{BUCKET}/templated/store"
    box.build()
    asked = len(box.asked())
    box.stop()  # The simulator reads its answers when it starts.
    with_sites(box, pages[40:], name="tuesday.jsonl").build()
    assert len(box.asked()) - asked <= 10
    prices = {row["_url"]: row["price"] for row in box.sql("SELECT _url, price FROM pages.records")}
    assert prices == {page.url: page.record["price"] for page in pages}
    assert s3.client.list_objects_v2(Bucket=BUCKET, Prefix="templated/store/pages/templates/")["KeyCount"]
